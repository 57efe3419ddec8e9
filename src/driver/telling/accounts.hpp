// What `exec` asks of launches beside their findings: their count, their time, and a sample of a large grid.
#pragma once

#include <string>

#include "ptxemu/launch.hpp"

namespace ptxemu::driver {

// Leaves out the CTAs that --blocks does not ask for. `kernel` is as the PTX has it.
void take_sample(const std::string& kernel, LaunchConfig& config);

// For each launch that has run.
void account_for(const std::string& kernel, const LaunchConfig& config, const LaunchResult& result);

}  // namespace ptxemu::driver
