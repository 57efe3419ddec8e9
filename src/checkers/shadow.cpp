#include "checkers/shadow.hpp"

#include <memory>

namespace ptxemu::checkers {

Cell* Shadow::allocate(std::size_t count) {
  auto* const cells = static_cast<Cell*>(parts_.allocate(count * sizeof(Cell), alignof(Cell)));
  std::uninitialized_default_construct_n(cells, count);
  return cells;
}

void Shadow::split(Cell& cell, std::size_t level) {
  const std::uint64_t part_bytes = cell_bytes[level + 1], count = cell_bytes[level] / part_bytes;
  Cell* const parts = allocate(count);
  for (std::uint64_t part = 0; part < count; ++part) {
    parts[part].stamp = cell.stamp.at(part * part_bytes);
    for (const Cell* link = cell.next; link != nullptr; link = link->next)
      append(parts[part], link->stamp.at(part * part_bytes));
  }
  while (cell.next != nullptr) remove_next(cell);
  cell = {{.is_split = true}, parts};
}

}  // namespace ptxemu::checkers
