#include "driver/telling/call_site.hpp"

#include PTXEMU_BACKTRACE_HEADER
#include <execinfo.h>
#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include <link.h>
#include <cerrno>
#include <set>
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

struct HostFrame {
  HostFrame(const char* symbol, const char* file, int line, const std::string& place)
      : source{file, line, function_name(symbol)},
        text(fmt::format("{} ({})", source.function.empty() ? "?" : source.function, place)) {}

  SourceLine source;
  std::string text;  // "main (app.cu:40)"
};

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The frames at one return address: several if calls were inlined, none inside our own libraries or the C
// library.
std::vector<HostFrame> symbolize(void* return_address) {
  const std::vector<LoadedObject> holders = loaded_objects(return_address);
  if (holders.empty()) return {};
  const LoadedObject& object = holders[0];
  const std::string_view file = file_name(object.path);
  for (const char* own : {"libcuda.so", "libcudart.so", "libptxemu", "libc.so"}) {
    if (file.starts_with(own)) return {};
  }

  constexpr backtrace_error_callback ignore = [](void*, const char*, int) {};
  // A state knows only the objects that were loaded when it was first used.
  static backtrace_state* debug_info = nullptr;
  static auto& known_objects = *new std::set<std::pair<std::uintptr_t, std::string>>;
  if (!known_objects.contains({object.base, object.path})) {
    debug_info = backtrace_create_state(nullptr, 0, ignore, nullptr);
    for (const LoadedObject& each : loaded_objects(nullptr)) known_objects.emplace(each.base, each.path);
  }
  const auto call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
  std::vector<HostFrame> frames;
  const auto add_line = [](void* list, std::uintptr_t, const char* path, int line, const char* symbol) {
    if (!path || !symbol) return 0;
    static_cast<std::vector<HostFrame>*>(list)->emplace_back(symbol, path, line,
                                                             fmt::format("{}:{}", path, line));
    return 0;
  };
  backtrace_pcinfo(debug_info, call, add_line, ignore, &frames);
  if (!frames.empty()) return frames;

  const auto offset = call - object.base;
  const char* symbol = nullptr;
  const auto set_symbol = [](void* to, std::uintptr_t, const char* found, std::uintptr_t, std::uintptr_t) {
    if (found) *static_cast<const char**>(to) = found;
  };
  backtrace_syminfo(debug_info, call, set_symbol, ignore, static_cast<void*>(&symbol));
  frames.emplace_back(symbol ? symbol : "", object.path.c_str(), 0, fmt::format("{}+{:#x}", file, offset));
  return frames;
}

// Its entries never change.
const std::vector<HostFrame>& frames_at(void* return_address) {
  static std::mutex mutex;
  static auto& known = *[] {
    auto* const frames = new std::unordered_map<void*, std::vector<HostFrame>>;
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return frames;
  }();
  const std::lock_guard lock(mutex);
  const auto found = known.find(return_address);
  return (found != known.end() ? found : known.emplace(return_address, symbolize(return_address)).first)
      ->second;
}

// What the toolkit's headers and compiler put between the program and the API.
bool is_glue(std::string_view function) {
  constexpr std::array prefixes{"cudaMalloc",    "cudaHostAlloc", "cudaLaunch",    "cudaMemcpy",
                                "__cuda",        "__nv_",         "cudaFuncGet",   "cudaFuncSet",
                                "cudaOccupancy", "__wrapper__",   "__device_stub_"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return function.starts_with(prefix); });
}

}  // namespace

// dladdr would wait for a library's constructors, which may be waiting for the driver.
std::vector<LoadedObject> loaded_objects(const void* holding) {
  struct Search {
    const void* address;
    std::vector<LoadedObject> found;
  } search{holding};
  const auto look = [](dl_phdr_info* object, std::size_t, void* erased) {
    auto& [address, found] = *static_cast<Search*>(erased);
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - object->dlpi_addr;
    const bool holds = std::ranges::any_of(
        std::span(object->dlpi_phdr, object->dlpi_phnum),
        [&](const auto& part) { return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz; });
    if (holds || !address)
      found.push_back(
          {object->dlpi_addr, *object->dlpi_name != '\0' ? object->dlpi_name : program_invocation_name});
    return holds && address ? 1 : 0;
  };
  dl_iterate_phdr(look, &search);
  return search.found;
}

std::vector<void*> return_addresses() {
  std::vector<void*> addresses(64);  // Without optimisation, some thirty are our own.
  addresses.resize(backtrace(addresses.data(), static_cast<int>(addresses.size())));
  // In a program with a sanitizer, the first frame is that of its own `backtrace`.
  addresses.erase(addresses.begin(), std::ranges::find(addresses, __builtin_return_address(0)));
  return addresses;
}

host::CallSite describe_calls(std::span<void* const> addresses, std::string_view kernel) {
  constexpr std::size_t most_frames = 3;
  const std::string stub = function_name(kernel);
  host::CallSite site;
  for (void* address : addresses) {
    for (const HostFrame& frame : frames_at(address)) {
      const std::string& function = frame.source.function;
      if (site.frames.empty() && (is_glue(function) || (!stub.empty() && function == stub))) continue;
      site.text.append(site.frames.empty() ? "" : ", from ").append(frame.text);
      site.frames.push_back(frame.source);
      if (site.frames.size() == most_frames || function == "main") return site;
    }
  }
  if (site.frames.empty()) site.text = "an unknown place";
  return site;
}

host::CallSite locate_caller(std::string_view kernel) {
  std::optional<host::CallSite> site = python_call_site();
  return site ? std::move(*site) : describe_calls(return_addresses(), kernel);
}

}  // namespace ptxemu::driver
