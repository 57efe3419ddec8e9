// What a program calls first, and what works before it has: cuInit, names of errors, look-ups.

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <cstring>
#include <memory>
#include <utility>

#include "driver/abi/error_names.hpp"
#include "driver/core/gpu_choice.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/refusals.hpp"
#include "driver/telling/tally.hpp"
#include "host/environment.hpp"
#include "host/nvidia_libraries.hpp"

namespace ptxemu::driver {
namespace {

struct Symbol {
  const char* name;
  int since;
  const char* twin;  // For the per-thread default stream.
};

constexpr Symbol symbols[] = {
#define X(name, since) {#name, since, #name},
#define Z(name, since) {#name, since, (#name "_ptsz")},
#define D(name, since) {#name, since, (#name "_ptds")},
#include "driver/abi/symbols.def"
#include "driver/core/devices.hpp"
#undef X
#undef Z
#undef D
};

const char* object_holding(const void* address) {
  Dl_info object{};
  return dladdr(address, &object) != 0 ? object.dli_fname : "";
}

void* own_symbol(const char* name) {
  static void* const self = dlopen(object_holding(symbols), RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(self, name);
}

// The child has one thread, and the lock may have been another's.
void after_fork() {
  State& driver = state();
  std::construct_at(&driver.mutex);
  driver.forked = true;
  driver.initialized = false;
}

Status give_error_text(const char** answer, Status error, const char* ErrorName::* column) {
  if (!answer) return Status::invalid_value;
  const ErrorName row = error_name(error);
  *answer = row.in_driver ? row.*column : nullptr;
  return row.in_driver ? Status::success : Status::invalid_value;
}

DeviceOptions read_options() {
  tally();  // For those that a test runner has dropped.
  return DeviceOptions::from_environment();
}

[[noreturn]] void refuse_private_tables(std::string_view path) {
  const std::string file(path.substr(path.rfind('/') + 1));
  if (host::is_nvidia_compiler(file)) fail(Status::not_supported);
  Diagnostic why{
      .message = fmt::format("{} holds NVIDIA's own CUDA runtime, which needs a real driver", file),
      .cause =
          "`ptxemu exec` redirects the functions of CUDA 12 and 13. In a stripped file it leaves alone those "
          "that it is not sure of.",
      .cure =
          "Keep the symbols, or relink with `nvcc -cudart shared` (CMake: "
          "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)."};
  if (host::is_closed_library(file)) {
    why = {.message = fmt::format("{} cannot run here", file),
           .cause = "NVIDIA's closed libraries hold machine code, and need a real driver."};
  }
  throw Refusal(host::Incident::Kind::not_emulated, Error(Status::not_supported, {why}, {}), file);
}

}  // namespace

PTXEMU_ENTRY Status cuInit(unsigned flags) {
  return enter_early(Act::call, [&] {
    State& driver = state();
    require(flags == 0);
    if (driver.forked) {
      static bool said = false;
      if (!std::exchange(said, true))
        say("CUDA was started before this process was forked, so it cannot be used in it");
      fail(status::not_initialized);
    }
    if (driver.initialized) return;
    driver.options = read_options();
    driver.capture_folder = host::variable(host::capture_variable);
    driver.capture_kernel = host::variable(host::capture_kernel_variable);
    trial_device(driver.options);
    driver.launches_block = host::variable("CUDA_LAUNCH_BLOCKING") == "1";
    for (const unsigned card : visible_cards()) {
      auto* const primary = driver.objects.make<Context>();
      primary->ordinal = static_cast<int>(driver.devices.size());
      driver.devices.push_back({.card = card, .primary = primary, .generation = next_id()});
    }
    require(!driver.devices.empty(), status::no_device);

    pthread_atfork(nullptr, nullptr, after_fork);
    driver.initialized = true;
  });
}

PTXEMU_ENTRY Status cuDriverGetVersion(int* version) {
  return enter_early(Act::query, [&] {
    const Version release =
        (has_met_gpu() ? device() : trial_device(state().initialized ? state().options : read_options()))
            .driver()
            .cuda;
    out(version) = release.major * 1000 + release.minor * 10;
  });
}

// A driver that ptxemu has chosen, as for an old GPU, takes any runtime.
PTXEMU_ENTRY Status ptxemu_admit_runtime(int release) {
  return enter([&] {
    if (state().options.driver.empty()) return;
    const Version cuda = trial_device(state().options).driver().cuda;
    if (release / 1000 <= cuda.major) return;
    throw Error(
        status::insufficient_driver,
        {{.message = fmt::format("the program's runtime is of CUDA {}, and the driver only of CUDA {}",
                                 release / 1000, to_text(cuda)),
          .cause = "A runtime needs a driver of its own major release, or a later one.",
          .cure = "Use a newer driver, or build with an older toolkit."}},
        {});
  });
}

PTXEMU_ENTRY Status cuGetErrorName(Status error, const char** name) {
  return give_error_text(name, error, &ErrorName::in_driver);
}

PTXEMU_ENTRY Status cuGetErrorString(Status error, const char** text) {
  return give_error_text(text, error, &ErrorName::text);
}

PTXEMU_ENTRY Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                                        Lookup* lookup) {
  constexpr std::uint64_t per_thread = 2;
  if (!name || !function || flags > per_thread) return Status::invalid_value;
  Lookup result = Lookup::no_such_symbol;
  const Symbol* newest = nullptr;
  for (const Symbol& symbol : symbols) {
    const std::string_view full = symbol.name;
    if (full.substr(0, full.find('_')) != name) continue;
    result = Lookup::version_too_low;
    if (symbol.since <= version && (!newest || symbol.since > newest->since)) newest = &symbol;
  }
  *function = newest ? own_symbol(flags == per_thread ? newest->twin : newest->name) : nullptr;
  give(lookup, newest ? Lookup::found : result);
  return Status::success;
}

PTXEMU_ENTRY Status cuGetProcAddress(const char* name, void** function, int version, std::uint64_t flags) {
  const Status result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == Status::success && !*function ? Status::not_found : result;
}

// The private tables through which NVIDIA's own libraries reach the driver.
PTXEMU_ENTRY Status cuGetExportTable(const void** table, const Uuid* which) {
  const char* caller = object_holding(__builtin_return_address(0));
  return enter_early(Act::query, [&] {
    give(table, nullptr);
    // A compiler that is linked statically, as in Warp, is known by the table that it asks for.
    constexpr std::string_view of_compilers = "\xda\x91\x51\xd3\x3a\xe6\xcc\x41";
    if (which && std::memcmp(which, of_compilers.data(), of_compilers.size()) == 0)
      fail(Status::not_supported);
    refuse_private_tables(caller);
  });
}

}  // namespace ptxemu::driver
