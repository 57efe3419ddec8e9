// What can be said of a checked module without a device.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "ptxemu/module.hpp"
#include "validate/module.hpp"

namespace ptxemu::api {

// `kernel` is an index into Module::functions.
KernelInfo describe(const validate::Module& module, std::uint32_t kernel);

// Finds what kernels need and is not implemented. Only lowering a kernel tells that, which costs as much as
// reading it, so one is passed over if all its kinds of instruction are known to run. Any thread may call it.
class UnimplementedFinder {
 public:
  // One for each such thing.
  std::vector<Diagnostic> warnings_for(const validate::Module& module, const Gpu& gpu);

 private:
  bool all_run(const std::vector<std::size_t>& kinds);

  std::mutex mutex_;
  std::unordered_set<std::size_t> running_;
};

}  // namespace ptxemu::api
