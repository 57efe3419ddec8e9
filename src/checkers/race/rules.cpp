#include "checkers/race/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "engine/run/cluster.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::checkers {
namespace {

const char* access_noun(const lower::Step& step, const Stamp& access) {
  if (step.kind == lower::Step::Kind::atomic) return "atomic update";
  if (step.effects().path == isa::Path::read_only) return "non-coherent read";
  if (step.is(isa::Family::tensor_copy) && access.queue == 0) return "use of a tensor map";
  if (step.is(isa::Family::tensor_allocation) && !step.effects().writes) return "deallocation";
  if (access.queue != 0) return access.manner.writes() ? "asynchronous write" : "asynchronous read";
  return access.manner.writes() ? "write" : "read";
}

const char* mbarrier_noun(const lower::Step& step, const Stamp& access) {
  if (!access.manner.writes()) return "use of an mbarrier";
  return step.form->operation->has("init") ? "mbarrier.init" : "mbarrier.inval";
}

std::string missing_synchronisation(const Race& race, const lower::Step& first, Scope apart) {
  const Stamp &earlier = race.earlier, &later = race.later;
  const char* const scope = apart == Scope::cta ? "cta" : apart == Scope::cluster ? "cluster" : "gpu";
  if (race.unmet == Demand::no_write)
    return "a plain load, or a new launch: the cache of ld.global.nc (__ldg, const __restrict__) and of "
           "textures is for read-only data, and no fence or barrier brings it up to date";
  if (race.unmet == Demand::proxy_fence)
    return "a proxy fence (fence.proxy.async) between them: a barrier does not show plain writes to an "
           "asynchronous operation";
  if (race.unmet == Demand::settling)
    return "a proxy fence (fence.proxy.async) or a barrier of the block between them: an mbarrier alone does "
           "not keep an asynchronous write from overtaking a plain access";
  if (race.unmet == Demand::map_fences)
    return "a proxy fence that releases the map (fence.proxy.tensormap::generic.release, or "
           "tensormap.cp_fenceproxy), and after it one in this block that acquires it";
  if (race.is_unreleased && race.lacks_only_acquire)
    return "a fence after the .relaxed wait for the mbarrier, or a wait that acquires";
  if (race.is_unreleased)
    return fmt::format(
        "a fence ({}) between the earlier one and the .relaxed arrival, or an arrival that releases",
        race.is_of_mbarrier ? "fence.mbarrier_init.release.cluster" : fmt::format("fence.acq_rel.{}", scope));
  if (is_pipelined(first))
    return "a tcgen05.commit after the earlier one, and a wait for its mbarrier before the later";
  if (first.is(isa::Family::tensor_move))
    return fmt::format(
        "a tcgen05.wait::{} after the earlier one, and then a barrier or an mbarrier unless the same warp "
        "does both",
        earlier.manner.writes() ? "st" : "ld");
  if (earlier.queue != 0)
    return "a wait for the asynchronous operation, and a barrier after it if another thread waits";
  if (race.lacks_only_acquire) {
    return fmt::format(
        "an acquire: the other access was released and this block has read the flag, but no fence of scope "
        ".{} follows that read",
        scope);
  }
  if (earlier.manner.scope() != Scope::plain && later.manner.scope() != Scope::plain && apart != Scope::cta)
    return fmt::format("the scope .{} on both accesses", scope);
  if (share_warp(earlier, later))
    return "a __syncwarp (bar.warp.sync) between them: the lanes of a warp need not run in step";
  if (apart == Scope::cta) return "a __syncthreads (bar.sync) between them";
  if (apart == Scope::cluster) return "a barrier of the cluster (barrier.cluster) between them";
  return "atomics, a new launch, or a release and an acquire of scope .gpu (a __threadfence on each side of "
         "a flag): no barrier orders two blocks";
}

// Before or after the later access.
bool holds_a_pointer(const engine::Cta& cta, const Race& race, const engine::Op& earlier,
                     const engine::Op& later) {
  const auto is_one_word = [](const engine::Op& op) {
    return op.step->is_access() && op.step->access.elements == 1 && op.step->access.element_bytes == 8;
  };
  const std::uint64_t offset = race.offset / 8 * 8;
  if (!is_one_word(earlier) || !is_one_word(later) || race.area.space != isa::Space::global ||
      offset + 8 > race.area.bytes)
    return false;
  std::uint64_t held = 0;
  std::memcpy(&held, race.area.host + offset, sizeof held);
  const auto points = [&](std::uint64_t value) { return cta.launch->memory.find(value, 1) != nullptr; };
  return points(held) || (later.step->kind == lower::Step::Kind::store &&
                          points(cta.registers.get(later.sources[1], race.later.thread)));
}

}  // namespace

bool has_warps_for_threads(const engine::Launch& launch) {
  return std::ranges::count(launch.module().variables, "__nvptx_uni", &validate::Variable::name) > 0;
}

std::uint32_t warps_made_alike(const engine::Cta& cta, const Footprint& footprint) {
  const engine::Op& op = *footprint.op;
  if (!op.step->is_access()) return 0;
  std::uint32_t in_one_row = 0, alike = 0;
  if (footprint.has_one_address_a_row()) {
    footprint.for_each_row([&](std::uint32_t warp, std::uint32_t lanes, std::uint64_t /*origin*/) {
      in_one_row |= std::uint32_t{lanes == engine::all_lanes} << warp;
    });
  }
  engine::for_each_bit(footprint.threads->warps, [&](std::uint32_t warp) {
    const std::uint32_t first = warp * engine::warp_size;
    const auto is_with_first = [&](std::uint32_t thread) {
      return footprint.offset(thread) == footprint.offset(first);
    };
    if (footprint.threads->lanes[warp] == engine::all_lanes &&
        ((in_one_row >> warp & 1) != 0 ||
         std::ranges::all_of(std::views::iota(first + 1, first + engine::warp_size), is_with_first)) &&
        (op.step->kind != lower::Step::Kind::store || store_one_value(cta, op, warp, engine::all_lanes)))
      alike |= 1U << warp;
  });
  return alike;
}

engine::Mask without_repeats(const engine::Cta& cta, const Footprint& footprint,
                             const engine::Mask& threads) {
  const std::uint32_t alike = warps_made_alike(cta, footprint);
  engine::Mask kept;
  engine::for_each_bit(threads.warps, [&](std::uint32_t warp) {
    kept.add(warp, (alike >> warp & 1) != 0 ? 1 : threads.lanes[warp]);
  });
  return kept;
}

Finding describe_absent_peer(const engine::Cta& cta, const Stamp& access, const engine::Cta& peer,
                             Absence absence) {
  const engine::Op& op = cta.launch->code.ops[access.op];
  const bool is_late = absence == Absence::exited;
  Finding finding = engine::make_finding(
      cta, op, access.thread, Finding::Kind::race,
      fmt::format("race in shared memory: {} in a block that may {}", access_noun(*op.step, access),
                  is_late ? "have exited" : "not have started"));
  if (is_late) finding.call_stack.clear();  // The thread has moved on.
  finding.notes = {fmt::format("the memory is that of block {}", to_text(peer.place.position)),
                   fmt::format("missing: a barrier of the cluster (barrier.cluster) {}",
                               is_late ? "between this access and that block's exit" : "before this access")};
  return finding;
}

Finding describe_race(const engine::Cta& cta, const Race& race) {
  const engine::Launch& launch = *cta.launch;
  const engine::Op &earlier = launch.code.ops[race.earlier.op], &later = launch.code.ops[race.later.op];
  const auto cluster_size = static_cast<std::uint32_t>(launch.cluster.count());
  const auto noun = race.is_of_mbarrier ? mbarrier_noun : access_noun;
  const char* const earlier_noun = noun(*earlier.step, race.earlier);
  Finding finding =
      engine::make_finding(cta, later, race.later.thread, Finding::Kind::race,
                           fmt::format("race in {} memory: {} after {}", isa::name(race.area.space),
                                       noun(*later.step, race.later), earlier_noun));
  finding.notes = {"both touch " + describe(cta, race.area, race.offset),
                   "missing: " + missing_synchronisation(race, *earlier.step,
                                                         distance(race.earlier, race.later, cluster_size))};
  if (holds_a_pointer(cta, race, earlier, later)) finding.notes[0] += ", which holds a pointer";
  const Dim3 block =
      engine::cta_position(launch, race.earlier.cta / cluster_size, race.earlier.cta % cluster_size);
  finding.related = {{fmt::format("the earlier {} is by block {}, thread {}", earlier_noun, to_text(block),
                                  to_text(engine::position_of(race.earlier.thread, cta.geometry->block))),
                      engine::place_of(launch.code.program, *earlier.step)}};
  return finding;
}

}  // namespace ptxemu::checkers
