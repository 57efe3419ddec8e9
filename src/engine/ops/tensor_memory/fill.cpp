// tcgen05.cp and .shift.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/tensor_memory/tile.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Cell;
using semantics::matrix::quadrant_lanes;

constexpr unsigned cells_in_a_chunk = 4, shifted_columns = 8;

struct FillShape {
  std::string_view name;
  unsigned lines;  // That each quadrant gets.
  unsigned chunks;
  std::array<unsigned, 4> first_lines;  // Of the tile, for each quadrant.
};

// clang-format off
constexpr auto fill_shapes = std::to_array<FillShape>({
    {"128x256b",      32, 2, {0, 32, 64, 96}},
    {"128x128b",      32, 1, {0, 32, 64, 96}},
    {"4x256b",         1, 2, {0, 1, 2, 3}},
    {"warpx2::02_13", 32, 1, {0, 32, 0, 32}},
    {"warpx2::01_23", 32, 1, {0, 0, 32, 32}},
    {"warpx4",        32, 1, {0, 0, 0, 0}},
});
// clang-format on

// The op's constant is the size of an element.
void copy_tile(const TensorIssue& issue, Cta& owner) {
  const auto& shape = issue.op.kept<FillShape>();
  SharedTile tile(issue, owner, issue.source(1), issue.op.constant, "the source");
  for (unsigned quadrant = 0; quadrant < shape.first_lines.size(); ++quadrant) {
    const Cell first = semantics::matrix::cell_at(issue.source(0)) + Cell{quadrant * quadrant_lanes, 0};
    issue.reach(owner, first, shape.lines, shape.chunks * cells_in_a_chunk, Intent::write);
    for (unsigned line = 0; line < shape.lines; ++line) {
      for (unsigned step = 0; step < shape.chunks; ++step) {
        semantics::matrix::Chunk bytes;
        const std::uint32_t gaps =
            tile.read(tile.descriptor.chunk_of_line(shape.first_lines[quadrant] + line, step), bytes.data());
        for (unsigned index = 0; index < cells_in_a_chunk; ++index) {
          const Cell cell = first + Cell{line, step * cells_in_a_chunk + index};
          std::memcpy(&owner.tensor[cell], &bytes[sizeof(std::uint32_t) * index], sizeof(std::uint32_t));
          owner.tensor.gaps(cell) = gaps >> 4 * index & TensorMemory::whole_cell;
        }
      }
    }
  }
  tile.tell();
}

void shift_quadrant(const TensorIssue& issue, Cta& owner) {
  const Cell first = semantics::matrix::cell_at(issue.source(0));
  if (first.row % quadrant_lanes != 0) {
    fail(issue.cta, issue.op, issue.thread, Finding::Kind::misaligned, "misaligned shift of tensor memory",
         {fmt::format("its first lane is {}, which is no multiple of {}", first.row, quadrant_lanes)});
  }
  shift_down(issue, owner, first);
}

template <void (*Fill)(const TensorIssue&, Cta&)>
const Op* fill_tensor_memory(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    const TensorIssue issue = issue_to_tensor_core(cta, *op, thread);
    issue.for_each_cta([&](Cta& owner, unsigned /*number*/) { Fill(issue, owner); });
  });
  return op + 1;
}

}  // namespace

void shift_down(const TensorIssue& issue, Cta& owner, Cell first) {
  issue.reach(owner, first, quadrant_lanes, shifted_columns, Intent::write);
  for (unsigned lane = 0; lane + 1 < quadrant_lanes; ++lane) {
    for (unsigned column = 0; column < shifted_columns; ++column) {
      const Cell to = first + Cell{lane, column}, from = to + Cell{1, 0};
      owner.tensor[to] = owner.tensor[from];
      owner.tensor.gaps(to) = owner.tensor.gaps(from);
    }
  }
}

Handler* bind_tensor_fill(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  if (operation.has("shift")) return fill_tensor_memory<shift_quadrant>;
  binding.touches_memory(op);
  op.keep(
      *std::ranges::find_if(fill_shapes, [&](const FillShape& shape) { return operation.has(shape.name); }));
  op.constant = padded_bits(operation);
  return fill_tensor_memory<copy_tile>;
}

}  // namespace ptxemu::engine
