// A subcommand as data: its options, its help and what it does. Only command_line.cpp knows the parser.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cli/vocabulary.hpp"

namespace ptxemu::cli {

// An option's value goes into this environment variable, so that both are read in one place, and reach
// the programs that we start.
struct Variable {
  std::string name;
};

struct Option {
  std::string name;   // "--grid"; with no dashes it is positional.
  std::string value;  // How the help shows the value: "X[,Y[,Z]]".
  std::string help;
  // A bool is a flag. A vector is an option that may be repeated, or all the remaining positionals.
  std::variant<bool*, std::string*, std::vector<std::string>*, Variable> into;
  bool required = false;
};

struct Subcommand {
  std::string name;
  std::string summary;
  std::string examples;  // The end of its help.
  std::vector<Option> options;
  std::vector<std::string>* after_dashes = nullptr;  // If set, takes the words after "--", untouched.
  // Runs once the options are filled in, and owns what they point to. It may throw UsageError or Error.
  std::function<Exit()> run;
  // If set, runs in its place when the words have a mistake, with the options that could be read.
  std::function<void()> abandon;
};

// Calls `work`, and names the option in any mistake that it finds.
template <class Work>
auto for_option(std::string_view option, const std::string& value, const Work& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    throw UsageError("{} {}: {}", option, value, error.what());
  } catch (const Error& error) {
    throw UsageError("{} {}: {}", option, value, error.what());
  }
}

// Fills in its options from the words that follow its name. Throws UsageError.
void parse_options(const Subcommand& subcommand, std::vector<std::string> words);

// Runs the subcommand that the words choose, and reports what it throws.
Exit run_command_line(std::span<const Subcommand> subcommands, std::vector<std::string> words);

}  // namespace ptxemu::cli
