// Doing what a test says, without judging what comes of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "suite/data/workspace.hpp"
#include "suite/format/test.hpp"
#include "suite/running/modules.hpp"

namespace ptxemu::suite {

// What the launches look out for, besides defects.
struct Observation {
  bool coverage = false;         // It goes to the module.
  std::optional<Pointer> watch;  // Which store writes this byte last.
};

struct Attempt {
  std::optional<Workspace> workspace;  // Empty if the module was refused.
  std::vector<LaunchResult> launches;  // Up to the first that ended with an error.
  Status status = Status::success;     // Of the load, or of the last launch.
  std::string problems;                // The text of the refusal, or of all findings.
  std::string output;
};

// Makes its buffers and sets its variables. Throws Mistake.
void prepare_memory(const Test& test, Workspace& workspace);

// On a fresh device. Throws Mistake.
Attempt attempt_test(const Test& test, SharedModule& module, const Observation& observation);

}  // namespace ptxemu::suite
