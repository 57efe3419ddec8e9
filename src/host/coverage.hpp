// Which lines ran and which ways branches went, over many launches, in lcov's terms.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "ptxemu/launch.hpp"

namespace ptxemu::host {

struct Ways {
  std::uint64_t taken = 0;
  std::uint64_t not_taken = 0;

  Ways& operator+=(const Ways& more);
};

struct Entered {
  int line = 0;
  std::uint64_t threads = 0;
};

// Of the launches of one module.
class ModuleCoverage {
 public:
  // Counts for the source files that the module names, where they can be found from `folder` or here.
  // If there are none, counts for `ptx_file`, unless that is empty.
  ModuleCoverage(std::filesystem::path folder, std::filesystem::path ptx_file)
      : folder_(std::move(folder)), ptx_file_(std::move(ptx_file)) {}

  // Of one launch: whole functions, but not necessarily all.
  void add(const std::vector<Covered>& instructions);

 private:
  friend class Coverage;

  // The line that it counts for; its line of PTX and its function; and its number among those of that line.
  using Branch = std::tuple<int, int, std::string, int>;
  struct File {
    std::map<int, std::uint64_t> threads;  // By line.
    std::map<Branch, Ways> branches;
    std::map<std::string, Entered> functions;
  };

  std::filesystem::path folder_;
  std::filesystem::path ptx_file_;
  std::map<std::string, std::filesystem::path> located_;
  std::map<std::filesystem::path, File> sources_;
  File ptx_;
};

class Coverage {
 public:
  void add(const ModuleCoverage& module);
  // What lcov() has given, any number of times.
  void add_lcov(std::string_view text);

  std::string lcov() const;
  // A line for each file, and one for all.
  std::string summary() const;

 private:
  struct File {
    std::map<int, std::uint64_t> threads;          // By line.
    std::map<std::pair<int, int>, Ways> branches;  // By line, and by number within the line.
    std::map<std::string, Entered> functions;
  };
  struct Totals {
    std::size_t lines = 0, lines_run = 0, ways = 0, ways_taken = 0;
  };

  static void merge(const ModuleCoverage::File& more, File& file);
  static void add_totals(const File& file, Totals& totals);

  std::map<std::filesystem::path, File> files_;
};

}  // namespace ptxemu::host
