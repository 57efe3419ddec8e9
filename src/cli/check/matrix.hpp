// The table of `check --matrix`.
#pragma once

#include <span>
#include <string>

#include "cli/check/platforms.hpp"

namespace ptxemu::cli {

// A row for each run of GPUs that are of one generation and fare alike, a column of one character for each
// driver, and below it what each character means. It is in colour if standard output is a terminal.
std::string matrix_text(std::span<const Answer> answers);

}  // namespace ptxemu::cli
