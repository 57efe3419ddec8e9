// Runs a test, and judges what came of it.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/testing/attempt.hpp"
#include "cli/testing/compiler.hpp"
#include "cli/testing/coverage.hpp"
#include "cli/testing/outcome.hpp"

namespace ptxemu::cli {

class Runner {
 public:
  struct Settings {
    bool coverage = false;
    bool update = false;
  };

  explicit Runner(Settings settings) : settings_(settings) {}

  // Any thread may call it; with `update`, one at a time.
  Outcome run(const Test& test);
  const Coverage& coverage() const { return coverage_; }

 private:
  void judge(const Test& test, Outcome& outcome);
  std::vector<std::string> images_of(const Test& test);
  void add_coverage(const Test& test, std::span<const std::string> images, const Attempt& attempt);
  void judge_memory(const Test& test, std::span<const std::string> images, const Attempt& attempt,
                    Outcome& outcome);
  bool may_update(const Test& test, const DataSpec& expected);

  Settings settings_;
  Compiler compiler_;
  std::mutex coverage_mutex_;
  Coverage coverage_;
  // Files that a test of this run has expected. A later one must agree with it, and not overwrite it.
  std::set<std::filesystem::path> settled_;
};

}  // namespace ptxemu::cli
