// One copy of NVIDIA's runtime in the process, and the two ways to find its public functions.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/redirect/machine_code.hpp"

namespace ptxemu::redirect {

class RuntimeCopy {
 public:
  struct Function {
    const char* name;
    Code code;
  };

  // "cudaMalloc" or "__cudaInitModule".
  static bool is_public(std::string_view name) {
    if (name.starts_with("__")) name.remove_prefix(2);
    return name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
  }

  void add(const char* name, Code code) {
    if (count_ < room_.size()) room_[count_++] = {name, code};
  }
  std::span<const Function> functions() const { return {room_.data(), count_}; }
  bool has(std::string_view name) const {
    return std::ranges::any_of(functions(), [&](const Function& function) { return function.name == name; });
  }

 private:
  std::array<Function, 1024> room_;  // Twice what a release has.
  std::size_t count_ = 0;
};

// A program or a library that has been relocated, and none of whose constructors has run.
struct LoadedObject {
  std::span<const char> file;
  std::uintptr_t base;

  // Empty if it is not all inside the file.
  template <class T>
  std::span<const T> part(std::size_t offset, std::size_t bytes) const {
    if (offset > file.size() || bytes > file.size() - offset) return {};
    return {reinterpret_cast<const T*>(file.data() + offset), bytes / sizeof(T)};
  }
};

using UseCopy = void(const RuntimeCopy&);

// False if its symbols show no runtime, neither NVIDIA's nor ours.
bool find_by_symbols(const LoadedObject& object, UseCopy* use);
void for_each_export(const LoadedObject& object, void* data, void (*use)(void* data, const char* name, Code));
// Whether it asks the C library for the rare functions that every static runtime needs.
bool may_hold_a_runtime(const LoadedObject& object);
// It leaves out a copy that is not laid out as expected.
void find_by_code(const LoadedObject& object, UseCopy* use);

}  // namespace ptxemu::redirect
