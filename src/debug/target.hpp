// The launch that is to be debugged, with its memory made ready.
#pragma once

#include <vector>

#include "ptxemu/module.hpp"
#include "suite/data/workspace.hpp"

namespace ptxemu::debug {

struct Target {
  suite::Workspace workspace;
  Kernel kernel;
  LaunchConfig config;
  std::vector<Argument> arguments;
};

}  // namespace ptxemu::debug
