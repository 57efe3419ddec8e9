// The accesses to each byte of an area that a later one could still race with.
//
// A cell stands for 64 bytes, and one stamp in it for all the threads that cover it side by side. Only where
// accesses are less regular is it split, into chunks, then words and then bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <utility>

#include "checkers/race/crowd.hpp"
#include "engine/watch/footprint.hpp"
#include "memory/pages.hpp"

namespace ptxemu::checkers {

// The head of a list of stamps, or a later link of it.
struct Cell {
  Stamp stamp;
  Cell* next = nullptr;  // Or the first of its parts.
};

class Shadow final : public engine::Area::History {
 public:
  static constexpr std::array<std::uint64_t, 4> cell_bytes{64, 16, 4, 1};

  explicit Shadow(std::uint64_t bytes) : cells_((bytes / cell_bytes[0] + 1) * sizeof(Cell)) {}

  // Calls `visit(cell, its offset, its bytes)` for cells that make up the range.
  template <class Visit>
  void for_each_cell(std::uint64_t first, std::uint64_t count, Visit visit) {
    Cell* const cells = reinterpret_cast<Cell*>(cells_.data());
    if (Cell& cell = cells[first / 64]; count == 4 && first % 4 == 0 && cell.stamp.is_split) {
      if (Cell& chunk = cell.next[first / 16 % 4]; chunk.stamp.is_split) {
        if (Cell& word = chunk.next[first / 4 % 4]; !word.stamp.is_split) return visit(word, first, 4);
      }
    }
    descend<0>(cells, 0, first, first + count, visit);
  }

  void append(Cell& last, const Stamp& stamp) {
    Cell* const link = spare_ != nullptr ? std::exchange(spare_, spare_->next) : allocate(1);
    *link = {stamp, last.next};
    last.next = link;
  }
  void remove_next(Cell& cell) {
    Cell* const link = std::exchange(cell.next, cell.next->next);
    link->next = std::exchange(spare_, link);
  }

  Crowd& crowd_of(const Stamp& stamp) { return crowds_[stamp.op]; }
  // Gives the stamp that stands for it.
  Stamp add_crowd(Manner manner, Crowd crowd = {});
  void remove_crowd(const Stamp& stamp);

 private:
  template <std::size_t Level, class Visit>
  void descend(Cell* cells, std::uint64_t base, std::uint64_t first, std::uint64_t end, Visit& visit) {
    constexpr std::uint64_t size = cell_bytes[Level];
    for (std::uint64_t start = first / size * size; start < end; start += size) {
      Cell& cell = cells[(start - base) / size];
      if constexpr (size > 1) {
        if (start < first || start + size > end || cell.stamp.is_split) {
          if (!cell.stamp.is_split) split(cell, Level);
          descend<Level + 1>(cell.next, start, std::max(first, start), std::min(end, start + size), visit);
          continue;
        }
      }
      visit(cell, start, size);
    }
  }

  Cell* allocate(std::size_t count);
  [[gnu::noinline]] void split(Cell& cell, std::size_t level);

  memory::Pages cells_;
  std::pmr::monotonic_buffer_resource parts_;
  Cell* spare_ = nullptr;
  std::deque<Crowd> crowds_;
  std::vector<std::uint32_t> vacant_crowds_;
};

}  // namespace ptxemu::checkers
