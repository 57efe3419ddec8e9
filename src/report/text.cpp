#include "report/text.hpp"

#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>
#include <cstddef>

#include "ptxemu/dim3.hpp"
#include "ptxemu/gpu.hpp"

namespace ptxemu {
namespace {

bool is_printable(boost::nowide::utf::code_point c) {
  const bool control = (c < 0x20 && c != '\t' && c != '\n') || (c >= 0x7f && c < 0xa0);
  const bool reorders_text = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  const bool forbidden_in_xml = c == 0xfffe || c == 0xffff;
  return boost::nowide::utf::is_valid_codepoint(c) && !control && !reorders_text && !forbidden_in_xml;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    auto next = at;
    if (is_printable(boost::nowide::utf::utf_traits<char>::decode(next, text.end()))) {
      result.append(at, next);
      at = next;
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    }
  }
  return result;
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string to_text(Dim3 position) { return fmt::format("({},{},{})", position.x, position.y, position.z); }

std::string to_text(Version version) { return fmt::format("{}.{}", version.major, version.minor); }

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

}  // namespace ptxemu
