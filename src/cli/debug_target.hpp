// The launch that the words of `ptxemu debug` stand for: one that they describe, a test's, or a program's.
#pragma once

#include <string>
#include <vector>

#include "cli/run/launch_words.hpp"
#include "debug/target.hpp"

namespace ptxemu::cli {

struct DebugWords : LaunchWords {
  std::string filter, launch;
  std::vector<std::string> command;
};

// Throws UsageError, or Error if the module is refused.
debug::Target open_target(const DebugWords& words);

}  // namespace ptxemu::cli
