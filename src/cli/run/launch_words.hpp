// The options by which `run` and `debug` describe a launch. These functions throw UsageError.
#pragma once

#include <string>
#include <vector>

#include "cli/command_line.hpp"
#include "suite/claims.hpp"
#include "suite/compiler.hpp"
#include "suite/data/workspace.hpp"

namespace ptxemu::cli {

struct LaunchWords {
  std::string module, kernel, grid = "1", block = "1", shared = "0", cluster, blocks;
  std::vector<std::string> arguments, buffers;
  Recipe recipe;
  bool cooperative = false;
};

// `module`, then those that fill in `words`, and then `more`.
std::vector<Option> with_launch_options(Option module, LaunchWords& words, const std::vector<Option>& more);

LaunchConfig launch_config(const LaunchWords& words);
// It prints the notes of the load. Throws Error if the module is refused.
Workspace load_workspace(const LaunchWords& words, const DeviceOptions& options);
// It adds their buffers to the workspace.
std::vector<ArgumentSpec> make_arguments(const LaunchWords& words, Workspace& workspace, Claims& claims);

}  // namespace ptxemu::cli
