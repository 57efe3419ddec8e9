// What answers a kernel's calls of the CUDA runtime, such as those that launch other kernels. A launch that
// makes any runs on one host thread.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/state/op.hpp"

namespace ptxemu::engine {

class DeviceRuntime {
 public:
  DeviceRuntime() = default;
  virtual ~DeviceRuntime() = default;
  DeviceRuntime(const DeviceRuntime&) = delete;
  DeviceRuntime& operator=(const DeviceRuntime&) = delete;

  // The launch begins, or begins again.
  virtual void reset() = 0;
  virtual std::uint64_t serve(Cta& cta, const Op& op, std::uint32_t thread) = 0;
  // How many pieces of work it has been asked for.
  virtual std::size_t requests() const = 0;
};

}  // namespace ptxemu::engine
