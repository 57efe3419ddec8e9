// When two accesses that nothing orders are a race, and what to tell the user then.
#pragma once

#include <cstdint>

#include "checkers/footprint.hpp"
#include "checkers/shadow.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::checkers {

// What an instruction's modifiers say about order.
struct Strength {
  Strength() = default;
  explicit Strength(const lower::Step& step);

  Scope scope = Scope::plain;
  bool is_volatile = false;
  bool acquires = false;
  bool releases = false;
  bool is_fence = false;
};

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
  if (scope == Scope::plain) return true;
  if (one.manner.is_volatile_shared() && other.manner.is_volatile_shared() && share_warp(one, other))
    return true;
  return scope != Scope::device && scope < distance(one, other, cluster_size);
}

struct Race {
  Stamp earlier;
  Stamp later;  // Of `cta`.
  const Area& area;
  std::uint64_t offset = 0;
  bool lacks_only_acquire = false;
};

Finding describe_race(const engine::Cta& cta, const Race& race);

}  // namespace ptxemu::checkers
