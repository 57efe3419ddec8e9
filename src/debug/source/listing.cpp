#include "debug/source/listing.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <sstream>

#include "debug/values/type.hpp"
#include "host/files.hpp"
#include "report/text.hpp"

namespace ptxemu::debug {
namespace {

// Empty if it cannot be read. The name comes from the module, and may be that of a device.
std::string contents_of(const std::filesystem::path& file) try {
  std::error_code error;
  return is_regular_file(file, error) ? host::read_file(file) : "";
} catch (const host::FileError&) {
  return {};
}

bool is_same_file(std::string_view typed, std::string_view known) {
  std::error_code error;
  return known == typed || known.ends_with('/' + std::string(typed)) ||
         std::filesystem::equivalent(typed, known, error);
}

std::optional<int> line_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// It may be typed without its result, its scopes, its template arguments and its parameters.
bool is_called(std::string_view function, std::string_view typed) {
  if (function == typed) return true;
  for (const std::string_view name :
       {function.substr(0, function.find('(')), function.substr(0, function.find_first_of("(<"))}) {
    if (name == typed || name.ends_with(' ' + std::string(typed)) ||
        name.ends_with("::" + std::string(typed)))
      return true;
  }
  return false;
}

}  // namespace

Listing::Listing(const Module& module, std::span<const Statement> statements)
    : module_(module.name()), ptx_(module.ptx()), statements_(statements) {}

std::vector<Line> Listing::lines_of(std::uint32_t statement) const {
  std::vector<Line> lines;
  for (const SourceLine& each : place(statement).source) lines.push_back({each.file, each.line});
  if (lines.empty()) lines.push_back(ptx_line(statement));
  return lines;
}

// The code of a line may lie in several runs of statements. The first of each counts.
Location Listing::locate(std::string_view file, int number) const {
  const auto all_lines = [&](std::uint32_t statement) {
    std::vector<Line> lines = lines_of(statement);
    lines.push_back(ptx_line(statement));
    return lines;
  };
  std::map<std::string_view, bool> is_meant;
  std::optional<Line> best;
  for (std::uint32_t statement = 0; statement < statements_.size(); ++statement) {
    for (const Line line : all_lines(statement)) {
      const auto [meant, is_new] = is_meant.try_emplace(line.file);
      if (is_new) meant->second = is_same_file(file, line.file);
      if (meant->second && line.number >= std::max(number, 1) && (!best || line.number < best->number))
        best = line;
    }
  }
  if (std::ranges::none_of(is_meant, [](const auto& entry) { return entry.second; }))
    throw UsageError("the kernel has no code from a file `{}`", file);
  if (!best) throw UsageError("the kernel has no code at or after line {} of {}", number, file);
  Location location{*best};
  bool is_in_run = false;
  for (std::uint32_t statement = 0; statement < statements_.size(); ++statement) {
    const bool goes_on = is_in_run && statements_[statement - 1].function == statements_[statement].function;
    is_in_run = std::ranges::count(all_lines(statement), *best) != 0;
    if (is_in_run && !goes_on) location.statements.push_back(statement);
  }
  return location;
}

// As in gdb, a function's breakpoint lies after the code that puts its parameters in their places.
std::uint32_t Listing::after_prologue(std::uint32_t first) const {
  const auto only_moves = [](std::string_view text) {
    return std::ranges::any_of(std::array{"ld.param", "mov.", "cvt", "st."},
                               [&](const char* opcode) { return text.starts_with(opcode); });
  };
  std::uint32_t statement = first;
  while (!place(statement).source.empty() && statement + 1 < statements_.size() &&
         statements_[statement + 1].function == statements_[first].function &&
         lines_of(statement)[0] == lines_of(first)[0] && only_moves(place(statement).text))
    ++statement;
  return statement;
}

Location Listing::locate_function(std::string_view name) const {
  const std::string typed = demangle(name);
  Location location;
  std::set<std::string> entered;  // Each function, and each place at which it was inlined.
  for (std::uint32_t statement = 0; statement < statements_.size(); ++statement) {
    const Place& its = place(statement);
    const auto inlined = std::ranges::find_if(
        its.source, [&](const SourceLine& line) { return is_called(line.function, typed); });
    if (inlined == its.source.end() && !is_called(its.function, typed)) continue;
    std::string key = its.function;
    for (auto caller = inlined; caller != its.source.end() && ++caller != its.source.end();)
      key += fmt::format("\n{}:{}", caller->file, caller->line);
    const bool is_inlined = key != its.function;
    if (entered.insert(std::move(key)).second)
      location.statements.push_back(is_inlined ? statement : after_prologue(statement));
  }
  if (typed.empty() || location.statements.empty())
    throw UsageError("the kernel calls no function `{}`", name);
  location.line = lines_of(location.statements[0])[0];
  return location;
}

Location Listing::locate(std::string_view text, std::string_view file) const {
  if (const auto number = line_number(text)) return locate(file, *number);
  if (const auto number = text.starts_with('*') ? line_number(text.substr(1)) : std::nullopt)
    return locate(module_, *number);
  const std::size_t colon = text.rfind(':');
  if (const auto number =
          colon != std::string_view::npos ? line_number(text.substr(colon + 1)) : std::nullopt)
    return locate(text.substr(0, colon), *number);
  return locate_function(text);
}

const std::vector<std::string>& Listing::text_of(std::string_view file) {
  const auto [entry, is_new] = texts_.try_emplace(std::string(file));
  std::vector<std::string>& lines = entry->second;
  if (!is_new) return lines;
  std::istringstream text(file == module_ ? std::string(ptx_) : contents_of(file));
  for (std::string line; std::getline(text, line);)
    lines.push_back(line.substr(0, line.find_last_not_of('\r') + 1));
  if (file != module_ || statements_.empty()) return lines;
  // The kernel's text may begin in the middle of a test file, or follow others that it was linked with.
  const Statement& last = statements_.back();
  const std::ptrdiff_t shift =
      last.place.ptx_line - 1 - std::ranges::count(ptx_.substr(0, last.offset), '\n');
  lines.insert(lines.begin(), std::max<std::ptrdiff_t>(shift, 0), "");
  lines.erase(lines.begin(), lines.begin() + std::max<std::ptrdiff_t>(-shift, 0));
  return lines;
}

std::optional<std::filesystem::path> Listing::path_of(std::string_view file) {
  if (file == module_ && !is_ptx_in_file_) {
    const std::string contents = contents_of(file);
    is_ptx_in_file_ = contents.find('\0') == std::string::npos && contents.find(ptx_) != std::string::npos;
  }
  if (file == module_ && is_ptx_in_file_ == false) return std::nullopt;
  std::error_code error;
  return std::filesystem::absolute(file, error).lexically_normal();
}

}  // namespace ptxemu::debug
