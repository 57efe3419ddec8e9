// One access, as the race checker remembers it.
#pragma once

#include <cstdint>

#include "isa/effects.hpp"

namespace ptxemu::checkers {

using isa::Scope;

// All that decides whether two accesses with nothing between them race.
struct Manner {
  std::uint8_t bits = 0;

  static constexpr Manner of(bool writes, Scope scope = Scope::plain, bool is_volatile_shared = false) {
    return {static_cast<std::uint8_t>((writes ? 1 : 0) | static_cast<int>(scope) << 1 |
                                      (is_volatile_shared ? 8 : 0))};
  }
  constexpr bool writes() const { return (bits & 1) != 0; }
  constexpr Scope scope() const { return static_cast<Scope>(bits >> 1 & 3); }
  constexpr bool is_volatile_shared() const { return (bits & 8) != 0; }
  bool operator==(const Manner&) const = default;
};

struct Stamp {
  static constexpr std::uint8_t whole_cell = 7;
  static constexpr std::uint16_t first_joint_queue = 1 << 15;

  // Whether it stands for the same asynchronous access by each lane of a warp. Lane i has `queue + i`.
  bool is_joint() const { return queue >= first_joint_queue; }

  // How many threads after the first comes the one that has the byte so far into the cell, and its access.
  std::uint32_t threads_before(std::uint64_t offset) const {
    return width != whole_cell ? offset >> width : 0;
  }
  Stamp at(std::uint64_t offset) const { return of(thread + threads_before(offset)); }
  Stamp of(std::uint32_t other_thread) const {
    Stamp other = *this;
    other.thread = other_thread;
    return other;
  }

  std::uint64_t cta = 0;   // Counted by cluster, and then by rank.
  std::uint32_t time = 0;  // On that CTA's clock, which starts at 1. 0 means no access.
  std::uint32_t op = 0;
  std::uint16_t thread = 0;  // Of the cell's first byte. The others are of the same warp.
  std::uint16_t queue = 0;   // Not 0 for an asynchronous access.
  Manner manner;
  std::uint8_t width = whole_cell;  // The logarithm of the bytes that each thread has.
  bool is_crowd = false;            // It stands for the Crowd of its manner that has the number `op`.
  bool is_split = false;            // Of a cell that has parts, and no stamp.
};

}  // namespace ptxemu::checkers
