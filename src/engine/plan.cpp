#include "engine/plan.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint32_t group_size = Plan::group_size;

std::int64_t signed_step(std::uint64_t step, std::uint64_t width_mask) {
  return width_mask == UINT64_MAX ? static_cast<std::int64_t>(step) : static_cast<std::int32_t>(step);
}

// With all threads active, one test of the whole range serves, and a run is a whole row.
bool plan_whole_cta(Plan& plan, const Geometry& geometry, const Affine& address, const Addresses& addresses,
                    const Region& region) {
  const std::uint64_t last = region.bytes - addresses.access_bytes;
  const std::uint64_t first = ((address.base + addresses.offset) & addresses.width_mask) - region.address;
  std::array<std::int64_t, 3> step{};
  std::uint64_t least = first, most = first;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    step[axis] = signed_step(address.step[axis], addresses.width_mask);
    if (static_cast<std::uint64_t>(step[axis]) + last > 2 * last) return false;
    (step[axis] < 0 ? least : most) += step[axis] * geometry.last[axis];
  }
  if (first > last || least > last || most > last) return false;

  const Dim3 block = geometry.block;
  if (geometry.is_linear(address, addresses.width_mask)) {
    plan.runs[plan.run_count++] = {region.host + first, 0,
                                   static_cast<std::uint16_t>(geometry.all.threads / group_size),
                                   Plan::whole_group};
    return true;
  }
  Plan::Run* run = plan.runs.data();
  std::uint16_t thread = 0;
  for (std::int64_t z = 0; z < block.z; ++z) {
    std::uint64_t offset = first + z * step[2];
    for (std::uint32_t y = 0; y < block.y; ++y, offset += step[1], thread += block.x) {
      *run++ = {region.host + offset + thread * region.thread_stride, thread,
                static_cast<std::uint16_t>(block.x / group_size), Plan::whole_group};
    }
  }
  plan.run_count = block.y * block.z;
  return true;
}

}  // namespace

std::uint32_t plan_runs(Plan& plan, const Geometry& geometry, const Affine& address,
                        const Addresses& addresses, const Region& region, const Mask& active,
                        std::uint32_t warps) {
  const std::uint64_t low_bits =
      (address.base + addresses.offset) | address.step[0] | address.step[1] | address.step[2];
  if ((low_bits & (addresses.access_bytes - 1)) != 0) return warps;
  const std::int64_t step = signed_step(address.step[0], addresses.width_mask);
  plan.stride = step + static_cast<std::int64_t>(region.thread_stride);
  if (active.threads == geometry.all.threads && warps == active.warps && active.threads % group_size == 0 &&
      plan_whole_cta(plan, geometry, address, addresses, region)) {
    return 0;
  }

  const std::uint64_t last = region.bytes - addresses.access_bytes;
  std::uint32_t left = 0, count = 0;
  for_each_bit(warps, [&](std::uint32_t warp) {
    const std::uint32_t before = count;
    for (std::uint32_t thread = warp * warp_size, lanes = active.lanes[warp]; lanes != 0;
         thread += group_size, lanes >>= group_size) {
      const auto group = static_cast<std::uint16_t>(lanes);
      if (group == 0) continue;
      const std::uint64_t first =
          ((geometry.value_at(address, thread) + addresses.offset) & addresses.width_mask) - region.address;
      if (first > last || first + step * (group_size - 1) > last) {
        left |= 1U << warp;
        count = before;
        return;
      }
      plan.runs[count++] = {region.host + first + thread * region.thread_stride,
                            static_cast<std::uint16_t>(thread), 1, group};
    }
  });
  plan.run_count = count;
  return left;
}

}  // namespace ptxemu::engine
