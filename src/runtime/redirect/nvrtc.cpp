// A program that is linked with NVRTC usually asks it for a cubin. With line information, that holds its PTX.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace {

using Compile = int (*)(void*, int, const char* const*);

// What the loader would have found without us: in the global scope, or else among the caller's libraries.
// A caller that has none has found us by dlsym, and would have gone on to the copy that is loaded.
void* real_function(const char* name, const void* caller) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  Dl_info object{};
  void* library = dladdr(caller, &object) != 0 ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (void* own = library ? dlsym(library, name) : nullptr) return own;
  for (const char* file : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
    if (void* loaded = dlopen(file, RTLD_LAZY | RTLD_NOLOAD)) return dlsym(loaded, name);
  }
  return nullptr;
}

bool keeps_ptx(const char* option) {
  return std::ranges::any_of(std::array{"-lineinfo", "--generate-line-info", "-G", "--device-debug"},
                             [&](const char* flag) { return option && std::strcmp(option, flag) == 0; });
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int nvrtcCompileProgram(void* program, int count,
                                                                          const char* const* options) {
  constexpr int internal_error = 11;
  const auto compile = reinterpret_cast<Compile>(real_function(__func__, __builtin_return_address(0)));
  if (!compile) return internal_error;
  std::array<const char*, 1024> extended{"-lineinfo"};
  const std::span given(options, options && count > 0 ? count : 0);
  if (given.size() >= extended.size() || std::ranges::any_of(given, keeps_ptx))
    return compile(program, count, options);
  std::ranges::copy(given, extended.begin() + 1);
  return compile(program, static_cast<int>(given.size()) + 1, extended.data());
}
