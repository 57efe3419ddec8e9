// What --stats prints.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ptxemu/launch.hpp"

namespace ptxemu::cli {

// A table by kind of instruction, and one by line. Empty if nothing was counted.
std::string statistics_text(std::span<const Statistics> instructions);

// What --time prints. `subject` ends the first line.
std::string time_text(const Counters& counters, std::string_view subject = {});

}  // namespace ptxemu::cli
