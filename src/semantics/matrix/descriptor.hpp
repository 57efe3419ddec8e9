// Tiles in shared memory: their swizzles, and the descriptors by which wgmma finds them.
#pragma once

#include <array>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::matrix {

// What a swizzle moves as a whole, and what a quad holds of its line in one register.
inline constexpr unsigned chunk_bytes = 16;

// Permutes the chunks within each `span` bytes, by the number of the 128 bytes that the address lies in. That
// is the address in shared space, not an offset in the tile. A span of 16 changes nothing.
constexpr u32 swizzle(u32 address, u32 span, u32 base_offset = 0) {
  return address ^ ((address / 128 - base_offset) * chunk_bytes & (span - 1));
}

class Descriptor {
 public:
  explicit constexpr Descriptor(u64 bits)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        base_offset_(bits >> 49 & 7),
        span_(std::array<u32, 4>{16, 128, 64, 32}[bits >> 62]) {}

  // The address of the chunk that a line has at `step` along k.
  constexpr u32 chunk_of_line(u32 line, u32 step) const {
    return place(line / 8 * stride_ + line % 8 * span_ + step * (swizzles() ? chunk_bytes : leading_));
  }
  // In a transposed tile, of the chunk that holds the 16-bit elements at `k` of the 8 lines of a band.
  constexpr u32 chunk_across_lines(u32 band, u32 k) const {
    const u32 along = band * chunk_bytes;
    return place(k % 8 * span_ + (swizzles() ? along / span_ * leading_ + along % span_ + k / 8 * stride_
                                             : band * stride_ + k / 8 * leading_));
  }

 private:
  static constexpr u32 field(u64 bits, unsigned first) { return (bits >> first & 0x3fff) * chunk_bytes; }
  constexpr bool swizzles() const { return span_ > chunk_bytes; }
  constexpr u32 place(u32 offset) const { return swizzle(start_ + offset, span_, base_offset_); }

  u32 start_, leading_, stride_, base_offset_, span_;
};

}  // namespace ptxemu::semantics::matrix
