// What --trace prints.
#pragma once

#include <string>

#include "ptxemu/launch.hpp"

namespace ptxemu::cli {

// For "BLOCK:THREAD". Throws UsageError unless the launch has that thread.
Trace printed_trace(const std::string& text, const LaunchConfig& config);

}  // namespace ptxemu::cli
