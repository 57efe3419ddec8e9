// From statements to lines of files, and back. A file is one of the source, or the module's PTX.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/debug.hpp"

namespace ptxemu::debug {

struct Line {
  std::string_view file;
  int number = 0;

  bool operator==(const Line&) const = default;
};

// Where a breakpoint lies.
struct Location {
  Line line;
  std::vector<std::uint32_t> statements;  // In order.
};

class Listing {
 public:
  Listing(const Module& module, std::span<const Statement> statements);

  const Place& place(std::uint32_t statement) const { return statements_[statement].place; }
  // Its line of the source, and then each that it was inlined at. Where there is none, its line of the PTX.
  std::vector<Line> lines_of(std::uint32_t statement) const;
  Line ptx_line(std::uint32_t statement) const { return {module_, place(statement).ptx_line}; }

  // These throw UsageError. A line with no code stands for the next that has some.
  Location locate(std::string_view file, int number) const;
  // LINE of `file`, FILE:LINE, *LINE of the PTX, or FUNCTION.
  Location locate(std::string_view text, std::string_view file) const;

  // From line 1 on. None if the file cannot be read.
  const std::vector<std::string>& text_of(std::string_view file);
  // Empty for PTX that is in no file as it stands.
  std::optional<std::filesystem::path> path_of(std::string_view file);

 private:
  std::uint32_t after_prologue(std::uint32_t first) const;
  Location locate_function(std::string_view name) const;

  std::string module_;
  std::string_view ptx_;
  std::span<const Statement> statements_;
  std::map<std::string, std::vector<std::string>, std::less<>> texts_;
  std::optional<bool> is_ptx_in_file_;
};

}  // namespace ptxemu::debug
