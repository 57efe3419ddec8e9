// `ptxemu run`: one launch, described on the command line.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "cli/device_options.hpp"
#include "cli/run/launch_words.hpp"
#include "cli/run/outputs.hpp"
#include "cli/run/statistics.hpp"
#include "cli/run/syntax.hpp"
#include "cli/run/trace.hpp"
#include "cli/sarif.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "host/files.hpp"
#include "report/known_text.hpp"
#include "report/text.hpp"
#include "suite/compiler.hpp"
#include "suite/data/unwritten.hpp"
#include "suite/data/workspace.hpp"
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

struct RunWords : LaunchWords {
  std::string trace;
  std::vector<std::string> prints, saves;
  bool time = false;
  bool stats = false;
  bool show_known = false;
  std::string sarif;
};

LaunchConfig observed_config(const RunWords& words) {
  LaunchConfig config = launch_config(words);
  config.statistics = words.stats;
  if (!words.trace.empty())
    config.trace = for_option("--trace", words.trace, [&] { return printed_trace(words.trace, config); });
  return config;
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
  return load_workspace(words, options);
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
  const LaunchConfig config = observed_config(words);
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
          with_launch_options(
              {"MODULE", "", module_help, &words->module, true}, *words,
              {
                  {"--print", "NAME[:TYPE]", "Print a buffer or a module variable afterwards",
                   &words->prints},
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
              }),
          words->recipe)),
      .run = [words] { return run_kernel(*words); },
  };
}

}  // namespace ptxemu::cli
