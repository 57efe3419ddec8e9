// The subcommands. Each is defined in the file of its name, and listed in main.
#pragma once

#include "cli/command_line.hpp"

namespace ptxemu::cli {

Subcommand run_subcommand();
Subcommand check_subcommand();
Subcommand test_subcommand();
Subcommand exec_subcommand();
Subcommand debug_subcommand();
Subcommand gpus_subcommand();

}  // namespace ptxemu::cli
