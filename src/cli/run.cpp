// `ptxemu run`: one launch, described on the command line.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "cli/device_options.hpp"
#include "cli/run_outputs.hpp"
#include "cli/run_syntax.hpp"
#include "cli/sarif.hpp"
#include "cli/statistics.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "cli/trace.hpp"
#include "host/files.hpp"
#include "report/known_text.hpp"
#include "report/text.hpp"
#include "suite/compiler.hpp"
#include "suite/data/unwritten.hpp"
#include "suite/data/workspace.hpp"
#include "suite/input.hpp"
#include "suite/interruption.hpp"

namespace ptxemu::cli {
namespace {

constexpr const char* run_examples = R"(Each --arg gives the kernel's next parameter:
  3  2.5  0xff                a number, of the parameter's type
  [NAME=]TYPE:COUNT[:FILL]    a buffer; FILL is a number (0 by default), a list, iota, random or uninit
  [NAME=][TYPE:]@FILE         a buffer from an .npy file, or from raw elements
  NAME  NAME+4                a pointer into a buffer or a module variable
  '[{s32 = 3}, "x"]'          a struct, as test files write one
TYPE is u8 to u64, s8 to s64, b8 to b64, f16, bf16, f32, f64, e4m3 or e5m2.

Examples:
  ptxemu run saxpy.ptx --block 4 --arg 4 --arg 2.0 --arg f32:4:iota --arg y=f32:4:10,20,30,40 --print y
  ptxemu run saxpy.ptx --grid 4 --block 256 --arg 1024 --arg 2.0 \
      --arg x=f32:1024:iota --arg y=@y.npy --save y=out.npy
  ptxemu run kernels.ptx --kernel scan --gpu gtx970 --block 64 --arg u32:64:random
  ptxemu run tile.cu --flag=-DTILE=16 --kernel 'sum<float>' --arg f32:16:iota
  ptxemu run big.ptx --grid 13691407 --block 1024 --blocks 2097152 --arg f32:1000 --time)";

struct RunWords {
  std::string module, kernel, grid = "1", block = "1", shared = "0", cluster, blocks, trace;
  std::vector<std::string> arguments, buffers, prints, saves;
  Recipe recipe;
  bool cooperative = false;
  bool time = false;
  bool stats = false;
  bool show_known = false;
  std::string sarif;
};

LaunchConfig launch_config(const RunWords& words) {
  LaunchConfig config{.cooperative = words.cooperative, .statistics = words.stats};
  config.grid = for_option("--grid", words.grid, [&] { return parse_extent(words.grid); });
  config.block = for_option("--block", words.block, [&] { return parse_extent(words.block); });
  config.shared = for_option("--shared", words.shared, [&] { return parse_count(words.shared); });
  if (!words.cluster.empty()) {
    config.cluster = for_option("--cluster", words.cluster, [&] { return parse_extent(words.cluster); });
  }
  if (!words.blocks.empty()) {
    config.blocks =
        for_option("--blocks", words.blocks, [&] { return parse_blocks(words.blocks, config.grid); });
  }
  if (!words.trace.empty())
    config.trace = for_option("--trace", words.trace, [&] { return printed_trace(words.trace, config); });
  return config;
}

std::vector<ArgumentSpec> make_arguments(const RunWords& words, Workspace& workspace, Claims& claims) {
  const auto add = [&](const DataSpec& buffer) {
    workspace.add_buffer(buffer);
    if (!buffer.file.empty() && buffer.file != "-")
      claims.reads(buffer.file, fmt::format("the input of buffer `{}`", buffer.name));
  };
  std::vector<ArgumentSpec> arguments;
  for (const std::string& text : words.arguments) {
    for_option("--arg", text, [&] {
      const RunArgument parsed = parse_argument(text, arguments.size());
      if (parsed.buffer) add(*parsed.buffer);
      arguments.push_back(parsed.argument);
    });
  }
  for (const std::string& text : words.buffers) {
    for_option("--buffer", text, [&] {
      const auto buffer = parse_argument(text, 0).buffer;
      if (!buffer || !text.starts_with(buffer->name + '=')) throw UsageError("it takes NAME=, then a buffer");
      add(*buffer);
    });
  }
  return arguments;
}

LaunchResult launch_with_progress(const Kernel& kernel, LaunchConfig config,
                                  std::span<const Argument> arguments) {
  ProgressBar bar("block");
  config.progress = [&](std::uint64_t done, std::uint64_t total) {
    bar.update(done, total);
    return !Interruption::requested();
  };
  return kernel.launch_with(config, arguments);
}

void add_refusal(SarifFile& sarif, std::string_view kind, const std::vector<Diagnostic>& diagnostics,
                 const std::string& module) {
  for (const Diagnostic& each : diagnostics) {
    if (each.severity != Diagnostic::Severity::warning)
      sarif.add(kind, each.message, module, each.file == module ? each.line : 0);
  }
}

Workspace load_module(const RunWords& words, const DeviceOptions& options, SarifFile& sarif) try {
  Workspace workspace = Workspace::load({.parts = {read_module(words.module, words.recipe, options.gpu)},
                                         .name = image_name(input_name(words.module)),
                                         .ptxas_options = words.recipe.ptxas_options()},
                                        options);
  for (const std::string& note : workspace.notes()) print_message("note: " + note + '\n');
  return workspace;
} catch (const Error& error) {
  if (exit_for(error) != Exit::usage) {
    add_refusal(sarif, "refused-module", error.diagnostics(), words.module);
    sarif.write();
  }
  throw;
}

// The host is the reader here, so the finding has no instruction and no thread.
Finding report_unwritten(const std::string& what, const Output& output, const Kernel& kernel,
                         const DeviceOptions& options) {
  Finding finding{.kind = Finding::Kind::uninitialized,
                  .message = fmt::format("uninitialised memory is {}", output.file ? "saved" : "printed"),
                  .kernel = kernel.info().name,
                  .notes = {what, unwritten_cure}};
  print_message(fmt::format("error: {}\n  {}\n  {}\n", finding.message, what, unwritten_cure));
  if (!options.report.empty()) host::append_to_file(options.report, {to_json(finding), "\n"});
  return finding;
}

Exit run_kernel(const RunWords& words) {
  SarifFile sarif(words.sarif);
  const LaunchConfig config = launch_config(words);
  const DeviceOptions options = read_device_options();
  check_device_options(options);
  Claims claims;
  if (words.module != "-") claims.reads(words.module, "the module");
  Workspace workspace = load_module(words, options, sarif);
  const Kernel kernel = workspace.kernel(words.kernel);
  const std::vector<Argument> arguments =
      workspace.bind(kernel.info(), make_arguments(words, workspace, claims));
  claim_device_files(options, claims);
  sarif.claim(claims);
  const std::vector<Output> outputs = plan_outputs(words.prints, words.saves, workspace, claims);

  // It lasts while files are saved, so that a signal leaves no draft of one behind.
  const Interruption interruption;
  const LaunchResult result = launch_with_progress(kernel, config, arguments);
  fmt::print("{}", isatty(STDOUT_FILENO) ? printable(result.output) : result.output);
  print_message(result.warnings + problems_text(result));
  if (words.show_known) {
    for (const Finding& finding : result.known_findings) print_message(known_text(finding));
  } else if (!result.known_findings.empty()) {
    print_message(
        fmt::format("note: {}; see --show-known\n", counted(result.known_findings.size(), "known finding")));
  }
  print_message(statistics_text(result.statistics));
  if (words.time && result.refusal.empty()) print_message(time_text(result.counters));
  bool clean = result.clean();
  for (const Output& output : outputs) {
    if (result.status != Status::success || Interruption::requested()) break;
    const auto unwritten = deliver(output, workspace);
    if (!unwritten) continue;
    if (config.blocks && config.blocks->last - config.blocks->first + 1 < config.grid.count()) {
      print_message(fmt::format("note: --blocks left out a part of the grid, and {}\n", *unwritten));
    } else {
      sarif.add(to_json(report_unwritten(*unwritten, output, kernel, options)), words.module);
      clean = false;
    }
  }
  if (Interruption::requested()) return Interruption::exit();
  for (const Finding& finding : result.findings) sarif.add(to_json(finding), words.module);
  add_refusal(sarif, "refused-launch", result.refusal, words.module);
  sarif.write();
  if (!result.report_failure.empty()) throw UsageError("{}", result.report_failure);
  if ((config.trace || config.statistics) && std::ferror(stderr) != 0) return Exit::usage;
  if (result.status == Status::not_supported) return Exit::not_implemented;
  if (result.status == Status::out_of_memory) return Exit::usage;
  return clean ? Exit::success : Exit::failure;
}

}  // namespace

Subcommand run_subcommand() {
  const auto words = std::make_shared<RunWords>();
  return {
      .name = "run",
      .summary = "Launch one kernel, and print or save its buffers",
      .examples = run_examples,
      .options = with_device_options(with_recipe_options(
          {
              {"MODULE", "", module_help, &words->module, true},
              {"--kernel", "NAME", "As in the source; needless if the module has only one", &words->kernel},
              {"--grid", "X[,Y[,Z]]", "Blocks in the grid; 1 by default", &words->grid},
              {"--block", "X[,Y[,Z]]", "Threads in a block; 1 by default", &words->block},
              {"--cluster", "X[,Y[,Z]]", "Blocks in a cluster", &words->cluster},
              {"--shared", "BYTES", "Dynamic shared memory", &words->shared},
              {"--cooperative", "", "A cooperative launch: the whole grid may synchronise",
               &words->cooperative},
              {"--blocks", "FIRST[:LAST]", "Run only these blocks, counted from 0 in grid order",
               &words->blocks},
              {"--arg", "VALUE", "The next argument: see below", &words->arguments},
              {"--buffer", "NAME=BUFFER", "A buffer that is no argument, for a struct to point to",
               &words->buffers},
              {"--print", "NAME[:TYPE]", "Print a buffer or a module variable afterwards", &words->prints},
              {"--save", "NAME[:TYPE]=FILE", "Write one to FILE: as .npy if it ends so, else raw",
               &words->saves},
              {"--time", "", "Report the time, with thread-instructions and CTAs a second", &words->time},
              {"--trace", "BLOCK:THREAD", "Show one thread's instructions and values; each is X[,Y[,Z]]",
               &words->trace},
              {"--stats", "", "Count instructions, lanes in use, memory transactions and bank conflicts",
               &words->stats},
              {"--show-known", "", "Show the harmless findings that libraries are known to have",
               &words->show_known},
              SarifFile::option(words->sarif),
          },
          words->recipe)),
      .run = [words] { return run_kernel(*words); },
  };
}

}  // namespace ptxemu::cli
