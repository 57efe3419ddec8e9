// Tiles in shared memory: their swizzles and packings, and the descriptors by which wgmma and tcgen05 find
// them.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::matrix {

// What a swizzle moves as a whole, and what a quad holds of its line in one register.
inline constexpr unsigned chunk_bytes = 16;
using Chunk = std::array<std::byte, chunk_bytes>;

// Permutes the atoms within each `span` bytes, by the number of the 128 bytes that the address lies in. That
// is the address in shared space, not an offset in the tile. A span of 16 changes nothing.
constexpr u32 swizzle(u32 address, u32 span, u32 atom = chunk_bytes, u32 base_offset = 0) {
  return address ^ ((address / 128 - base_offset) * atom & (span - 1));
}

// A padded chunk begins with 16 elements of 4 or 6 bits. This gives each a byte, and puts it `shift` bits up.
inline Chunk unpack_chunk(const std::byte* packed, unsigned bits, unsigned shift = 0) {
  Chunk bytes;
  for (std::size_t half = 0; half < 2; ++half) {
    u64 word = 0;
    std::memcpy(&word, packed + half * bits, sizeof word);
    for (unsigned index = 0; index < 8; ++index)
      bytes[8 * half + index] = static_cast<std::byte>((word >> index * bits & low_mask(bits)) << shift);
  }
  return bytes;
}

// The reverse, from the low bits of each byte.
inline Chunk pack_chunk(const std::byte* bytes, unsigned bits) {
  Chunk packed{};
  for (std::size_t half = 0; half < 2; ++half) {
    u64 word = 0;
    for (unsigned index = 0; index < 8; ++index)
      word |= (std::to_integer<u64>(bytes[8 * half + index]) & low_mask(bits)) << index * bits;
    std::memcpy(&packed[half * bits], &word, sizeof word);
  }
  return packed;
}

// A product takes an e2m1 that has a byte to itself from the middle of it.
constexpr unsigned place_in_byte(unsigned bits) { return bits == 4 ? 2 : 0; }

class Descriptor {
 public:
  // Of wgmma.
  explicit constexpr Descriptor(u64 bits)
      : start_(field(bits, 0)),
        leading_(field(bits, 16)),
        stride_(field(bits, 32)),
        base_offset_(bits >> 49 & 7),
        span_(std::array<u32, 4>{16, 128, 64, 32}[bits >> 62]) {}

  static constexpr Descriptor of_tcgen05(u64 bits) {
    Descriptor descriptor(bits);
    descriptor.goes_on_at_leading_ = (bits >> 52 & 1) != 0;
    if (bits >> 61 == 1) {
      descriptor.span_ = 128;
      descriptor.atom_ = 32;
    }
    return descriptor;
  }
  // Why tcgen05 cannot take it; empty if it can.
  static constexpr std::string_view defect_for_tcgen05(u64 bits) {
    if ((bits >> 46 & 7) != 1) return "its bits 46 to 48 must hold 1, unlike those of wgmma's";
    if (bits >> 61 != 1 && (bits >> 61 & 1) != 0)
      return "its swizzle, in bits 61 to 63, must be 0, 1, 2, 4 or 6";
    if ((bits >> 52 & 1) != 0 && bits >> 61 != 2) return "a leading address needs the swizzle of 128 bytes";
    return {};
  }

  constexpr bool has_wide_atoms() const { return atom_ > chunk_bytes; }

  // The address of the chunk that a line has at `step` along k.
  constexpr u32 chunk_of_line(u32 line, u32 step) const {
    u32 origin = start_ + step * (swizzles() ? chunk_bytes : leading_);
    if (goes_on_at_leading_ && (origin ^ start_) >= span_) origin = leading_ + (origin & (span_ - 1));
    return place(origin + line / 8 * stride_ + line % 8 * span_);
  }
  // How much further on each such chunk lies 8 lines later; 0 if the swizzle does not repeat there.
  constexpr u32 band_bytes() const { return stride_ % (8 * span_) == 0 ? stride_ : 0; }
  // In a transposed tile, a chunk holds the elements at `k` of neighbouring lines. This is the one of that
  // number.
  constexpr u32 chunk_across_lines(u32 number, u32 k) const {
    const u32 along = number * chunk_bytes, rows = has_wide_atoms() ? 4 : 8;
    return place(start_ + k % rows * span_ +
                 (swizzles() ? along / span_ * leading_ + along % span_ + k / rows * stride_
                             : number * stride_ + k / rows * leading_));
  }

 private:
  static constexpr u32 field(u64 bits, unsigned first) { return (bits >> first & 0x3fff) * chunk_bytes; }
  constexpr bool swizzles() const { return span_ > chunk_bytes; }
  constexpr u32 place(u32 address) const { return swizzle(address, span_, atom_, base_offset_); }

  u32 start_, leading_, stride_, base_offset_, span_, atom_ = chunk_bytes;
  bool goes_on_at_leading_ = false;  // That is an address then, for what would pass the end of the span.
};

}  // namespace ptxemu::semantics::matrix
