// Checks the addresses of a load, a store or an atomic for whole warps at once.
//
// An op tries the region that it touched last. Any warp that is in doubt goes lane by lane, and only that
// path reports faults.
#pragma once

#include <utility>

#include "engine/access/locate.hpp"
#include "engine/ops/binding.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::engine {

// How an op makes its address.
struct Addressing {
  // `by_warps`: else it always goes lane by lane.
  Addressing(Op& op, Binding& binding, Intent of, bool by_warps);

  Request request(const Cta& cta, const Op& op, std::uint32_t thread) const {
    return {space, (cta.registers.get(op.sources[0], thread) + offset) & width_mask, bytes, alignment,
            intent};
  }

  std::uint64_t offset;
  std::uint64_t width_mask;
  std::uint32_t bytes;
  std::uint32_t alignment;
  isa::Space space;
  Intent intent;
  Planner planner;
  Planner index_planner;
};

// The steps as signed numbers, if they are short and keep the alignment.
std::optional<Affine> short_steps(const Affine& address, const Addressing& addressing);
// Offsets have 32 bits, so a larger region is seen through a window around the address.
Region within_reach(const Region& region, std::uint64_t address);

void remake_rows(CachedRows& cached, const Geometry& geometry, const Affine& address,
                 const Addressing& addressing, const Region& region);

// A regular access that has passed the checks.
struct PlannedRows {
  std::byte* host = nullptr;
  const Rows* rows = nullptr;

  explicit operator bool() const { return host != nullptr; }
};

// The next CTA will most likely move on by as much again.
inline void foresee(const Cta& cta, CachedRows& cached, std::uint64_t offset) {
  if (std::exchange(cached.last_cta, cta.place.index) != cta.place.index)
    cached.rows.ahead = static_cast<std::int64_t>(offset - std::exchange(cached.last_offset, offset));
}

// If the address is not a vector, and all threads lie in the op's region.
inline PlannedRows plan_by_shape(Cta& cta, const Op& op, const Addressing& addressing) {
  const Register& base = cta.registers[op.sources[0]];
  if (!base.is_affine()) return {};
  const Region& region = cached_region(cta, op, addressing.intent).region;
  CachedRows& cached = cta.cache.rows[op.cache / 2];
  const auto& step = base.value.step;
  if (cached.region != region.address || ((step[0] ^ cached.key.step[0]) | (step[1] ^ cached.key.step[1]) |
                                          (step[2] ^ cached.key.step[2])) != 0) [[unlikely]] {
    remake_rows(cached, *cta.geometry, base.value, addressing, region);
  }
  const std::uint64_t address = (base.value.base + addressing.offset) & addressing.width_mask,
                      offset = address - region.address;
  if (offset - cached.lowest >= cached.count || (address & (addressing.alignment - 1)) != 0) return {};
  foresee(cta, cached, offset);
  return {region.host + offset, &cached.rows};
}

// If the active threads' addresses come in long runs, all in one region.
PlannedRows plan_by_runs(Cta& cta, const Op& op, const Addressing& addressing);

inline PlannedRows plan_rows(Cta& cta, const Op& op, const Addressing& addressing) {
  const PlannedRows planned = plan_by_shape(cta, op, addressing);
  return planned ? planned : plan_by_runs(cta, op, addressing);
}

// Calls `visit(warp, lanes, where lane 0 would be)` for the active lanes of each run, in order.
template <class Visit>
void for_each_row(const PlannedRows& planned, const Mask& active, Visit visit) {
  const Rows& rows = *planned.rows;
  for (const Run& run : rows.runs) {
    if (const std::uint32_t lanes = run.lanes & active.lanes[run.warp])
      visit(run.warp, lanes, planned.host + run.offset);
  }
  for_each_bit(rows.runs.empty() ? active.warps : 0, [&](std::uint32_t warp) {
    constexpr std::uint32_t low_group = (1U << Rows::group_size) - 1;
    std::byte *const low = planned.host + rows.groups[2 * warp], *const high = planned.host +
                                                                               rows.groups[2 * warp + 1] -
                                                                               Rows::group_size * rows.stride;
    if (low == high) return visit(warp, active.lanes[warp], low);
    visit(warp, active.lanes[warp] & low_group, low);
    visit(warp, active.lanes[warp] & ~low_group, high);
  });
}

// Fills AccessCache::scatter, if the active threads of those warps all lie in one region.
bool plan_scatter(Cta& cta, const Op& op, const Addressing& addressing, std::uint32_t warps);

// Calls `write(to)` with the lanes of each of the op's results.
template <class Write>
void write_results(Cta& cta, const Op& op, Write write) {
  const auto& results = op.step->results;
  std::array<std::byte*, max_elements> to;
  for (std::size_t index = 0; index < results.size(); ++index)
    to[index] = cta.begin_write(results[index], index);
  const auto end_writes = [&] {
    for (std::size_t index = 0; index < results.size(); ++index) cta.end_write(results[index], to[index]);
  };
  try {
    write(to.data());
  } catch (const Fault&) {
    if (cta.geometry->ctas > 1) end_writes();  // Earlier CTAs go on.
    throw;
  }
  end_writes();
}

}  // namespace ptxemu::engine
