// How the matrices of D = A B + C are dealt out to the lanes of a warp.
//
// Four lanes, a quad, share a line: a row of A, C or D, or a column of B. So one register of a warp holds a
// piece of 8 lines. wmma leaves its layout open, and takes that of mma, carried on to its larger shapes.
#pragma once

#include <array>

#include "isa/operation.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::matrix {

inline constexpr unsigned lane_count = 32;
inline constexpr unsigned quad = 4;
inline constexpr unsigned lines_per_register = lane_count / quad;

// A is m by k, and B is k by n.
struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

// From the modifier such as "m16n8k16".
Shape shape_of(const isa::Operation& operation);

// How many elements a register holds.
inline unsigned packing(isa::Type element) { return isa::bits(element) >= 32 ? 1 : 32 / isa::bits(element); }

enum class Matrix : u8 { a, b, accumulator };

struct Cell {
  unsigned row = 0, column = 0;
};

// Where along k a lane's element lies. `index` counts the elements that the lane holds of one line.
constexpr unsigned depth_of(unsigned packed, unsigned index, unsigned lane) {
  return packed * (quad * (index / packed) + lane % quad) + index % packed;
}

// `index` counts a lane's elements from the low bits of its first register.
constexpr Cell cell_of(Matrix matrix, const Shape& shape, unsigned packed, unsigned index, unsigned lane) {
  const unsigned line = lane / quad, bands = shape.m / lines_per_register;
  if (matrix == Matrix::a) {
    const unsigned reg = index / packed;
    return {line + lines_per_register * (reg % bands),
            depth_of(packed, reg / bands * packed + index % packed, lane)};
  }
  if (matrix == Matrix::b) {
    const unsigned per_line = shape.k / quad;
    return {depth_of(packed, index % per_line, lane), line + lines_per_register * (index / per_line)};
  }
  return {line + lines_per_register * (index / 2 % bands),
          lines_per_register * (index / 2 / bands) + 2 * (lane % quad) + index % 2};
}

// mma.m8n8k4 on f16 is four products, each in two quads that lie 16 lanes apart.
constexpr unsigned paired_product_of(unsigned lane) { return lane / quad % 4; }
// `along_rows` says that a lane's elements lie in one row: so for .row, and for an accumulator of f16.
Cell paired_cell_of(Matrix matrix, bool along_rows, unsigned index, unsigned lane);

// One element of each lane, as a number. Every type of A and B but f64 fits exactly.
struct alignas(64) Plane {
  std::array<f32, lane_count> lanes;
};

// What a sparse A leaves out. Unlike a zero, it ignores an infinity in B. No element widens to these bits.
inline constexpr u32 hole = 0xffff'ffff;

// Spreads the stored half of 16 rows over their whole depth. In both, the planes of rows 0 to 7 come first.
void spread_sparse(Plane* whole, const Plane* stored, unsigned depth, unsigned packed, const u32* metadata,
                   unsigned selector, f32 absent);

}  // namespace ptxemu::semantics::matrix
