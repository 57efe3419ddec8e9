// What --stats prints.
#pragma once

#include <span>
#include <string>

#include "ptxemu/launch.hpp"

namespace ptxemu::cli {

// A table by kind of instruction, and one by line. Empty if nothing was counted.
std::string statistics_text(std::span<const Statistics> instructions);

}  // namespace ptxemu::cli
