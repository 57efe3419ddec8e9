#include <vector>

#include "cli/subcommands.hpp"

int main(int argc, char** argv) {
  namespace cli = ptxemu::cli;
  std::vector<cli::Subcommand> subcommands;
  return static_cast<int>(cli::run_command_line(subcommands, {argv + 1, argv + argc}));
}
