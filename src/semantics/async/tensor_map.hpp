// The 128 bytes of a tensor map, and the box of a tensor that a copy takes by it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

#include "isa/type.hpp"
#include "semantics/matrix/descriptor.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

inline constexpr std::size_t most_dimensions = 5;
using Position = std::array<s64, most_dimensions>;

// Kernels copy one, or fill zeros in field by field, so these bytes are all there is to it. The small fields
// have the values of tensormap.replace. Saved launches hold them too, so the layout must not change.
struct TensorMap {
  static constexpr std::size_t alignment = 64;
  static constexpr u8 swizzle_of_128 = 3, swizzle_of_96 = 4;

  // 0 to 7 are u8, u16, u32, s32, u64, s64, f16 and f32.
  enum class Element : u8 { f32_ftz = 8, float64, bf16, tf32, tf32_ftz, b4, padded_b4, padded_b6 };
  // In the others, `box` holds the channels of a pixel, the pixels of a copy, and then the margins of W, H
  // and D.
  enum class Mode : u8 { tile, im2col, wide, wide128 };
  // What to add to the first and to the last coordinate of the tensor, for those of the pixels.
  struct Margins {
    s16 lower = 0, upper = 0;
  };

  // A run of elements along dimension 0.
  struct Row {
    u64 address = 0;  // Of the first that lies in the tensor.
    u32 before = 0;   // The bytes that lie outside, before those.
    u32 inside = 0;
  };

  // Why no GPU would take it, and what in it ptxemu cannot copy by. Each is empty if there is nothing.
  std::string defect() const;
  std::string unimplemented() const;

  // False if there is no such field.
  bool replace(std::string_view field, std::size_t dimension, u64 value);

  // The rest is for a map without either.
  isa::Type type() const;
  std::size_t rank() const { return last_dimension + std::size_t{1}; }
  // Of what dimension 0 counts in the tensor. In an interleaved one, that is a slice of channels.
  unsigned unit_bits() const;
  // Whether each 16 of those take a chunk of shared memory.
  bool is_padded() const { return element > Element::b4; }
  // In the tensor, and in shared memory.
  u32 packed_row_bytes() const { return (interleave != 0 ? 1 : box[0]) * unit_bits() / 8; }
  u32 row_bytes() const { return is_padded() ? box[0] : packed_row_bytes(); }
  u32 swizzle_span() const { return swizzle == swizzle_of_96 ? 32 : 16U << swizzle; }
  // What the swizzle keeps together, and where it puts the byte of that shared address.
  u32 swizzled_bytes() const { return swizzle == 0 ? row_bytes() : swizzle_atomicity == 2 ? 8 : 16; }
  u32 swizzled(u32 place) const {
    const u32 atom = std::array<u32, 4>{16, 32, 32, 64}[swizzle_atomicity];
    return matrix::swizzle(place, swizzle_span(), atom) ^ (swizzle_atomicity == 2 ? place / 128 % 2 * 8 : 0);
  }
  Margins margins(std::size_t dimension) const { return std::bit_cast<Margins>(box[1 + dimension]); }
  bool flushes() const { return element == Element::f32_ftz || element == Element::tf32_ftz; }
  bool rounds() const { return element == Element::tf32 || element == Element::tf32_ftz; }
  Row row(const Position& first) const;

  u64 address = 0;
  u8 last_dimension = 0;
  Element element{};
  u8 scratch = 0;  // CUTLASS and Triton clear a bit of it, to work around a fault of some drivers.
  u8 interleave = 0;
  u8 swizzle = 0;
  u8 swizzle_atomicity = 0;
  u8 fills_with_nan = 0;
  Mode mode = Mode::tile;
  std::array<u64, most_dimensions> extents{};
  std::array<u64, most_dimensions> strides{};  // In bytes, from that of dimension 1 on.
  std::array<u32, most_dimensions> box{};
  std::array<u16, most_dimensions + 1> steps{};
};

static_assert(sizeof(TensorMap) == 128 && std::has_unique_object_representations_v<TensorMap>);

// The rows of one copy, in the order in which they lie in shared memory.
class BoxRows {
 public:
  // `given` are the instruction's coordinates, and `offsets` its im2colInfo.
  BoxRows(const TensorMap& map, bool gathers, const Position& given, const std::array<u16, 3>& offsets);

  u64 count() const { return count_; }
  TensorMap::Row next();

 private:
  void set_pixel_bounds(const std::array<u16, 3>& offsets);

  const TensorMap& map_;
  bool gathers_;
  Position at_;
  // Each coordinate goes up by its step, and from its end back to its start, which moves the next one on.
  Position starts_{}, ends_{};
  std::size_t first_dimension_ = 1;
  u64 count_ = 1;
};

// Repeated, it is a NaN of every type.
inline constexpr u16 outside_nan = 0x7ff7;

// What a load makes of an f32, by a map of tf32: it rounds to nearest even.
constexpr u32 round_to_tf32(u32 bits) {
  const bool is_finite = (bits & 0x7f80'0000) != 0x7f80'0000;
  return is_finite ? (bits + 0xfff + (bits >> 13 & 1)) & ~u32{0x1fff} : bits;
}

}  // namespace ptxemu::semantics
