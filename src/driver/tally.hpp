// What `ptxemu exec` and the drivers of the processes below it share.
#pragma once

#include <atomic>
#include <cstdint>

namespace ptxemu::driver {

// The variables by which `exec` passes on what is no option of a device.
inline constexpr const char* tally_variable = "PTXEMU_TALLY";
inline constexpr const char* capture_variable = "PTXEMU_CAPTURE";
inline constexpr const char* capture_kernel_variable = "PTXEMU_CAPTURE_KERNEL";

// Every process maps the same file of these counts, so they survive one that crashes.
struct Tally {
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> findings;
  std::atomic<std::uint64_t> refusals;  // Of modules and of launches.
  std::atomic<std::uint64_t> captures;
  std::atomic<std::uint64_t> unwritten;  // Reports and captures that could not be written.
};

// In the driver: the file's counts, or outside `exec` counts that nobody reads.
Tally& tally();

}  // namespace ptxemu::driver
