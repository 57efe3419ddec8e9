// `ptxemu debug`: a launch that can be stopped, looked into, and run backwards.

#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "cli/debug_target.hpp"
#include "cli/device_options.hpp"
#include "cli/subcommands.hpp"
#include "debug/front/prompt.hpp"
#include "debug/front/transport.hpp"

namespace ptxemu::cli {
namespace {

constexpr const char* debug_examples =
    R"(It takes gdb's commands, which `help` lists. For --arg, see `ptxemu run --help`.

Examples:
  ptxemu debug saxpy.ptx --block 4 --arg 4 --arg 2.0 --arg x=f32:4:iota --arg y=f32:3
  ptxemu debug scan.cu --flag=-G --block 64 --arg u32:64:random
  ptxemu debug scan.test.toml --filter 'odd length'
  ptxemu debug -- ./my_cuda_program
  ptxemu debug --kernel scale --launch 2 -- ./my_cuda_program)";

Subcommand described_in(DebugWords& words, bool& speaks_dap) {
  std::vector<Option> options = with_device_options(with_recipe_options(
      with_launch_options(
          {"FILE", "", "A module, as for run; or a test file, such as a saved launch", &words.module}, words,
          {{"--filter", "TEXT", "The test whose name holds this, if the file has several", &words.filter},
           {"--launch", "N", "Which launch: by default a test's last, or a program's first", &words.launch},
           {"--dap", "", "Speak the Debug Adapter Protocol on standard input and output", &speaks_dap}}),
      words.recipe));
  std::erase_if(options, [](const Option& option) {
    return option.name == "--report" || option.name == "--schedules";
  });
  return {.name = "debug",
          .summary = "Step through a launch, forwards and backwards",
          .examples = debug_examples,
          .options = std::move(options),
          .after_dashes = &words.command};
}

// An editor's words add to those of the command line.
debug::Target open_for_editor(DebugWords words, const std::vector<std::string>& more,
                              const std::string& folder) {
  std::filesystem::current_path(folder);
  bool speaks_dap = false;
  parse_options(described_in(words, speaks_dap), more);
  return open_target(words);
}

}  // namespace

Subcommand debug_subcommand() {
  const auto request = std::make_shared<std::pair<DebugWords, bool>>();
  Subcommand subcommand = described_in(request->first, request->second);
  subcommand.run = [request] {
    if (!request->second) return debug::run_prompt(open_target(request->first));
    return debug::serve_editor(std::bind_front(open_for_editor, request->first));
  };
  return subcommand;
}

}  // namespace ptxemu::cli
