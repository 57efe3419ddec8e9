// Diagnostics, laid out as compilers do.

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

#include "ptxemu/status.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

// How many bytes of a line are shown on each side of the caret.
constexpr std::size_t excerpt_reach = 80;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// Moves back to the first byte of a UTF-8 character, which has at most four.
std::size_t character_start(std::string_view line, std::size_t at) {
  for (int i = 0; i < 3 && at > 0 && at < line.size() && continues_character(line[at]); ++i) --at;
  return at;
}

// Blanks that take the room of `text`. Its tabs are kept, since their width is the terminal's choice.
std::string blanks_under(std::string_view text) {
  std::string blanks;
  for (const char byte : text) {
    if (!continues_character(byte)) blanks += byte == '\t' ? '\t' : ' ';
  }
  return blanks;
}

std::string excerpt(const Diagnostic& diagnostic) {
  std::string_view line = diagnostic.text;
  line = line.substr(0, line.find_last_not_of("\r\n") + 1);
  if (line.empty()) return {};

  const auto column = static_cast<std::size_t>(std::max(diagnostic.column, 1));
  const std::size_t caret = character_start(line, std::min(column - 1, line.size()));
  const bool cut = line.size() > 2 * excerpt_reach;
  const std::size_t first = cut ? character_start(line, caret - std::min(caret, excerpt_reach)) : 0;
  const std::size_t end = character_start(line, std::min(line.size(), first + 2 * excerpt_reach));
  const std::string before = (first > 0 ? "..." : "") + printable(line.substr(first, caret - first));
  const std::string after = printable(line.substr(caret, end - caret)) + (end < line.size() ? "..." : "");

  const std::string number = fmt::format("{:5}", diagnostic.line);
  std::string text = fmt::format("{} | {}{}\n", number, before, after);
  if (diagnostic.column > 0) text += fmt::format("{} | {}^\n", blanks_under(number), blanks_under(before));
  return text;
}

std::string position(const Diagnostic& diagnostic) {
  std::string text = diagnostic.file;
  if (diagnostic.line > 0) {
    text += fmt::format("{}{}", text.empty() ? "line " : ":", diagnostic.line);
    if (diagnostic.column > 0) text += fmt::format(":{}", diagnostic.column);
  }
  return text.empty() ? text : text + ": ";
}

}  // namespace

std::string to_text(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    const bool warning = diagnostic.severity == Diagnostic::Severity::warning;
    text +=
        fmt::format("{}{}: {}\n", position(diagnostic), warning ? "warning" : "error", diagnostic.message);
    text += excerpt(diagnostic);
    if (!diagnostic.cause.empty()) text += fmt::format("  cause: {}\n", diagnostic.cause);
    if (!diagnostic.cure.empty()) text += fmt::format("  cure:  {}\n", diagnostic.cure);
  }
  return printable(text);
}

}  // namespace ptxemu
