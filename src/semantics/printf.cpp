#include "semantics/printf.hpp"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <utility>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {
namespace {

// %[flags][width][.precision][size]type
struct Conversion {
  std::string_view written;
  std::string_view flags;
  std::string_view width;
  std::optional<std::string_view> precision;
  std::string_view size;
  char type = 0;

  int argument_count() const { return 1 + (width == "*" ? 1 : 0) + (precision == "*" ? 1 : 0); }

  bool is_known() const {
    const bool known_size = size.size() <= 1 || size == "hh" || size == "ll";
    return known_size && std::string_view("diouxXcspeEfFgGaA").find(type) != std::string_view::npos;
  }
};

// Takes one off the front of `text`, which starts with its '%'.
Conversion take_conversion(std::string_view& text) {
  std::size_t at = 1;
  const auto take_run = [&](std::string_view characters) {
    const std::size_t start =
        std::exchange(at, std::min(text.find_first_not_of(characters, at), text.size()));
    return text.substr(start, at - start);
  };
  const auto take_one = [&](char character) { return text.substr(at).starts_with(character) && ++at > 0; };
  const auto take_number = [&] { return take_one('*') ? "*" : take_run("0123456789"); };

  Conversion conversion;
  conversion.flags = take_run("-+ #0");
  conversion.width = take_number();
  if (take_one('.')) conversion.precision = take_number();
  conversion.size = take_run("hlzjt");
  if (at < text.size()) conversion.type = text[at++];
  conversion.written = text.substr(0, at);
  text.remove_prefix(at);
  return conversion;
}

// A driver leaves the formatting to the host's C library, and so do we. It sees only what was checked here.
template <class T>
std::string host_printf(const std::string& format, int width, int precision, T value) {
  const int length = std::snprintf(nullptr, 0, format.c_str(), width, precision, value);
  std::string text(static_cast<std::size_t>(std::max(length, 0)), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), width, precision, value);
  return text;
}

struct Printer {
  const NextArgument& next_argument;
  const ReadString& read_string;
  unsigned pointer_bytes;

  // A width or a precision.
  int number(std::string_view digits) const {
    constexpr auto limit = static_cast<int>(max_printf_bytes);
    if (digits == "*") return std::clamp(from_bits<s32>(next_argument(4)), -limit, limit);
    int value = 0;
    for (const char digit : digits) value = std::min(10 * value + (digit - '0'), limit);
    return value;
  }

  long long integer(std::string_view size, bool is_signed) const {
    if (size.empty() || size == "h" || size == "hh")
      return extend(next_argument(4), 32 >> size.size(), is_signed);
    const unsigned bytes = size == "ll" || size == "j" ? 8 : pointer_bytes;
    return extend(next_argument(bytes), 8 * bytes, is_signed);
  }

  std::string string(int precision) const {
    const u64 address = next_argument(pointer_bytes);
    if (address == 0) return "(null)";
    return read_string(address, precision < 0 ? max_printf_bytes : static_cast<std::size_t>(precision));
  }

  std::string print(const Conversion& conversion) const {
    const int width = number(conversion.width);
    const int precision = conversion.precision ? number(*conversion.precision) : -1;
    const std::string start = "%" + std::string(conversion.flags) + "*.*";
    const char type = conversion.type;
    if (type == 's') return host_printf(start + type, width, precision, string(precision).c_str());
    if (type == 'c') return host_printf(start + type, width, -1, from_bits<s32>(next_argument(4)));
    if (type == 'p')
      return host_printf(start + type, width, precision, from_bits<void*>(next_argument(pointer_bytes)));
    if (std::string_view("diouxX").find(type) == std::string_view::npos) {
      return host_printf(start + type, width, precision, from_bits<f64>(next_argument(8)));
    }
    return host_printf(start + "ll" + type, width, precision,
                       integer(conversion.size, type == 'd' || type == 'i'));
  }
};

}  // namespace

std::string format_printf(std::string_view format, const NextArgument& next_argument,
                          const ReadString& read_string, unsigned pointer_bytes) {
  const Printer printer{next_argument, read_string, pointer_bytes};
  std::string text;
  int arguments = 0;
  while (!format.empty() && text.size() < max_printf_bytes) {
    if (format.front() != '%' || format.starts_with("%%")) {
      text += format.front();
      format.remove_prefix(format.front() == '%' ? 2 : 1);
      continue;
    }
    const Conversion conversion = take_conversion(format);
    if (conversion.is_known()) arguments += conversion.argument_count();
    if (conversion.is_known() && arguments <= max_printf_arguments) {
      text += printer.print(conversion);
    } else {
      text += conversion.written;
    }
  }
  text.resize(std::min(text.size(), max_printf_bytes));
  return text;
}

}  // namespace ptxemu::semantics
