#include <vector>

#include "cli/subcommands.hpp"

int main(int argc, char** argv) {
  namespace cli = ptxemu::cli;
  const std::vector<cli::Subcommand> subcommands{cli::run_subcommand(),   cli::check_subcommand(),
                                                 cli::test_subcommand(),  cli::exec_subcommand(),
                                                 cli::debug_subcommand(), cli::gpus_subcommand()};
  return static_cast<int>(cli::run_command_line(subcommands, {argv + 1, argv + argc}));
}
