// Which lines ran and which ways branches went, over many launches, in lcov's terms.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ptxemu/launch.hpp"

namespace ptxemu::cli {

class Coverage {
 public:
  // Counts for the source files that the module names, where they can be found from `folder` or here.
  // If there are none, counts for `ptx_file`, unless that is empty.
  void add(const std::vector<Covered>& instructions, const std::filesystem::path& folder,
           const std::filesystem::path& ptx_file);

  std::string lcov() const;
  // A line for each file, and one for all.
  std::string summary() const;

 private:
  struct Ways {
    std::uint64_t taken = 0;
    std::uint64_t not_taken = 0;
  };
  struct File {
    std::map<int, std::uint64_t> threads;          // By line.
    std::map<std::pair<int, int>, Ways> branches;  // By line, and by number within the line.
  };
  struct Totals {
    std::size_t lines = 0, lines_run = 0, ways = 0, ways_taken = 0;
  };

  void merge(const Coverage& other);
  static void add_totals(const File& file, Totals& totals);

  std::map<std::filesystem::path, File> files_;
};

}  // namespace ptxemu::cli
