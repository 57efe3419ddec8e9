// When two accesses that nothing orders are a race, and what to tell the user then.
#pragma once

#include <cstdint>

#include "checkers/checkers.hpp"
#include "checkers/race/stamp.hpp"
#include "engine/watch/footprint.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::checkers {

// The threads with which an access is atomic.
inline Scope scope_of(const lower::Step& step, engine::Intent intent) {
  if (!step.is_access()) return intent == engine::Intent::update ? Scope::device : Scope::plain;
  return step.access.only_steers_swaps ? Scope::device : step.effects().scope;
}

// Whether it is a volatile one of shared memory, by lanes that need not run in step.
inline bool runs_apart(const Footprint& footprint, const engine::Launch& launch) {
  return footprint.op->step->effects().is_volatile && footprint.area->space == isa::Space::shared &&
         launch.module().target >= 70;
}

// GCC gives each OpenMP thread a warp. Outside `simd` loops its lanes all do the same, in step, and lane 0
// stands for them.
bool has_warps_for_threads(const engine::Launch& launch);
// Those whose 32 lanes all access one address, and store one value if any.
std::uint32_t warps_made_alike(const engine::Cta& cta, const Footprint& footprint);
// Of `threads`, all but the lanes of such warps that only repeat what lane 0 does.
engine::Mask without_repeats(const engine::Cta& cta, const Footprint& footprint, const engine::Mask& threads);

// The narrowest scope that holds both threads.
inline Scope distance(const Stamp& one, const Stamp& other, std::uint32_t cluster_size) {
  if (one.cta == other.cta) return Scope::cta;
  return one.cta / cluster_size == other.cta / cluster_size ? Scope::cluster : Scope::device;
}

inline bool share_warp(const Stamp& one, const Stamp& other) {
  return one.cta == other.cta && one.thread / engine::warp_size == other.thread / engine::warp_size;
}

// Whether some order is needed between them.
inline bool conflict(const Stamp& one, const Stamp& other, std::uint32_t cluster_size) {
  if (!one.manner.writes() && !other.manner.writes()) return false;
  const Scope scope = std::min(one.manner.scope(), other.manner.scope());
  // An atomic on one or two bytes loads their neighbours too.
  const auto is_beside = [](const Stamp& word, const Stamp& part) {
    return word.width <= 2 && part.width < word.width && !word.manner.writes() &&
           word.manner.scope() != Scope::plain;
  };
  if (scope == Scope::plain) return !is_beside(one, other) && !is_beside(other, one);
  if (one.manner.is_volatile_shared() && other.manner.is_volatile_shared() && share_warp(one, other))
    return true;
  return scope != Scope::device && scope < distance(one, other, cluster_size);
}

// What an access needs of those that are ordered before it, since it goes another way to memory.
enum class Demand : std::uint8_t {
  nothing,
  no_write,     // None at all, in this launch.
  proxy_fence,  // After a plain write.
  settling,     // After any plain access: a proxy fence, or that it is settled.
  map_fences,   // After a write.
};

inline Demand demand_of(const Footprint& footprint) {
  const isa::Path path = footprint.op->step->effects().path;
  const isa::Space space = footprint.area->space;
  if (path == isa::Path::generic || space == isa::Space::tensor) return Demand::nothing;
  if (path == isa::Path::read_only) return space == isa::Space::global ? Demand::no_write : Demand::nothing;
  if (!footprint.until) return Demand::map_fences;
  if (footprint.intent != engine::Intent::write) return Demand::proxy_fence;
  return space == isa::Space::shared ? Demand::settling : Demand::nothing;
}

// The tensor core takes these in the order in which they were issued.
inline bool is_pipelined(const lower::Step& step) {
  return step.is(isa::Family::tensor_product) || step.is(isa::Family::tensor_fill);
}

inline bool publishes_a_map(const Footprint& footprint) {
  return footprint.is_lone && footprint.intent == engine::Intent::write &&
         footprint.op->step->is(isa::Family::map_publication);
}
// Its first source is the map's address.
inline bool acquires_a_map(const lower::Step& step) {
  return step.is(isa::Family::proxy_fence) && !step.sources.empty();
}

struct Race {
  Stamp earlier;
  Stamp later;  // Of `cta`.
  const Area& area;
  std::uint64_t offset = 0;
  Demand unmet = Demand::nothing;  // If they are ordered.
  bool is_of_mbarrier = false;     // Then a write is its mbarrier.init or mbarrier.inval.
  bool is_unreleased = false;      // Only a relaxed arrival or wait stands between them.
  bool lacks_only_acquire = false;
};

Finding describe_race(const engine::Cta& cta, const Race& race);
// An access by `cta` to the shared memory of another block of its cluster, which is not known to be there.
enum class Absence : std::uint8_t { not_started, exited };
Finding describe_absent_peer(const engine::Cta& cta, const Stamp& access, const engine::Cta& peer,
                             Absence absence);

}  // namespace ptxemu::checkers
