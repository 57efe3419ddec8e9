// Plans a load or a store whose address is affine, without looking at any lane.
#pragma once

#include "engine/geometry.hpp"

namespace ptxemu::engine {

// Whether each group of 16 threads has evenly spaced addresses.
inline bool has_runs(const Geometry& geometry, const Affine& address, std::uint64_t width_mask) {
  const bool is_tame =
      width_mask != UINT64_MAX || address.step[0] + (std::uint64_t{1} << 48) < std::uint64_t{1} << 49;
  return is_tame && (geometry.block.x % Plan::group_size == 0 || geometry.is_linear(address, width_mask));
}

// As a Planner does.
std::uint32_t plan_runs(Plan& plan, const Geometry& geometry, const Affine& address,
                        const Addresses& addresses, const Region& region, const Mask& active,
                        std::uint32_t warps);

}  // namespace ptxemu::engine
