#include "engine/plan.hpp"

#include <algorithm>
#include <cstdlib>

namespace ptxemu::engine {
namespace {

// Offsets have 32 bits, so a larger region is seen through a window around the address.
Region within_reach(const Region& region, std::uint64_t address) {
  constexpr std::uint64_t reach = INT32_MAX;
  if (region.bytes <= 2 * reach) return region;
  const std::uint64_t skipped = std::clamp(address - region.address, reach, region.bytes - reach) - reach;
  return {region.address + skipped, 2 * reach, region.host + skipped};
}

}  // namespace

Addressing::Addressing(Op& op, Binding& binding, Intent of, bool by_warps)
    : offset(op.step->access.offset),
      width_mask(engine::width_mask(binding.bank(op.sources[0])) & address_mask(op.step->access.space)),
      bytes(op.step->access.bytes()),
      space(op.step->access.space),
      intent(of) {
  binding.touches_memory(op);
  if (!by_warps || binding.code.mode.plain) return;
  const unsigned lane_bytes = binding.bank(op.sources[0]) == Bank::wide ? 8 : 4;
  planner = engine::planner(lane_bytes, width_mask == UINT64_MAX ? 8 : 4)[binding.code.mode.instructions];
}

void remake_rows(CachedRows& cached, const Geometry& geometry, const Affine& address,
                 const Addressing& addressing, const Region& region) {
  cached.region = region.address;
  cached.step = address.step;
  cached.count = 0;
  if (geometry.block.x % Rows::group_size != 0 && !geometry.is_linear(address, addressing.width_mask)) return;
  Affine steps;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto step = static_cast<std::int32_t>(address.step[axis]);
    if (((step ^ address.step[axis]) & addressing.width_mask) != 0 || (step & (addressing.bytes - 1)) != 0)
      return;
    steps.step[axis] = static_cast<std::int64_t>(step);
  }

  const auto along_row = static_cast<std::int64_t>(steps.step[0]);
  std::int64_t least = 0, most = 0;
  for (std::uint32_t group = 0; group < geometry.warp_count * (warp_size / Rows::group_size); ++group) {
    const std::uint32_t thread =
        group * Rows::group_size;  // One that does not exist has the %tid of thread 0.
    const auto first = static_cast<std::int64_t>(geometry.value_at(steps, thread)),
               last = first + along_row * (Rows::group_size - 1);
    const auto in_own_copy = static_cast<std::int64_t>(first + region.copy_offset(thread));
    if (std::abs(in_own_copy) > INT32_MAX) return;
    least = std::min({least, first, last});
    most = std::max({most, first, last});
    cached.rows.groups[group] = static_cast<std::int32_t>(in_own_copy);
  }
  const std::uint64_t span = most - least + addressing.bytes;
  if (span > region.bytes) return;
  cached.rows.stride = along_row + static_cast<std::int64_t>(region.copy_offset(1));
  cached.rows.is_one_row = geometry.all.threads % warp_size == 0 && region.thread_stride == 0 &&
                           along_row == addressing.bytes &&
                           geometry.is_linear(address, addressing.width_mask);
  cached.lowest = -least;
  cached.count = region.bytes - span + 1;
}

bool plan_scatter(Cta& cta, const Op& op, const Addressing& addressing, std::uint32_t warps) {
  if (addressing.planner == nullptr) return false;
  const std::uint32_t first_warp = lowest_bit(warps);
  const Request first =
      addressing.request(cta, op, first_warp * warp_size + lowest_bit(cta.active().lanes[first_warp]));
  const Region& region = cached_region(cta, op, addressing.intent).region;
  const bool is_cached = first.address - region.address < region.bytes && addressing.bytes <= region.bytes;
  if ((!is_cached && !refill_cache(cta, op, first)) || region.thread_stride > UINT32_MAX / max_threads)
    return false;
  cta.scatter.warps = warps;
  return addressing.planner(cta.scatter,
                            {cta.registers.view(op.sources[0]), addressing.offset, addressing.bytes},
                            within_reach(region, first.address), cta.active());
}

}  // namespace ptxemu::engine
