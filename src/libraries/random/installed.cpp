#include "libraries/random/installed.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "host/nvidia_libraries.hpp"
#include "libraries/random/codes.hpp"

namespace ptxemu::libraries::random {
namespace {

using Paths = std::vector<std::filesystem::path>;

// First those that the program has loaded, as Python's wheels do, and then the toolkit's.
Paths candidates() {
  Paths paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
        if (host::is_library_among(object->dlpi_name, {"libcurand.so"}))
          static_cast<Paths*>(found)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  const char* const home = std::getenv("CUDA_HOME");
  for (const char* folder : {"lib64", "lib"})
    paths.push_back(std::filesystem::path(home != nullptr ? home : "/usr/local/cuda") / folder /
                    "libcurand.so.10");
  return paths;
}

// In a namespace of its own, its functions are not redirected to ours.
void* open_installed() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_installed), &self);
  for (const std::filesystem::path& path : candidates()) {
    std::error_code absent;
    if (std::filesystem::equivalent(path.parent_path(), std::filesystem::path(self.dli_fname).parent_path(),
                                    absent))
      continue;
    if (void* const library = dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_LAZY)) return library;
  }
  return nullptr;
}

}  // namespace

void* installed_function(const char* name, const std::string& what) {
  static void* const library = open_installed();
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) not_implemented(fmt::format("without NVIDIA's cuRAND in $CUDA_HOME, {}", what));
  return function;
}

void require_installed_success(int code) {
  if (code == 0) return;
  const auto* const known = std::ranges::find(codes, code, &Code::number);
  throw Rejection{known != codes.end() ? static_cast<Outcome>(known - codes.begin()) : Outcome::failed,
                  fmt::format("NVIDIA's generator for the host has refused it, with the status {}", code)};
}

}  // namespace ptxemu::libraries::random
