#include "semantics/matrix/fragment.hpp"

#include <algorithm>

#include "isa/lengths.hpp"

namespace ptxemu::semantics::matrix {

Shape shape_of(const isa::Operation& operation) {
  return {isa::shape_size(operation, 'm'), isa::shape_size(operation, 'n'), isa::shape_size(operation, 'k')};
}

Cell paired_cell_of(Matrix matrix, bool along_rows, unsigned index, unsigned lane) {
  const unsigned half = quad * (lane / 16), place = lane % quad;
  if (matrix == Matrix::accumulator && !along_rows) {
    return {half + (lane & 1) + (index & 2), (index & 4) + (lane & 2) + (index & 1)};
  }
  Cell cell = along_rows ? Cell{place, index} : Cell{index, place};
  (matrix == Matrix::b ? cell.column : cell.row) += half;
  return cell;
}

void spread_sparse(Plane* whole, const Plane* stored, unsigned depth, unsigned packed, const u32* metadata,
                   unsigned selector, f32 absent) {
  // A nibble of the metadata says which two quarters of a chunk are stored.
  const unsigned chunk_width = packed == 1 ? 2 : packed == 8 ? 8 : 4, kept = chunk_width / 2;
  const unsigned planes = depth / quad, first_holder = selector * depth / chunk_width / 4;
  std::for_each_n(whole, 2 * planes, [&](Plane& plane) { plane.lanes.fill(absent); });
  for (unsigned index = 0; index < planes; ++index) {
    const unsigned band = index / (planes / 2);
    for (unsigned lane = 0; lane < lane_count; ++lane) {
      const unsigned position = depth_of(packed, index % (planes / 2), lane), leader = lane - lane % quad;
      const unsigned chunk = position / kept, within = position % kept;
      const unsigned holder = packed <= 2 ? chunk / 4 : band + 2 * (chunk / 8);
      const unsigned nibble = packed <= 2 ? chunk % 4 + 4 * band : chunk % 8;
      const u32 word = metadata[leader + (first_holder + holder) % quad];
      const unsigned quarter = word >> (4 * nibble + 2 * (2 * within / kept)) & 3;
      const unsigned k = chunk * chunk_width + quarter * chunk_width / 4 + (kept == 4 ? within % 2 : 0);
      whole[band * planes + k / (quad * packed) * packed + k % packed].lanes[leader + k / packed % quad] =
          stored[index].lanes[lane];
    }
  }
}

}  // namespace ptxemu::semantics::matrix
