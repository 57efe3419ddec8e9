// Memory that a program divides by itself. Once a range is declared a pool, kernels may touch only its parts.
#pragma once

#include <cstddef>

#include "ptxemu/device.hpp"

namespace ptxemu {

// A pool is known by its start and its size, since one may lie in a part of another.
struct PoolRange {
  Address first{};
  std::size_t bytes = 0;
};

PTXEMU_API void add_pool(const Device& device, PoolRange pool);
PTXEMU_API void remove_pool(const Device& device, PoolRange pool);
PTXEMU_API void free_all_parts(const Device& device, PoolRange pool);

// These go to the smallest pool that holds the part, and do nothing if none does. A part that starts where a
// live one does resizes it. One that is freed becomes unwritten.
PTXEMU_API void set_part(const Device& device, Address first, std::size_t bytes, const HostSite& origin);
PTXEMU_API void free_part(const Device& device, Address first);

}  // namespace ptxemu
