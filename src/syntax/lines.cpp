#include "syntax/lines.hpp"

#include <algorithm>
#include <iterator>

namespace ptxemu::syntax {
namespace {

std::uint32_t newlines_in(std::string_view text) {
  std::uint32_t count = 0;
  // A loop of fixed length becomes vector code.
  constexpr std::size_t stride = 128;
  for (; text.size() >= stride; text.remove_prefix(stride)) {
    std::uint8_t found = 0;
    for (std::size_t at = 0; at < stride; ++at) found += text[at] == '\n' ? 1 : 0;
    count += found;
  }
  for (std::size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

}  // namespace

std::uint32_t Lines::line_of(const char* place) const {
  const char* last = text_.data() + last_offset_;
  if (place >= last) {
    last_line_ += newlines_in({last, place});
  } else {
    last_line_ -= newlines_in({place, last});
  }
  last_offset_ = place - text_.data();
  return last_line_;
}

Position Lines::locate(std::string_view place) const {
  const std::size_t offset = place.data() - text_.data();
  const std::size_t previous_end = text_.substr(0, offset).rfind('\n');
  const std::size_t start = previous_end == std::string_view::npos ? 0 : previous_end + 1;

  Position position;
  position.line = position.log_line = line_of(place.data());
  position.column = static_cast<std::uint32_t>(offset - start + 1);
  position.text = text_.substr(start, text_.find('\n', offset) - start);
  if (position.text.ends_with('\r')) position.text.remove_suffix(1);

  const auto later = std::ranges::lower_bound(renumberings_, position.line, {}, &Renumbering::line);
  if (later != renumberings_.begin()) {
    const Renumbering& renumbering = *std::prev(later);
    position.log_line = renumbering.number + (position.line - renumbering.line - 1);
    position.log_file = renumbering.file;
  }
  return position;
}

void Lines::renumber(const char* place, std::uint32_t number, std::string_view file) {
  const std::uint32_t line = line_of(place);
  if (renumberings_.empty() || renumberings_.back().line < line)
    renumberings_.push_back({line, number, file});
}

}  // namespace ptxemu::syntax
