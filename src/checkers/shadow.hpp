// The accesses to each byte of an area that a later one could still race with.
//
// A cell stands for 64 bytes, and one stamp in it for all the threads that cover it side by side. Only where
// accesses are less regular is it split, into words and then into bytes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory_resource>
#include <utility>

#include "memory/pages.hpp"

namespace ptxemu::checkers {

enum class Scope : std::uint8_t { plain, cta, cluster, device };

// All that decides whether two accesses with nothing between them race.
struct Manner {
  std::uint8_t bits = 0;

  static constexpr Manner of(bool writes, Scope scope = Scope::plain, bool is_volatile_shared = false) {
    return {static_cast<std::uint8_t>((writes ? 1 : 0) | static_cast<int>(scope) << 1 |
                                      (is_volatile_shared ? 8 : 0))};
  }
  constexpr bool writes() const { return (bits & 1) != 0; }
  constexpr Scope scope() const { return static_cast<Scope>(bits >> 1 & 3); }
  constexpr bool is_volatile_shared() const { return (bits & 8) != 0; }
  bool operator==(const Manner&) const = default;
};

struct Stamp {
  static constexpr std::uint8_t whole_cell = 7;

  // How many threads after the first comes the one that has the byte so far into the cell, and its access.
  std::uint32_t threads_before(std::uint64_t offset) const {
    return width != whole_cell ? offset >> width : 0;
  }
  Stamp at(std::uint64_t offset) const { return of(thread + threads_before(offset)); }
  Stamp of(std::uint32_t other_thread) const {
    Stamp other = *this;
    other.thread = other_thread;
    return other;
  }

  std::uint32_t cta = 0;   // Counted by cluster, and then by rank.
  std::uint32_t time = 0;  // On that CTA's clock, which starts at 1. 0 means no access.
  std::uint32_t op = 0;
  std::uint16_t thread = 0;  // Of the cell's first byte. The others are of the same warp.
  std::uint16_t queue = 0;   // Not 0 for an asynchronous access.
  Manner manner;
  std::uint8_t width = whole_cell;  // The logarithm of the bytes that each thread has.
  bool is_split = false;            // Of a cell that has parts, and no stamp.
};

// The head of a list of stamps, or a later link of it.
struct Cell {
  Stamp stamp;
  Cell* next = nullptr;  // Or the first of its parts.
};

class Shadow {
 public:
  static constexpr std::array<std::uint64_t, 3> cell_bytes{64, 4, 1};

  explicit Shadow(std::uint64_t bytes) : cells_((bytes / cell_bytes[0] + 1) * sizeof(Cell)) {}

  // Calls `visit(cell, its offset, its bytes)` for cells that make up the range.
  template <class Visit>
  void for_each_cell(std::uint64_t first, std::uint64_t count, Visit visit) {
    Cell* const cells = reinterpret_cast<Cell*>(cells_.data());
    if (Cell& cell = cells[first / 64]; count == 4 && first % 4 == 0 && cell.stamp.is_split) {
      if (Cell& word = cell.next[first / 4 % 16]; !word.stamp.is_split) return visit(word, first, 4);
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
};

}  // namespace ptxemu::checkers
