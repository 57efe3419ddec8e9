#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/device_options.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

constexpr const char* overview = R"(Examples:
  ptxemu run saxpy.ptx --block 4 --arg 4 --arg 2.0 --arg f32:4:iota --arg y=f32:4 --print y
  ptxemu check kernel.ptx --matrix
  ptxemu test ptx-tests/ --junit results.xml
  ptxemu exec -- ./my_cuda_program
  ptxemu debug -- ./my_cuda_program

`ptxemu SUBCOMMAND --help` has more.

Exit status: 0 all is well; 1 the module was refused, a defect was found or a test failed;
2 wrong usage, or a file that cannot be read or written; 3 valid PTX that is not implemented.)";

void declare(CLI::App& app, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.into)) {
    app.add_flag(option.name, **flag, option.help);
    return;
  }
  CLI::Option* declared = nullptr;
  if (const auto* one = std::get_if<std::string*>(&option.into)) {
    declared = app.add_option(option.name, **one, option.help);
  } else if (const auto* many = std::get_if<std::vector<std::string>*>(&option.into)) {
    declared =
        app.add_option(option.name, **many, option.help)->allow_extra_args(!option.name.starts_with('-'));
  } else {
    const std::string& variable = std::get<Variable>(option.into).name;
    declared = app.add_option_function<std::string>(
        option.name, [&variable](const std::string& value) { setenv(variable.c_str(), value.c_str(), 1); },
        option.help + " [" + variable + "]");
  }
  declared->option_text(option.value.empty() ? " " : option.value)->required(option.required);
}

const Subcommand& find_subcommand(std::span<const Subcommand> subcommands, const std::string& word) {
  const auto found = std::ranges::find(subcommands, word, &Subcommand::name);
  if (found != subcommands.end()) return *found;
  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands) names.push_back(subcommand.name);
  throw UsageError("there is no subcommand `{}`; the nearest is `{}`", word, nearest_name(word, names));
}

void take_after_dashes(const Subcommand& subcommand, std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (!subcommand.after_dashes || dashes == words.end()) return;
  subcommand.after_dashes->assign(dashes + 1, words.end());
  words.erase(dashes, words.end());
}

Exit parse_and_run(std::span<const Subcommand> subcommands, std::vector<std::string>& words) {
  CLI::App app("Runs NVIDIA PTX on a CPU, and checks every access.", "ptxemu");
  app.set_version_flag("--version", "ptxemu " PTXEMU_VERSION);
  app.require_subcommand(0, 1)->footer(overview);
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary)->footer(subcommand.examples);
    for (const Option& option : subcommand.options) declare(*parser, option);
  }

  const bool named = !words.empty() && !words.front().starts_with('-');
  const Subcommand* chosen = named ? &find_subcommand(subcommands, words.front()) : nullptr;
  if (chosen) take_after_dashes(*chosen, words);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help) {
    app.exit(help);
    return Exit::success;
  } catch (const CLI::ParseError& error) {
    if (chosen && chosen->abandon) chosen->abandon();
    throw UsageError("{}; see `ptxemu {}--help`", error.what(), chosen ? chosen->name + " " : "");
  }
  if (chosen && chosen->after_dashes) check_report_spares(*chosen->after_dashes);
  if (chosen) return chosen->run();
  std::fputs(app.help().c_str(), stderr);
  return Exit::usage;
}

}  // namespace

void parse_options(const Subcommand& subcommand, std::vector<std::string> words) {
  CLI::App app;
  for (const Option& option : subcommand.options) declare(app, option);
  take_after_dashes(subcommand, words);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}; see `ptxemu {} --help`", error.what(), subcommand.name);
  }
}

Exit run_command_line(std::span<const Subcommand> subcommands, std::vector<std::string> words) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file that grows too large is then an error like any other.
  try {
    const Exit exit = parse_and_run(subcommands, words);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw UsageError("cannot write to standard output");
    return exit;
  } catch (const Error& error) {
    print_message(refusal_text(error));
    return exit_for(error);
  } catch (const std::bad_alloc&) {
    print_message("error: the host is out of memory\n");
  } catch (const std::exception& error) {
    print_message(fmt::format("error: {}\n", error.what()));
  }
  return Exit::usage;
}

}  // namespace ptxemu::cli
