// Checks addresses that have no shape, and finds what order there is in them.
#include <algorithm>

#include "engine/lanes/pack.hpp"

namespace ptxemu::engine {
namespace {

// `distances` has the bits of all lanes' distances from the lowest.
bool is_aligned(const Addresses& addresses, const Region& region, std::uint64_t distances) {
  return ((distances << addresses.shift | (region.address + addresses.rest)) & (addresses.alignment - 1)) ==
         0;
}

// In both, a lane holds a Lane, of which an Address counts. They copy their arguments, so that the compiler
// knows that no store changes those.
template <class Lane, class Address>
struct PlanRuns {
  template <InstructionSet Set>
  static bool run(Rows& plan, RunList& found, const Addresses& given, const Region& of, const Mask& active) {
    const Addresses addresses = given;
    const Region region = of;
    const std::uint32_t step = share_addresses(addresses.lanes, active)
                                   ? 0
                                   : std::max(addresses.access_bytes >> addresses.shift, 1U);
    alignas(64) std::array<Lane, warp_size> ramp;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) ramp[lane] = lane * step;

    Run* next = found.data();
    const Run* const end = next + active.threads / shortest_runs + 1;
    std::uint64_t all_distances = 0, nearest = UINT64_MAX, farthest = 0;
    for (std::uint32_t warps = active.warps; warps != 0; warps &= warps - 1) {
      const std::size_t warp = lowest_bit(warps);
      const Lane* const lanes = addresses.lanes.warp<Lane>(warp);
      const auto start = static_cast<std::int64_t>(addresses.rest + region.copy_offset(warp * warp_size));
      // False if there are too many, or it starts outside.
      const auto add_run = [&](std::uint32_t first, std::uint32_t in_run) {
        const std::uint64_t distance = static_cast<Address>(lanes[first] - addresses.lowest);
        if (next == end || distance > addresses.count) return false;
        nearest = std::min(nearest, distance);
        farthest = std::max(farthest, distance + std::uint64_t{step} * (std::bit_width(in_run >> first) - 1));
        all_distances |= distance;
        *next++ = {
            start + (static_cast<std::int64_t>(distance - std::uint64_t{first} * step) << addresses.shift),
            static_cast<std::uint32_t>(warp), in_run};
        return true;
      };
      std::uint32_t left = active.lanes[warp];
      // Where no lane between them is idle, all the breaks can be found at once.
      const bool has_gaps = ((left + (left & -left)) & left) != 0;
      const std::uint32_t breaks = has_gaps ? 0 : lanes_off_step<Set>(lanes, step);
      if (left == all_lanes && breaks <= 1) {
        if (!add_run(0, all_lanes)) return false;
        continue;
      }
      while (left != 0) {
        const std::uint32_t first = lowest_bit(left);
        const std::uint32_t others =
            (has_gaps ? lanes_off_ramp<Set>(lanes, ramp, lanes[first] - ramp[first]) : breaks) & left &
            (left - 1);
        const std::uint32_t in_run = left & (others - 1) & ~others;
        if (!add_run(first, in_run)) return false;
        left ^= in_run;
      }
    }
    plan.stride = step << addresses.shift;
    plan.runs = {found.data(), next};
    plan.nearest = addresses.rest + (nearest << addresses.shift);
    plan.farthest = addresses.rest + (farthest << addresses.shift);
    return farthest <= addresses.count && is_aligned(addresses, region, all_distances | step);
  }

  // A guess from the first few lanes.
  static bool share_addresses(View view, const Mask& active) {
    const std::uint32_t warp = lowest_bit(active.warps), lane = lowest_bit(active.lanes[warp]);
    return lane + 3 < warp_size && view.warp<Lane>(warp)[lane] == view.warp<Lane>(warp)[lane + 3];
  }

  // Lane 0 is compared with whatever the register file holds before it.
  template <InstructionSet Set>
  static std::uint32_t lanes_off_step(const Lane* lanes, Lane step) {
    const Lane* const before = lanes - 1;
    Truths differs;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      differs[lane] = lanes[lane] - before[lane] != step ? all_lanes : 0;
    return pack<Set>(differs);
  }

  template <InstructionSet Set>
  static std::uint32_t lanes_off_ramp(const Lane* lanes, const auto& ramp, Lane origin) {
    Truths differs;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      differs[lane] = lanes[lane] - ramp[lane] != origin ? all_lanes : 0;
    return pack<Set>(differs);
  }
};

template <class Lane, class Address>
struct PlanScatter {
  template <InstructionSet>
  static bool run(Scatter& plan, const Addresses& given, const Region& region, const Mask& active) {
    const Addresses addresses = given;
    const std::uint32_t apart = region.thread_stride, copy_shift = region.copy_shift;
    const auto lowest = static_cast<Address>(addresses.lowest);
    // Gathered over all warps, and tested once.
    alignas(64) std::array<std::uint32_t, warp_size> farthest{}, all_bits{};
    for_each_bit(plan.warps, [&](std::size_t warp) {
      const Lane* const lanes = addresses.lanes.warp<Lane>(warp);
      const std::uint32_t chosen = active.lanes[warp];
      std::uint32_t* const offsets = &plan.offsets[warp * warp_size];
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
        const std::uint32_t counts = (chosen & lane_bits<std::uint32_t>[lane]) != 0 ? all_lanes : 0;
        const Address whole = static_cast<Address>(lanes[lane]) - lowest;
        const auto low = static_cast<std::uint32_t>(whole),
                   high = static_cast<std::uint32_t>(whole >> 16 >> 16);
        const std::uint32_t distance = (high != 0 ? UINT32_MAX : low) & counts;
        farthest[lane] = std::max(farthest[lane], distance);
        all_bits[lane] |= distance;
        offsets[lane] = distance << addresses.shift;
      }
      if (apart == 0) return;
      for (std::uint32_t lane = 0; lane < warp_size; ++lane)
        offsets[lane] += ((static_cast<std::uint32_t>(warp) * warp_size + lane) >> copy_shift) * apart;
    });
    plan.base = region.host + addresses.rest;
    std::uint32_t most = 0, bits = 0;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      most = std::max(most, farthest[lane]);
      bits |= all_bits[lane];
    }
    plan.farthest = most << addresses.shift;
    return most <= addresses.count && is_aligned(addresses, region, bits);
  }
};

template <class Lane, class Address>
Planner planner_for(InstructionSet set) {
  return {variants_of<PlanRuns<Lane, Address>>[set], variants_of<PlanScatter<Lane, Address>>[set]};
}

}  // namespace

Planner planner(InstructionSet set, unsigned lane_bytes, unsigned address_bytes) {
  if (lane_bytes == 4) return planner_for<std::uint32_t, std::uint32_t>(set);
  return address_bytes == 4 ? planner_for<std::uint64_t, std::uint32_t>(set)
                            : planner_for<std::uint64_t, std::uint64_t>(set);
}

}  // namespace ptxemu::engine
