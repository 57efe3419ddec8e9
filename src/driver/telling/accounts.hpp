// What `exec` asks of launches beside their findings: their count, time and coverage, and a sample of a grid.
#pragma once

#include <string>

#include "ptxemu/module.hpp"

namespace ptxemu::driver {

// Leaves out the CTAs that --blocks does not ask for. `kernel` is as the PTX has it.
void take_sample(const std::string& kernel, LaunchConfig& config);

// Asks for what --coverage needs.
void ask_for_coverage(const Module& module, LaunchConfig& config);

// For each launch that has run.
void account_for(const std::string& kernel, const LaunchConfig& config, const LaunchResult& result);

}  // namespace ptxemu::driver
