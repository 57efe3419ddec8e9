// NVIDIA's libraries that reach for the driver's private tables. The preloaded library uses this too, so it
// needs only the C library.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace ptxemu::host {

inline bool is_library_among(std::string_view path, std::initializer_list<std::string_view> names) {
  path.remove_prefix(path.rfind('/') + 1);
  return std::ranges::any_of(names, [&](std::string_view name) { return path.starts_with(name); });
}

// These carry on without the tables.
inline bool is_nvidia_compiler(std::string_view path) {
  return is_library_among(path, {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"});
}

// These hold machine code, and need a real driver.
inline bool is_closed_library(std::string_view path) {
  return is_library_among(path, {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver",
                                 "libcusparse", "libcutensor", "libnccl", "libnpp", "libnvjpeg", "libcupti"});
}

}  // namespace ptxemu::host
