// Between the gaps of tensor memory's cells and the bits of the registers that tcgen05.ld and .st move.
#pragma once

#include <cstdint>

#include "engine/state/tensor_memory.hpp"

namespace ptxemu::checkers {

// Anywhere in what the warp moves, or between its runs.
inline bool has_gaps(engine::TensorMemory& memory, const semantics::matrix::TensorMove& move,
                     semantics::matrix::Cell origin) {
  std::uint8_t any = 0;
  for (unsigned column = 0; column < move.second_run + move.columns(); ++column) {
    const std::uint8_t* const gaps = &memory.gaps({origin.row, origin.column + column});
    for (unsigned lane = 0; lane < move.lanes(); ++lane) any |= gaps[lane];
  }
  return any != 0;
}

inline std::uint64_t gap_bits(engine::TensorMemory& memory, const semantics::matrix::TensorMove& move,
                              semantics::matrix::Cell first) {
  const unsigned bytes = 4 / move.cells;
  std::uint64_t bits = 0;
  for (unsigned byte = 0; byte < 4; ++byte) {
    if ((memory.gaps({first.row, first.column + byte / bytes}) >> byte % bytes & 1) != 0)
      bits |= std::uint64_t{0xff} << 8 * byte;
  }
  return bits;
}

inline void set_gaps(engine::TensorMemory& memory, const semantics::matrix::TensorMove& move,
                     semantics::matrix::Cell first, std::uint64_t bits) {
  const unsigned bytes = 4 / move.cells;
  for (unsigned byte = 0; byte < 4; ++byte) {
    if ((bits >> 8 * byte & 0xff) != 0)
      memory.gaps({first.row, first.column + byte / bytes}) |= 1U << byte % bytes;
  }
}

}  // namespace ptxemu::checkers
