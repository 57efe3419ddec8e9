// A CTA's tensor memory. It has all the columns to itself, as if no other CTA shared its multiprocessor.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/lanes/mask.hpp"
#include "memory/pages.hpp"
#include "semantics/matrix/tensor_memory.hpp"

namespace ptxemu::engine {

struct Op;

struct TensorAllocations {
  struct Allocation {
    std::uint32_t first = 0, columns = 0;
    const Op* op = nullptr;
    std::uint32_t thread = 0;
  };

  std::vector<Allocation> allocations;
  std::vector<Allocation> freed;                                   // With the op that freed each.
  std::uint32_t most_columns = semantics::matrix::tensor_columns;  // Of the next one. 0 without a permit.
  // How often it has allocated or freed as one of a pair, and for which of those each warp awaits the other.
  std::uint32_t meetings = 0;
  std::array<std::uint32_t, max_warps> awaited{};
};

// It has no bytes until the first allocation.
struct TensorMemory {
  using Cell = semantics::matrix::Cell;

  std::uint32_t* words() const { return reinterpret_cast<std::uint32_t*>(pages.data()); }
  std::uint32_t& operator[](Cell cell) const {
    return words()[semantics::matrix::index_of_lane(cell.row) +
                   semantics::matrix::index_of_column(cell.column)];
  }
  // A bit for each byte of the cell that nothing has written, or that comes from such bytes. Those of the
  // next lanes follow. It is kept only for observers.
  std::uint8_t& gaps(Cell cell) { return all_gaps[cell.column * semantics::matrix::tensor_lanes + cell.row]; }

  static constexpr std::uint8_t whole_cell = 0xf;

  memory::Pages pages;
  std::vector<std::uint8_t> all_gaps;
};

}  // namespace ptxemu::engine
