// Where the small state spaces appear among generic addresses.
//
// An address of shared, local, const or param space has 32 bits. Adding the space's window makes it
// generic. Every generic address outside the windows is global.
#pragma once

#include <cstdint>

#include "isa/type.hpp"

namespace ptxemu::memory {

inline constexpr std::uint64_t window_bytes = std::uint64_t{1} << 28;

// A shared address holds an offset in its low 24 bits. Above them stands a tag: 0 for the CTA's own memory,
// or this plus the rank of a CTA of the cluster, so that the window of shared space is twice as wide. As on a
// GPU, the addresses of a pair of CTAs differ in bit 24.
inline constexpr unsigned shared_offset_bits = 24;
inline constexpr std::uint64_t first_rank_tag = 16;

// Param addresses lie above all local ones, since a function's ld.param may be given either.
inline constexpr std::uint64_t first_param_address = window_bytes / 2;

constexpr std::uint64_t window_size(isa::Space space) {
  return space == isa::Space::shared ? 2 * window_bytes : window_bytes;
}

// 0 for a space that has no window.
constexpr std::uint64_t window(isa::Space space, unsigned address_bits) {
  const auto place = [&](std::uint64_t index) {
    return address_bits == 32 ? 0xb000'0000 + index * window_bytes : (0x8000 + 0x40 * index) << 32;
  };
  switch (space) {
    case isa::Space::param:
      return place(0);
    case isa::Space::constant:
      return place(1);
    case isa::Space::local:
      return place(2);
    case isa::Space::shared:
      return place(3);
    default:
      return 0;
  }
}

constexpr isa::Space space_of(std::uint64_t generic, unsigned address_bits) {
  for (const auto space : {isa::Space::shared, isa::Space::local, isa::Space::constant, isa::Space::param}) {
    if (generic - window(space, address_bits) < window_size(space)) return space;
  }
  return isa::Space::global;
}

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace ptxemu::memory
