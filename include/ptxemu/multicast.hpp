// Addresses for the multimem instructions.
#pragma once

#include <cstddef>
#include <vector>

#include "ptxemu/device.hpp"

namespace ptxemu {

// For this device's kernels, the range now stands for as many bytes at each of the copies, which they must be
// able to reach. It takes the place of any such range that it overlaps; with no copies, it only removes them.
// Throws Error if the range begins in an allocation, or a copy does not lie within one.
PTXEMU_API void map_multicast(const Device& device, Address start, std::size_t bytes,
                              const std::vector<Address>& copies);

}  // namespace ptxemu
