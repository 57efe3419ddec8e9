#include "engine/access/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace ptxemu::engine {
namespace {

constexpr std::uint32_t tries_skipped_after_failure = 15;

// The op's region, or else that of the first active thread of those warps.
std::optional<Region> likely_region(Cta& cta, const Op& op, const Addressing& addressing,
                                    std::uint32_t warps) {
  const std::uint32_t first_warp = lowest_bit(warps);
  const Request first =
      addressing.request(cta, op, first_warp * warp_size + lowest_bit(cta.active().lanes[first_warp]));
  const Region& region = cached_region(cta, op, addressing.intent).region;
  const bool is_cached = first.address - region.address < region.bytes && addressing.bytes <= region.bytes;
  if ((!is_cached && !refill_cache(cta, op, first)) || region.thread_stride > UINT32_MAX / max_threads)
    return std::nullopt;
  return within_reach(region, first.address);
}

// None if no thread can lie in the region.
std::optional<Addresses> addresses_in(const Region& region, Cta& cta, const Op& op,
                                      const Addressing& addressing) {
  const Register& address = cta.registers[op.sources[0]];
  const bool is_indexed = address.shape == Shape::indexed;
  const std::uint64_t to_region = region.address - addressing.offset - (is_indexed ? address.value.base : 0);
  const auto last = static_cast<std::int64_t>(region.bytes - addressing.bytes);
  Addresses addresses{.access_bytes = addressing.bytes, .alignment = addressing.alignment};
  if (!is_indexed) {
    addresses.lanes = cta.registers.view(op.sources[0]);
    addresses.lowest = to_region;
    addresses.count = last;
    return addresses;
  }
  const unsigned shift = address.scale.shift;
  const bool is_signed = address.scale.is_signed;
  const Int128 start = addressing.width_mask == UINT64_MAX ? static_cast<std::int64_t>(to_region)
                                                           : static_cast<std::int32_t>(to_region);
  const Int128 least = std::max<Int128>(-(-start >> shift), is_signed ? INT32_MIN : 0),
               most = std::min<Int128>((start + last) >> shift, is_signed ? INT32_MAX : UINT32_MAX);
  if (least > most) return std::nullopt;
  addresses.lanes = cta.registers.indices(op.sources[0]);
  addresses.lowest = static_cast<std::uint64_t>(least);
  addresses.count = static_cast<std::uint32_t>(most - least);
  addresses.shift = shift;
  addresses.rest = static_cast<std::uint32_t>((least << shift) - start);
  return addresses;
}

const Planner& planner_of(const Cta& cta, const Op& op, const Addressing& addressing) {
  return cta.registers[op.sources[0]].shape == Shape::indexed ? addressing.index_planner : addressing.planner;
}

// Gives the runs up for groups, which are quicker, if each consists of whole ones.
void prefer_groups(Rows& rows, std::uint32_t bytes) {
  constexpr std::uint32_t low_group = (1U << Rows::group_size) - 1;
  rows.is_one_row = rows.stride == bytes;
  for (const auto& [offset, warp, lanes] : rows.runs) {
    if ((lanes != all_lanes && lanes != low_group && lanes != ~low_group) ||
        std::abs(offset) > INT32_MAX / 2 || std::abs(rows.stride) > INT32_MAX / 2 / warp_size) {
      return;
    }
    // A warp that has only its first group takes that one twice.
    if ((lanes & 1) != 0) rows.groups[2 * warp] = static_cast<std::int32_t>(offset);
    rows.groups[2 * warp + 1] =
        static_cast<std::int32_t>(offset + (lanes != low_group ? Rows::group_size * rows.stride : 0));
    rows.is_one_row &= lanes == all_lanes && offset == std::int64_t{warp} * warp_size * bytes;
  }
  rows.runs = {};
}

// For an affine address that only inactive threads take outside the region, as behind a guard.
bool plan_active_rows(Cta& cta, FoundRows& found, const Affine& address, const Addressing& addressing,
                      const Region& region) {
  const Geometry& geometry = *cta.geometry;
  std::optional<Affine> offsets = short_steps(address, addressing);
  const std::uint64_t origin = (address.base + addressing.offset) & addressing.width_mask;
  if (!offsets || (origin & (addressing.alignment - 1)) != 0 || geometry.rows.size() > found.runs.size())
    return false;
  offsets->base = origin - region.address;
  const std::uint64_t step = offsets->step[0], stride = step + region.copy_offset(1);
  std::uint64_t farthest = 0;
  Run* next = found.runs.data();
  geometry.for_each_row(cta.active(), [&](std::uint32_t warp, std::uint32_t lanes) {
    const std::uint32_t lane = lowest_bit(lanes), thread = warp * warp_size + lane;
    const std::uint64_t offset = geometry.value_at(*offsets, thread);
    farthest = std::max({farthest, offset, offset + (std::bit_width(lanes >> lane) - 1) * step});
    *next++ = {static_cast<std::int64_t>(offset + region.copy_offset(thread) - lane * stride), warp, lanes};
  });
  found.rows.stride = static_cast<std::int64_t>(stride);
  found.rows.runs = {found.runs.data(), next};
  return farthest <= region.bytes - addressing.bytes;
}

PlanOrigin origin_of(const Cta& cta, const Op& op, const Addressing& addressing, const Region& region) {
  return {cta.registers[op.sources[0]].storage,
          region.host,
          region.address - addressing.offset,
          addressing.width_mask,
          addressing.bytes,
          addressing.alignment,
          cta.active()};
}

// An op, beside the plans that were made of its address register.
struct Recall {
  Recall(Cta& cta, const Op& op, const Addressing& its)
      : addressing(its),
        address(cta.registers[op.sources[0]]),
        region(cached_region(cta, op, its.intent).region),
        active(cta.active()) {}

  // By how much the op's addresses exceed the plan's.
  std::int64_t shift_from(const PlanOrigin& origin) const {
    return static_cast<std::int64_t>(origin.start - (region.address - addressing.offset));
  }

  // Whether the plan is of the same lanes, in the op's region.
  bool fits(const PlanOrigin& origin) const {
    if (origin.lanes != address.storage || !address.is_planned || address.is_affine()) return false;
    const std::int64_t shift = shift_from(origin);
    return origin.host == region.host && origin.width_mask == addressing.width_mask &&
           origin.bytes == addressing.bytes && origin.alignment == addressing.alignment &&
           addressing.bytes <= region.bytes && shift == static_cast<std::int32_t>(shift) &&
           (shift & (addressing.alignment - 1)) == 0 && origin.threads.warps == active.warps &&
           origin.threads.threads == active.threads &&
           (active.has_whole_warps() || origin.threads.lanes == active.lanes);
  }

  bool is_within(std::uint64_t offset) const { return offset <= region.bytes - addressing.bytes; }

  const Addressing& addressing;
  const Register& address;
  const Region& region;
  const Mask& active;
};

// Before a new plan of the op's address.
void forget_plans(Cta& cta, const Op& op) {
  const std::byte* const lanes = cta.registers[op.sources[0]].storage;
  for (FoundRows& found : cta.cache.found) {
    if (found.origin.lanes == lanes) found.origin.lanes = nullptr;
  }
  if (cta.cache.scatter_origin.lanes == lanes) cta.cache.scatter_origin.lanes = nullptr;
  cta.registers.mark_planned(op.sources[0]);
}

// The one that a plan is next made in.
FoundRows& vacate_rows(AccessCache& cache) {
  auto* found =
      std::ranges::find(cache.found, nullptr, [](const FoundRows& each) { return each.origin.lanes; });
  if (found == cache.found.end()) found = &cache.found[++cache.last_found % cache.found.size()];
  found->origin.lanes = nullptr;
  found->rows.ahead = 0;
  return *found;
}

void make_rows(CachedRows& cached, const Geometry& geometry, const Affine& address,
               const Addressing& addressing, const Region& region) {
  cached.span = 0;
  const std::optional<Affine> steps = short_steps(address, addressing);
  if (!steps) return;
  const auto stride = static_cast<std::int64_t>(steps->step[0] + region.copy_offset(1));
  cached.runs.clear();
  for (Run row : geometry.rows) {
    const std::uint32_t lane = lowest_bit(row.lanes), thread = row.warp * warp_size + lane;
    row.offset = static_cast<std::int64_t>(geometry.value_at(*steps, thread) + region.copy_offset(thread)) -
                 lane * stride;
    if (lane != 0 && cached.runs.back().offset == row.offset) {
      cached.runs.back().lanes |= row.lanes;
    } else {
      cached.runs.push_back(row);
    }
  }
  if (cached.runs.size() > geometry.all.threads / 3 + 1) return;  // Scattering is quicker.
  cached.rows.stride = stride;
  cached.rows.runs = cached.runs;
  prefer_groups(cached.rows, addressing.bytes);
  const Range<Int128> range = *geometry.range<std::int64_t>(*steps);
  cached.lowest = static_cast<std::uint64_t>(-range.least);
  cached.short_steps = *steps;
  cached.span = static_cast<std::uint64_t>(range.most - range.least) + addressing.bytes;
}

}  // namespace

std::optional<Affine> short_steps(const Affine& address, const Addressing& addressing) {
  Affine steps;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto step = static_cast<std::int32_t>(address.step[axis]);
    if (((step ^ address.step[axis]) & addressing.width_mask) != 0 ||
        (step & (addressing.alignment - 1)) != 0)
      return std::nullopt;
    steps.step[axis] = static_cast<std::int64_t>(step);
  }
  return steps;
}

Region within_reach(const Region& region, std::uint64_t address) {
  constexpr std::uint64_t reach = INT32_MAX;
  if (region.bytes <= 2 * reach) return region;
  const std::uint64_t centre = std::clamp(address - region.address, reach, region.bytes - reach);
  const std::uint64_t skipped = (centre - reach) / 256 * 256;  // It stays aligned.
  return {region.address + skipped, 2 * reach, region.host + skipped};
}

Addressing::Addressing(Op& op, Binding& binding, Intent of, bool by_warps)
    : offset(op.step->access.offset),
      width_mask(engine::width_mask(binding.bank(op.sources[0])) & address_mask(op.step->access.space)),
      bytes(op.step->access.bytes()),
      alignment(op.step->kind == lower::Step::Kind::preload ? op.step->access.element_bytes : bytes),
      space(op.step->access.space),
      intent(of) {
  binding.touches_memory(op);
  if (!by_warps || binding.code.mode.plain) return;
  const unsigned lane_bytes = binding.bank(op.sources[0]) == Bank::wide ? 8 : 4;
  planner = engine::planner(binding.code.mode.instructions, lane_bytes, width_mask == UINT64_MAX ? 8 : 4);
  index_planner = engine::planner(binding.code.mode.instructions, 4, 4);
}

void remake_rows(CachedRows& cached, const Geometry& geometry, const Affine& address,
                 const Addressing& addressing, const Region& region) {
  cached.region = region.address;
  cached.count = 0;
  if (region.bytes == 0) {
    cached.region = UINT64_MAX;
    return;
  }
  const RowsKey key{address.step,         addressing.width_mask, region.thread_stride, addressing.bytes,
                    addressing.alignment, region.copy_shift,     geometry.ctas,        geometry.block};
  if (std::exchange(cached.key, key) != key) make_rows(cached, geometry, address, addressing, region);
  if (cached.span != 0 && cached.span <= region.bytes) cached.count = region.bytes - cached.span + 1;
}

PlannedRows plan_by_runs(Cta& cta, const Op& op, const Addressing& addressing) {
  const Register& address = cta.registers[op.sources[0]];
  if (address.is_planned) {
    const Recall recall(cta, op, addressing);
    for (const FoundRows& found : cta.cache.found) {
      if (!recall.fits(found.origin)) continue;
      const std::int64_t shift = recall.shift_from(found.origin);
      if (recall.is_within(found.rows.nearest + shift) && recall.is_within(found.rows.farthest + shift))
        return {recall.region.host + shift, &found.rows};
    }
    if (recall.fits(cta.cache.scatter_origin)) return {};
  }
  CachedRows& cached = cta.cache.rows[op.cache / 2];
  if (cached.tries_to_skip > 0) {
    --cached.tries_to_skip;
    return {};
  }
  const std::optional<Region> region = likely_region(cta, op, addressing, cta.active().warps);
  if (!region) return {};
  if (const PlannedRows planned = plan_by_shape(cta, op, addressing)) return planned;  // In a new region.
  forget_plans(cta, op);
  FoundRows& found = vacate_rows(cta.cache);
  if (address.is_affine() && plan_active_rows(cta, found, address.value, addressing, *region))
    return {region->host, &found.rows};
  const auto addresses =
      region->copy_offset(1) == 0 ? addresses_in(*region, cta, op, addressing) : std::nullopt;
  if (!addresses ||
      !planner_of(cta, op, addressing).rows(found.rows, found.runs, *addresses, *region, cta.active())) {
    cached.tries_to_skip = tries_skipped_after_failure;
    return {};
  }
  found.origin = origin_of(cta, op, addressing, *region);
  const std::int64_t foreseen = cached.rows.ahead;
  foresee(cta, cached, found.rows.nearest);
  if (cached.rows.ahead == foreseen) found.rows.ahead = foreseen;
  return {region->host, &found.rows};
}

bool plan_scatter(Cta& cta, const Op& op, const Addressing& addressing, std::uint32_t warps) {
  if (addressing.planner.scattered == nullptr) return false;
  AccessCache& cache = cta.cache;
  Scatter& plan = cache.scatter;
  if (const Recall recall(cta, op, addressing); recall.fits(cache.scatter_origin) && warps == plan.warps) {
    // An idle lane may be loaded from the base, so that must stay within the region too.
    const std::int64_t shift = recall.shift_from(cache.scatter_origin);
    if (shift >= 0 && recall.is_within(cache.scatter_base - recall.region.host + shift + plan.farthest)) {
      plan.base = cache.scatter_base + shift;
      return true;
    }
  }
  forget_plans(cta, op);
  cache.scatter_origin.lanes = nullptr;
  const std::optional<Region> region = likely_region(cta, op, addressing, warps);
  const auto addresses = region ? addresses_in(*region, cta, op, addressing) : std::nullopt;
  plan.warps = warps;
  if (!addresses || !planner_of(cta, op, addressing).scattered(plan, *addresses, *region, cta.active()))
    return false;
  cache.scatter_origin = origin_of(cta, op, addressing, *region);
  cache.scatter_base = plan.base;
  return true;
}

}  // namespace ptxemu::engine
