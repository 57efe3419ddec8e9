#include "driver/call_site.hpp"

#include PTXEMU_BACKTRACE_HEADER
#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "driver/state.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

struct HostFrame {
  std::string symbol;
  std::string place;
};

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The frames at one return address: several if calls were inlined, none inside our own libraries.
std::vector<HostFrame> symbolize(void* return_address) {
  Dl_info object{};
  if (dladdr(return_address, &object) == 0) return {};
  const std::string_view file = file_name(object.dli_fname);
  for (const char* own : {"libcuda.so", "libcudart.so", "libptxemu.so"}) {
    if (file.starts_with(own)) return {};
  }

  constexpr backtrace_error_callback ignore = [](void*, const char*, int) {};
  static backtrace_state* const debug_info = backtrace_create_state(nullptr, 0, ignore, nullptr);
  const auto call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
  std::vector<HostFrame> frames;
  const auto add_line = [](void* list, std::uintptr_t, const char* path, int line, const char* symbol) {
    if (path && symbol) {
      static_cast<std::vector<HostFrame>*>(list)->push_back({symbol, fmt::format("{}:{}", path, line)});
    }
    return 0;
  };
  backtrace_pcinfo(debug_info, call, add_line, ignore, &frames);
  if (!frames.empty()) return frames;

  const auto offset = call - reinterpret_cast<std::uintptr_t>(object.dli_fbase);
  HostFrame frame{object.dli_sname ? object.dli_sname : "?", fmt::format("{}+{:#x}", file, offset)};
  const auto add_symbol = [](void* to, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    if (symbol) static_cast<HostFrame*>(to)->symbol = symbol;
  };
  backtrace_syminfo(debug_info, call, add_symbol, ignore, &frame);
  return {frame};
}

// What the toolkit's headers and compiler put between the program and the API.
bool is_glue(std::string_view function) {
  constexpr std::array prefixes{"cudaMalloc", "cudaHostAlloc", "cudaLaunch",    "cudaMemcpy",
                                "__cuda",     "__wrapper__",   "__device_stub_"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return function.starts_with(prefix); });
}

std::string describe_calls(std::span<void* const> return_addresses, std::string_view kernel) {
  constexpr int most_frames = 3;
  const std::string stub = function_name(kernel);
  std::string text;
  int shown = 0;
  for (void* address : return_addresses) {
    for (const HostFrame& frame : symbolize(address)) {
      const std::string function = function_name(frame.symbol);
      if (shown == 0 && (is_glue(function) || function == stub)) continue;
      text += fmt::format("{}{} ({})", shown == 0 ? "" : ", from ", function, frame.place);
      if (++shown == most_frames || function == "main") return text;
    }
  }
  return text.empty() ? "an unknown place" : text;
}

}  // namespace

std::string call_site(std::string_view kernel) {
  const Unlocked unlocked;  // Python and the loader have locks of their own.
  if (std::string site = python_call_site(); !site.empty()) return site;

  std::vector<void*> addresses(64);  // Without optimisation, some thirty are our own.
  addresses.resize(backtrace(addresses.data(), static_cast<int>(addresses.size())));
  // In a program with a sanitizer, the first frame is that of its own `backtrace`.
  addresses.erase(addresses.begin(), std::ranges::find(addresses, __builtin_return_address(0)));
  static std::mutex mutex;
  static auto& known = *new std::map<std::vector<void*>, std::string>;
  const std::lock_guard lock(mutex);
  std::string& site = known[addresses];
  if (site.empty()) site = describe_calls(addresses, kernel);
  return site;
}

}  // namespace ptxemu::driver
