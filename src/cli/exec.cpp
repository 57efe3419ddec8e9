// `ptxemu exec`: runs a program with the drop-in libraries in place of NVIDIA's.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include <sys/wait.h>
#include "cli/device_options.hpp"
#include "cli/exec/results.hpp"
#include "cli/exec/summary.hpp"
#include "cli/exec/tally_file.hpp"
#include "cli/run/syntax.hpp"
#include "cli/subcommands.hpp"
#include "host/device_count.hpp"
#include "host/environment.hpp"
#include "host/inheritance.hpp"
#include "host/programs.hpp"

namespace ptxemu::cli {
namespace {

// Gives the status as a shell would.
Exit run_command(const std::vector<std::string>& words, host::Tally& tally) {
  const int status = host::run_in_foreground(words, tally.interrupts);
  if (WIFEXITED(status)) return static_cast<Exit>(WEXITSTATUS(status));
  print_message(fmt::format("ptxemu: {} was ended by a signal: {}\n", words[0], strsignal(WTERMSIG(status))));
  return exit_for_signal(WTERMSIG(status));
}

struct ExecRequest {
  std::string capture;
  std::string capture_kernel;
  std::string kernel;
  std::string blocks;
  std::string sarif;
  std::string coverage;
  std::string autotune;
  bool time = false;
  bool leaks = false;
  bool show_known = false;
  bool require_launches = false;
  std::vector<std::string> command;
};

std::filesystem::path drop_in_folder() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/ptxemu";
  for (const char* library : {"libcuda.so.1", "libcudart.so.13", "libptxemu_redirect.so"}) {
    if (!exists(folder / library)) throw UsageError("{} is missing", (folder / library).string());
  }
  if (folder.string().find_first_of(":;") != std::string::npos) {
    throw UsageError("the loader cannot search {}, since its name holds a separator", folder.string());
  }
  return folder;
}

void keep_for_children(const char* variable, const std::string& value, char separator) {
  setenv((std::string(host::keep_prefix) + variable).c_str(), (separator + value).c_str(), 1);
}

void put_first(const char* variable, const std::string& value, char separator = ':') {
  const std::string rest = host::variable(variable);
  setenv(variable, (rest.empty() ? value : value + separator + rest).c_str(), 1);
  keep_for_children(variable, value, separator);
}

void set_variable(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), 1);
  keep_for_children(variable, value, host::whole_value);
}

void set_default(const char* variable, const std::string& value) {
  set_variable(variable, std::getenv(variable) != nullptr ? host::variable(variable) : value);
}

void lead_clients_to(const std::filesystem::path& folder, const TallyFile& tally) {
  put_first("LD_LIBRARY_PATH", folder.string() + ':' + tally.way_from(folder));
  // The loader splits this one at spaces too, and looks for a bare name in the folders above.
  const std::filesystem::path redirect = folder / "libptxemu_redirect.so";
  put_first("LD_PRELOAD", redirect.string().find(' ') == std::string::npos ? redirect : redirect.filename());
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  put_first("PYTHONPATH", folder / "python");
  // It is not kept for children, since one that has no PATH searches the usual folders.
  const char* const path = std::getenv("PATH");
  setenv("PATH", fmt::format("{}/bin:{}", folder.string(), path ? path : "/usr/bin:/bin").c_str(), 1);

  // Each client must find our driver, and give it PTX.
  set_variable("TRITON_LIBCUDA_PATH", folder);
  unsetenv("TRITON_DISABLE_LINE_INFO");
  set_variable("CUPY_COMPILE_WITH_PTX", "1");
  set_default("CUPY_ACCELERATORS", "");
  put_first("PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo", ' ');
  set_variable("JULIA_CUDA_USE_COMPAT", "false");
  set_default("NVTX_INJECTION64_PATH", folder / "libcuda.so.1");
  set_default("OCELOT_PATH", folder / "libcuda.so.1");
}

// The program may change its folder, so paths are made absolute.
void pass_on_options(const ExecRequest& request, const DeviceOptions& options) {
  check_device_options(options);
  host::device_count();
  if (!options.gpu.empty()) const Device refuses_a_driver_that_lacks_the_gpu(options);
  if (!options.suppress.empty()) setenv("PTXEMU_SUPPRESS", absolute(options.suppress).c_str(), 1);
  if (!options.report.empty()) setenv("PTXEMU_REPORT", absolute(options.report).c_str(), 1);
  // A test that runs this command judges the outcome by itself.
  for (const char* of_runner : {"PTXEMU_LISTENER", "PTXEMU_EXPECTED"}) unsetenv(of_runner);
  if (!request.autotune.empty()) setenv("PTXEMU_AUTOTUNE", request.autotune.c_str(), 1);
  if (const std::string how = host::variable("PTXEMU_AUTOTUNE");
      !how.empty() && how != "first" && how != "all")
    throw UsageError("--autotune {}: it is `first` or `all`", how);
  if (request.capture.empty()) {
    if (!request.capture_kernel.empty()) throw UsageError("--capture-kernel needs --capture DIR");
    return;
  }
  std::error_code error;
  std::filesystem::create_directories(request.capture, error);
  if (error || access(request.capture.c_str(), W_OK) != 0) {
    throw UsageError("cannot write in {}: {}", request.capture,
                     error ? error.message() : std::strerror(errno));
  }
  setenv(host::capture_variable, std::filesystem::absolute(request.capture).c_str(), 1);
  setenv(host::capture_kernel_variable, request.capture_kernel.c_str(), 1);
}

void pass_on_requests(const ExecRequest& request, host::Tally::Requests& requests) {
  if (request.kernel.empty() && !request.blocks.empty()) throw UsageError("--blocks needs --kernel NAME");
  if (!request.kernel.empty() && request.blocks.empty() && !request.time)
    throw UsageError("--kernel needs --blocks or --time");
  requests.kernel.set(request.kernel);
  requests.times = request.time;
  requests.leaks = request.leaks;
  requests.shows_known = request.show_known;
  if (request.blocks.empty()) return;
  const BlockRange blocks =
      for_option("--blocks", request.blocks, [&] { return parse_blocks(request.blocks); });
  if (blocks.first > blocks.last) throw UsageError("--blocks {}: FIRST comes before LAST", request.blocks);
  requests.samples = true;
  requests.first_block = blocks.first;
  requests.last_block = blocks.last;
}

Exit exec(const ExecRequest& request) {
  if (request.command.empty())
    throw UsageError("exec needs a command after --, such as: ptxemu exec -- ./app");
  const DeviceOptions options = read_device_options();
  pass_on_options(request, options);
  const host::Suppressions suppressions(options.suppress);
  Claims claims;
  claim_device_files(options, claims);
  ResultFiles results(request.sarif, request.coverage, claims);
  const TallyFile shared;
  host::Tally& tally = shared.tally();
  pass_on_requests(request, tally.requests);
  results.ask_for(tally.requests);
  lead_clients_to(drop_in_folder(), shared);
  const Exit status = run_command(request.command, tally);
  count_unfinished_launches(tally, suppressions, options.report);
  results.write(tally, request.command.front());
  print_message(summary_of(tally, request.capture));
  if (status != Exit::success) return status;
  if (tally.findings.count > 0 || tally.refusals.count > 0) return Exit::failure;
  if (request.require_launches && tally.launches == 0) return Exit::failure;
  return tally.unsaved > 0 || has_missed_its_kernel(tally) ? Exit::usage : Exit::success;
}

}  // namespace

Subcommand exec_subcommand() {
  const auto request = std::make_shared<ExecRequest>();
  return {
      .name = "exec",
      .summary = "Run a CUDA program, or a test suite, with every kernel checked",
      .examples =
          "Examples:\n"
          "  ptxemu exec -- ./my_cuda_program 1024\n"
          "  ptxemu exec --require-launches -- pytest\n"
          "  ptxemu exec --kernel scale --blocks 0:99 --time -- ./my_cuda_program\n"
          "  ptxemu exec --capture failures -- ./my_cuda_program; ptxemu test failures",
      .options = with_device_options(
          {{"--require-launches", "", "Fail if no kernel is launched, since nothing is then checked",
            &request->require_launches},
           {"--devices", "N", "How many GPUs the machine has; 1 by default",
            Variable{host::devices_variable}},
           {"--leaks", "", "Report memory that is never freed, and where it was allocated", &request->leaks},
           {"--time", "", "Report the time of each kernel, with thread-instructions and CTAs a second",
            &request->time},
           {"--kernel", "NAME", "The kernel that --blocks and --time are for", &request->kernel},
           {"--blocks", "FIRST[:LAST]", "Run only these blocks of its grids, counted from 0 in grid order",
            &request->blocks},
           {"--show-known", "", "Show the harmless findings that libraries are known to have",
            &request->show_known},
           SarifFile::option(request->sarif),
           {"--coverage", "FILE", "Write the kernels' line and branch coverage in lcov's format",
            &request->coverage},
           {"--autotune", "first|all",
            "Which configurations of an autotuned Triton kernel run (default: first)", &request->autotune},
           {"--capture", "DIR", "Save each launch that has a finding as a test in DIR", &request->capture},
           {"--capture-kernel", "NAME", "Also save launches of this kernel, with their results",
            &request->capture_kernel}}),
      .after_dashes = &request->command,
      .run = [request] { return exec(*request); }};
}

}  // namespace ptxemu::cli
