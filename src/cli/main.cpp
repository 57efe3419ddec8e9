#include <vector>

#include "cli/subcommands.hpp"

int main(int argc, char** argv) {
  namespace cli = ptxemu::cli;
  std::vector<cli::Subcommand> subcommands;
  subcommands.push_back(cli::check_subcommand());
  subcommands.push_back(cli::gpus_subcommand());
  return static_cast<int>(cli::run_command_line(subcommands, {argv + 1, argv + argc}));
}
