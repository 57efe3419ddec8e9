// The library that `ptxemu exec` preloads. NVIDIA's runtime cannot work on our driver, so wherever a copy
// of it enters the process, each of its public functions is made to begin with a jump to ours. That covers
// the static one in a program or a Python extension, and a shared one that is found by RPATH or by its path.
// A shared cuBLAS or cuRAND that is found so is redirected in the same way.
//
// Every child process loads this, so it uses only the C library.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "host/nvidia_libraries.hpp"
#include "runtime/redirect/runtime_copy.hpp"

namespace {

using namespace ptxemu::host;
using namespace ptxemu::redirect;

void* open_ours(const char* name) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_ours), &self);
  const auto folder = static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s/%s", folder, self.dli_fname, name);
  void* ours = dlopen(path.data(), RTLD_NOW);
  if (!ours) std::fprintf(stderr, "ptxemu: %s\n", dlerror());
  return ours;
}

// Ours of the same release; null for one from before CUDA 12.
void* replacement_for(const RuntimeCopy& copy) {
  const bool is_12 = copy.has("cudaGetDeviceProperties_v2");
  if (!is_12 && copy.has("cudaThreadSynchronize")) return nullptr;
  return open_ours(is_12 ? "libcudart.so.12" : "libcudart.so.13");
}

void redirect_library(const LoadedObject& object) {
  void* ours = nullptr;
  for_each_export(object, &ours, [](void* library, const char* name, Code code) {
    void*& opened = *static_cast<void**>(library);
    if (std::strncmp(name, "cublas", 6) != 0 && std::strncmp(name, "curand", 6) != 0) return;
    if (!opened) opened = open_ours("libptxemu_libraries.so");
    // One that is left is refused when it reaches for the driver's private tables.
    if (const void* target = opened ? dlsym(opened, name) : nullptr) write_jump(code, target);
  });
  dlerror();
}

void redirect(const RuntimeCopy& copy) {
  void* ours = replacement_for(copy);
  if (!ours) return;
  for (const auto& [name, code] : copy.functions()) {
    const void* target = dlsym(ours, name);
    if (target && !write_jump(code, target)) {
      std::fprintf(stderr, "ptxemu: cannot redirect %s; relink with `nvcc -cudart shared`\n", name);
      break;
    }
  }
  dlerror();
}

void inspect(const link_map& loaded) {
  const int file = open(*loaded.l_name != '\0' ? loaded.l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* contents = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (contents == MAP_FAILED) return;
  const LoadedObject object{{static_cast<const char*>(contents), size}, loaded.l_addr};
  if (is_library_among(loaded.l_name, {"libcublas.so", "libcublasLt.so", "libcurand.so"}))
    redirect_library(object);
  const bool is_nvidias = is_nvidia_compiler(loaded.l_name) || is_closed_library(loaded.l_name);
  if (!find_by_symbols(object, redirect) && !is_nvidias && may_hold_a_runtime(object))
    find_by_code(object, redirect);
  munmap(contents, size);
}

// Not left to the hook below, which some linkers leave out of programs.
__attribute__((constructor)) void inspect_program() {
  const int error = errno;
  inspect(*_r_debug.r_map);
  errno = error;
}

}  // namespace

// A hook meant for the profiler. The start-up code of each library calls it, if it exists,
// before that object's constructors, which are the first to call the runtime.
extern "C" __attribute__((visibility("default"))) void __gmon_start__() {
  const int error = errno;
  Dl_info unused{};
  void* object = nullptr;
  if (dladdr1(__builtin_return_address(0), &unused, &object, RTLD_DL_LINKMAP) != 0 &&
      object != _r_debug.r_map) {
    inspect(*static_cast<link_map*>(object));
  }
  errno = error;
}
