// A set of a CTA's threads.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace ptxemu::engine {

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t max_warps = 32;
inline constexpr std::uint32_t max_threads = warp_size * max_warps;
inline constexpr std::uint32_t all_lanes = ~std::uint32_t{0};

constexpr std::uint32_t lowest_bit(std::uint32_t bits) { return std::countr_zero(bits); }

// Without an instruction that old hosts lack.
constexpr std::uint32_t count_bits(std::uint32_t bits) {
  bits -= bits >> 1 & 0x5555'5555;
  bits = (bits & 0x3333'3333) + (bits >> 2 & 0x3333'3333);
  return ((bits + (bits >> 4)) & 0x0f0f'0f0f) * 0x0101'0101 >> 24;
}

template <class Visit>
constexpr void for_each_bit(std::uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(lowest_bit(bits));
}

// The same, in a loop that is quicker for a whole warp.
template <class Visit>
constexpr void for_each_lane(std::uint32_t lanes, Visit visit) {
  if (lanes != all_lanes) return for_each_bit(lanes, visit);
#pragma GCC unroll 32
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) visit(lane);
}

// Calls `visit(first, end)` for each run of neighbouring bits.
template <class Visit>
constexpr void for_each_run(std::uint32_t bits, Visit visit) {
  while (bits != 0) {
    const std::uint64_t carried = std::uint64_t{bits} + (bits & -bits);
    visit(std::size_t{lowest_bit(bits)}, static_cast<std::size_t>(std::countr_zero(carried)));
    bits &= carried;
  }
}

template <class T>
using PerLane = std::array<T, warp_size>;

// The first and the last of them.
constexpr std::uint32_t outer_lanes(std::uint32_t lanes) { return (lanes & -lanes) | std::bit_floor(lanes); }

struct Mask {
  std::array<std::uint32_t, max_warps> lanes{};
  std::uint32_t warps = 0;  // Those with any lane.
  std::uint32_t threads = 0;

  static Mask of(std::uint32_t warp, std::uint32_t lanes) {
    Mask mask;
    mask.add(warp, lanes);
    return mask;
  }

  bool empty() const { return warps == 0; }
  bool has_whole_warps() const { return threads == count_bits(warps) * warp_size; }
  std::uint32_t first_thread() const {
    return lowest_bit(warps) * warp_size + lowest_bit(lanes[lowest_bit(warps)]);
  }

  // None of them may be in it yet.
  void add(std::uint32_t warp, std::uint32_t more) {
    if (more == 0) return;
    lanes[warp] |= more;
    warps |= 1U << warp;
    threads += more == all_lanes ? warp_size : count_bits(more);
  }
  void add(const Mask& other) {
    const auto more = other.lanes;  // A copy cannot overlap, so the loop becomes vector code.
    for (std::uint32_t warp = 0; warp < max_warps; ++warp) lanes[warp] |= more[warp];
    warps |= other.warps;
    threads += other.threads;
  }

  // All of them must be in it.
  void remove(std::uint32_t warp, std::uint32_t fewer) {
    lanes[warp] &= ~fewer;
    if (lanes[warp] == 0) warps &= ~(1U << warp);
    threads -= count_bits(fewer);
  }
  void remove(const Mask& other) {
    if (other.threads == threads) {
      lanes = {};
      warps = threads = 0;
      return;
    }
    std::uint32_t emptied = 0;
    for_each_bit(other.warps, [&](std::uint32_t warp) {
      lanes[warp] &= ~other.lanes[warp];
      emptied |= std::uint32_t{lanes[warp] == 0} << warp;
    });
    warps &= ~emptied;
    threads -= other.threads;
  }

  // Calls `visit` with each thread's index in the CTA, in increasing order.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_bit(warps, [&](std::uint32_t warp) {
      for_each_bit(lanes[warp], [&](std::uint32_t lane) { visit(warp * warp_size + lane); });
    });
  }
};

}  // namespace ptxemu::engine
