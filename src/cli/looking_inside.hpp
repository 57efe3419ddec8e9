// What --trace and --stats print.
#pragma once

#include <span>
#include <string>

#include "ptxemu/launch.hpp"

namespace ptxemu::cli {

// For "BLOCK:THREAD". Throws UsageError unless the launch has that thread.
Trace printed_trace(const std::string& text, const LaunchConfig& config);

// A table by kind of instruction, and one by line. Empty if nothing was counted.
std::string statistics_text(std::span<const Statistics> instructions);

}  // namespace ptxemu::cli
