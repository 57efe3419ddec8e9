// The modules of a run's tests. Each is read and checked once, and kept until its last test is done.
#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "host/coverage.hpp"
#include "suite/compiler.hpp"
#include "suite/data/workspace.hpp"
#include "suite/format/test.hpp"

namespace ptxemu::suite {

// What the tests of one module share, on one GPU and driver. Any thread may use it.
class SharedModule {
 public:
  SharedModule(const Test& first, Compiler& compiler) : first_(first), compiler_(compiler) {}

  // A fresh device with the module loaded. Throws Mistake, or Error if the module is refused.
  Workspace workspace_for(const Test& test);

  // Whether a launch must list every instruction of the module for its coverage: true until one has.
  bool needs_all_instructions();
  void add_coverage(const std::vector<Covered>& instructions, bool all);
  // Once its tests are done.
  void add_coverage_to(host::Coverage& total) const;

 private:
  Images images() const;

  const Test& first_;
  Compiler& compiler_;
  std::mutex mutex_;
  std::optional<Workspace> loaded_;
  std::exception_ptr failure_;
  std::optional<host::ModuleCoverage> coverage_;
  bool has_all_instructions_ = false;
};

class Modules {
 public:
  // The tests must outlive it.
  explicit Modules(std::span<const Test> tests);

  // These are for a test that has no mistake. Any thread may call them.
  SharedModule& of(std::size_t test) { return *modules_[test]; }
  void release(std::size_t test);

  // Of the modules whose tests have all been released.
  const host::Coverage& coverage() const { return coverage_; }

 private:
  Compiler compiler_;
  std::vector<std::shared_ptr<SharedModule>> modules_;  // For each test.
  std::mutex mutex_;
  host::Coverage coverage_;
};

}  // namespace ptxemu::suite
