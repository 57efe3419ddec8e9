// `ptxemu exec`: runs a program with the drop-in libraries in place of NVIDIA's.

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "cli/device_options.hpp"
#include "cli/process.hpp"
#include "cli/subcommands.hpp"
#include "driver/tally.hpp"
#include "host/environment.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

struct ExecRequest {
  std::string capture;
  std::string capture_kernel;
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

void put_first(const char* variable, const std::string& value, char separator = ':') {
  const std::string rest = host::variable(variable);
  setenv(variable, (rest.empty() ? value : value + separator + rest).c_str(), 1);
}

void lead_clients_to(const std::filesystem::path& folder) {
  put_first("LD_LIBRARY_PATH", folder);
  // The loader splits this one at spaces too, and looks for a bare name in the folders above.
  const std::filesystem::path redirect = folder / "libptxemu_redirect.so";
  put_first("LD_PRELOAD", redirect.string().find(' ') == std::string::npos ? redirect : redirect.filename());
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  put_first("PYTHONPATH", folder / "python");

  // Each client must find our driver, and give it PTX.
  setenv("TRITON_LIBCUDA_PATH", folder.c_str(), 1);
  unsetenv("TRITON_DISABLE_LINE_INFO");
  setenv("CUPY_COMPILE_WITH_PTX", "1", 1);
  setenv("CUPY_ACCELERATORS", "", 0);
  put_first("PYCUDA_DEFAULT_NVCC_FLAGS", "-lineinfo", ' ');
  setenv("JULIA_CUDA_USE_COMPAT", "false", 1);
  setenv("OCELOT_PATH", (folder / "libcuda.so.1").c_str(), 0);
}

// The program may change its folder, so paths are made absolute.
void pass_on_options(const ExecRequest& request) {
  const DeviceOptions options = read_device_options();
  check_device_options(options);
  const Device refuses_a_driver_that_lacks_the_gpu(options);
  if (!options.suppress.empty()) setenv("PTXEMU_SUPPRESS", absolute(options.suppress).c_str(), 1);
  if (!options.report.empty()) setenv("PTXEMU_REPORT", absolute(options.report).c_str(), 1);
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
  setenv(driver::capture_variable, std::filesystem::absolute(request.capture).c_str(), 1);
  setenv(driver::capture_kernel_variable, request.capture_kernel.c_str(), 1);
}

// In a file with no name, which our descendants open through /proc.
const driver::Tally& share_tally() {
  const int file = memfd_create("ptxemu-tally", MFD_CLOEXEC);
  void* counts = ftruncate(file, sizeof(driver::Tally)) == 0
                     ? mmap(nullptr, sizeof(driver::Tally), PROT_READ, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  if (counts == MAP_FAILED)
    throw UsageError("cannot share memory with the program: {}", std::strerror(errno));
  setenv(driver::tally_variable, fmt::format("/proc/{}/fd/{}", getpid(), file).c_str(), 1);
  return *static_cast<driver::Tally*>(counts);
}

std::string summary_of(const driver::Tally& tally, const std::string& capture) {
  std::string line =
      fmt::format("ptxemu: {} {}, {}", with_commas(tally.launches),
                  tally.launches == 1 ? "launch" : "launches", counted(tally.findings, "finding"));
  if (tally.refusals > 0) line += ", " + counted(tally.refusals, "refusal");
  if (!capture.empty()) line += fmt::format(", {} in {}", counted(tally.captures, "capture"), capture);
  if (tally.unwritten > 0) line += fmt::format(", {} not written", counted(tally.unwritten, "file"));
  return line + "\n";
}

Exit exec(const ExecRequest& request) {
  if (request.command.empty())
    throw UsageError("exec needs a command after --, such as: ptxemu exec -- ./app");
  pass_on_options(request);
  lead_clients_to(drop_in_folder());
  const driver::Tally& tally = share_tally();
  const Exit status = run_in_foreground(request.command);
  print_message(summary_of(tally, request.capture));
  if (status != Exit::success) return status;
  return tally.findings > 0 ? Exit::failure : tally.unwritten > 0 ? Exit::usage : Exit::success;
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
          "  ptxemu exec --check all -- pytest\n"
          "  ptxemu exec --capture failures -- ./my_cuda_program; ptxemu test failures",
      .options = with_device_options(
          {{"--capture", "DIR", "Save each launch that has a finding as a test in DIR", &request->capture},
           {"--capture-kernel", "NAME", "Also save launches of this kernel, with their results",
            &request->capture_kernel}}),
      .after_dashes = &request->command,
      .run = [request] { return exec(*request); }};
}

}  // namespace ptxemu::cli
