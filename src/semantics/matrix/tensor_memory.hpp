// Tensor memory: 128 lanes by 512 columns of 32-bit cells, and which of them tcgen05.ld and .st move.
#pragma once

#include <cstddef>

#include "semantics/matrix/fragment.hpp"

namespace ptxemu::semantics::matrix {

inline constexpr unsigned tensor_lanes = 128, tensor_columns = 512;
// The lanes that one warp can reach, and the half of them that its smaller shapes take.
inline constexpr unsigned quadrant_lanes = 32, strip_lanes = 16;

// A cell's row is its lane. CUTLASS keeps the ID of a scale in the top two bits of its address, which do not
// count.
constexpr Cell cell_at(u64 address) {
  return {static_cast<unsigned>(address >> 16 & 0x3fff), static_cast<unsigned>(address & 0xffff)};
}

constexpr Cell operator+(Cell one, Cell other) { return {one.row + other.row, one.column + other.column}; }

// The host keeps each strip as the registers of one warp would hold a D of 16 rows, so a product works in
// place. A cell's index is the sum of these two.
constexpr std::size_t index_of_lane(std::size_t lane) {
  return lane / strip_lanes * strip_lanes * tensor_columns + lane / lines_per_register % 2 * 2 * lane_count +
         lane % lines_per_register * quad;
}
constexpr std::size_t index_of_column(std::size_t column) {
  return (column / 8 * 4 + column % 2) * lane_count + column % 8 / 2;
}

// A thread's register has the cell at the sum of their two offsets, and if it packs halves, the next one too.
struct TensorMove {
  enum class Shape : u8 { lanes32, bits64, bits128, bits256, two_runs };

  constexpr Cell of_thread(unsigned lane) const {
    if (shape == Shape::lanes32) return {lane, 0};
    if (shape == Shape::two_runs) return {lane % strip_lanes, lane / strip_lanes * second_run};
    if (shape == Shape::bits64) return {lane / quad + lane % 2 * 8, lane / 2 % 2 * cells};
    return {lane / quad, lane % quad * cells * (shape == Shape::bits256 ? 2 : 1)};
  }
  constexpr Cell of_register(unsigned index) const {
    if (shape == Shape::bits64) return {0, 2 * index * cells};
    if (shape == Shape::bits128) return {index % 2 * 8, index / 2 * 4 * cells};
    if (shape == Shape::bits256) return {index / 2 % 2 * 8, (index / 4 * 8 + index % 2) * cells};
    return {0, index * cells};
  }
  constexpr unsigned lanes() const { return shape == Shape::lanes32 ? quadrant_lanes : strip_lanes; }
  // Of each run.
  constexpr unsigned columns() const {
    return registers * cells * (shape == Shape::lanes32 || shape == Shape::two_runs ? 1 : 2);
  }

  Shape shape = Shape::lanes32;
  unsigned registers = 0;
  unsigned cells = 1;       // For each register. If they are two, only their low halves count.
  unsigned second_run = 0;  // Its first column.
};

}  // namespace ptxemu::semantics::matrix
