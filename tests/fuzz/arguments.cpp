// Any text, as the value of any option of `ptxemu run`, is understood or refused with a cause.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "cli/run/syntax.hpp"
#include "suite/data/contents.hpp"
#include "suite/errors.hpp"

namespace {

namespace cli = ptxemu::cli;

void make_last_elements(const std::string& text) {
  const auto buffer = cli::parse_argument(text, 0).buffer;
  if (!buffer || buffer->source == cli::DataSpec::Source::file) return;
  const cli::Contents contents(*buffer);
  const std::uint64_t count = std::min<std::uint64_t>(contents.count(), 50);
  if (contents.elements(contents.count() - count, count).size() != count * contents.type().bytes)
    std::abort();
}

template <class Parse>
bool understood(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const cli::UsageError&) {
    return false;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  understood([&] { make_last_elements(text); });
  understood([&] { cli::parse_extent(text); });
  understood([&] { cli::parse_blocks(text, {4, 3, 2}); });
  understood([&] { cli::parse_save(text); });
  return 0;
}
