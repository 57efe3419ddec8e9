// Which global addresses serve what. Host memory keeps its own addresses, which lie below the devices'.
#pragma once

#include <cstdint>

namespace ptxemu::address_map {

struct Range {
  std::uint64_t first;
  std::uint64_t end;
  std::uint64_t gap;  // Between neighbours.
};

#ifdef __aarch64__
inline constexpr Range host{0, std::uint64_t{1} << 48, 0};
#else
inline constexpr Range host{0, std::uint64_t{1} << 47, 0};
#endif

// A 32-bit index, scaled by any common element size, cannot reach across a gap of 64 GiB. The odd part keeps
// neighbours from lying a power of two apart.
inline constexpr Range wide{host.end + 0x200'0000'0000, std::uint64_t{1} << 55,
                            (std::uint64_t{64} << 30) + 0x2a0'0000};
inline constexpr Range wide_heap{std::uint64_t{1} << 55, std::uint64_t{1} << 56, 0x11'0000};
inline constexpr Range narrow{0x0400'0000, 0xa000'0000, 0x200'0000};
inline constexpr Range narrow_heap{0xa000'0000, 0xb000'0000, 0x400};
// It is unlike any common number, so that a saved launch can tell the pointers to functions.
inline constexpr std::uint64_t first_function = 0x02a5'c3d0;

// Each device that lives has a part of its own in the wide ranges, which the bits from here on number.
inline constexpr unsigned part_shift = 56;
inline constexpr unsigned parts = 128;
constexpr Range in_part(Range range, std::uint64_t part) {
  return {range.first + (part << part_shift), range.end + (part << part_shift), range.gap};
}

}  // namespace ptxemu::address_map
