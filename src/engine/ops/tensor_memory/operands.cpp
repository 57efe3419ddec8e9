#include "engine/ops/tensor_memory/operands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/ops/tensor_memory/tile.hpp"
#include "semantics/float_format.hpp"
#include "semantics/matrix/scales.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::chunk_bytes;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;
using semantics::matrix::quadrant_lanes;
using semantics::matrix::strip_lanes;

template <unsigned Size>
void fetch_transposed(RawLines& lines, SharedTile& tile, unsigned first, unsigned count, unsigned place) {
  constexpr unsigned across = chunk_bytes / Size;
  for (unsigned number = first / across; number * across < first + count; ++number) {
    const unsigned from = std::max(first, number * across),
                   to = std::min(first + count, (number + 1) * across);
    for (unsigned step = 0; step < lines.steps; ++step) {
      std::array<semantics::matrix::Chunk, across> square, turned;
      std::uint32_t gaps = 0;
      for (unsigned k = 0; k < across; ++k)
        gaps |= tile.read(tile.descriptor.chunk_across_lines(number, step * across + k), square[k].data());
      for (std::size_t line = 0; line < across; ++line) {
        for (std::size_t k = 0; k < across; ++k)
          std::memcpy(&turned[line][k * Size], &square[k][line * Size], Size);
      }
      for (unsigned line = from; line < to; ++line) {
        std::memcpy(lines.at(place + line - first, step), turned[line % across].data(), chunk_bytes);
        if ((gaps >> line % across * Size & semantics::low_mask(Size)) != 0)
          lines.gaps.set(place + line - first);
      }
    }
  }
}

}  // namespace

void TensorOperands::fetch_tile(RawLines& lines, const Cta& owner, std::uint64_t descriptor,
                                const Product::Operand& operand, unsigned first, unsigned count,
                                unsigned place) const {
  const unsigned room = product_.room_bits();
  const auto format = semantics::format_of(operand.type);
  const char* const name = &operand == &product_.a ? "A" : "B";
  SharedTile tile(issue_, owner, descriptor, room == 8 && format ? format->magnitude_bits() + 1 : 8, name);
  if (operand.is_transposed && tile.descriptor.has_wide_atoms() != (room == 32)) {
    issue_.refuse(fmt::format("invalid descriptor of {}", name),
                  "a transposed tile has the swizzle with atoms of 32 bytes just if it is of tf32");
  }
  if (operand.is_transposed) {
    (room == 32   ? fetch_transposed<4>
     : room == 16 ? fetch_transposed<2>
                  : fetch_transposed<1>)(lines, tile, first, count, place);
    return tile.tell();
  }
  const std::uint32_t band_bytes = tile.descriptor.band_bytes();
  for (unsigned step = 0; step < stored_steps(lines); ++step) {
    SharedTile::Band addresses{};
    for (unsigned line = 0; line < count; line += lines_per_register) {
      for (std::uint32_t& address : addresses) address += band_bytes;
      for (unsigned index = 0; (line == 0 || band_bytes == 0) && index < addresses.size(); ++index)
        addresses[index] = tile.descriptor.chunk_of_line(first + line + index, 2 * pass_ + step);
      for_each_bit(tile.read(addresses, lines.at(place + line, step)),
                   [&](std::uint32_t index) { lines.gaps.set(place + line + index); });
    }
  }
  for (unsigned step = stored_steps(lines); step < lines.steps; ++step) {
    for (unsigned line = 0; line < count; ++line) std::memset(lines.at(place + line, step), 0, chunk_bytes);
  }
  tile.tell();
}

void TensorOperands::fetch_rows(RawLines& lines, Cta& owner, Cell first, unsigned place) const {
  first.column += pass_ * lines.steps * quad;
  const unsigned columns = stored_steps(lines) * quad;
  issue_.reach(owner, first, strip_lanes, columns, Intent::read);
  for (unsigned row = 0; row < strip_lanes; ++row) {
    std::uint8_t gaps = 0;
    for (unsigned column = 0; column < lines.steps * quad; ++column) {
      const Cell cell = first + Cell{row, column};
      const std::uint32_t word = column < columns ? owner.tensor[cell] : 0;
      gaps |= column < columns ? owner.tensor.gaps(cell) : 0;
      std::memcpy(lines.at(place + row, column / quad) + column % quad * sizeof word, &word, sizeof word);
    }
    lines.gaps[place + row] = gaps != 0;
  }
}

// With elements of 16 bits or more, a cell has a half for each of two rows that are 8 apart.
std::array<std::uint32_t, warp_size> TensorOperands::fetch_metadata(LineGaps& gaps, Cta& owner,
                                                                    Cell first) const {
  const bool has_halves = product_.room_bits() >= 16;
  const unsigned columns = has_halves ? 1 : 2;
  first.column += product_.selector;
  issue_.reach(owner, first, strip_lanes, columns, Intent::read);
  std::array<std::uint32_t, warp_size> words{};
  for (unsigned lane = 0; lane < strip_lanes; ++lane) {
    const unsigned line = lane % lines_per_register;
    for (unsigned column = 0; column < columns; ++column) {
      const Cell cell = first + Cell{lane, column};
      words[line * quad + lane / lines_per_register + 2 * column] = owner.tensor[cell];
      if ((owner.tensor.gaps(cell) & 3) != 0) gaps.set(has_halves ? line : lane);
      if ((owner.tensor.gaps(cell) >> 2) != 0) gaps.set(has_halves ? line + lines_per_register : lane);
    }
  }
  return words;
}

// Line i has lane i % 32 of column i / 32. Scales that pass that cell go on after those of all lines.
bool TensorOperands::fetch_scales(Plane* planes, LineGaps& gaps, Cta& owner, Cell origin,
                                  const Product::Operand& operand, unsigned first, unsigned count) const {
  const unsigned quarter = 64 / product_.room_bits(),
                 stored = product_.shape.k / (product_.is_sparse ? 2 : 1);
  const unsigned next_cell = first + count > semantics::matrix::tensor_lanes ? 8 : 4;
  const semantics::matrix::ScaleValues& values = semantics::matrix::scale_values(product_.scale);
  std::uint32_t changes = 0;
  for (unsigned index = 0, reached = UINT32_MAX; index < quad; ++index) {
    const unsigned byte =
        operand.scale_byte + std::min((pass_ * quad + index) * quarter, stored - 1) / product_.scale_block;
    const Cell start = origin + Cell{0, byte / 4 * next_cell};
    if (std::exchange(reached, byte / 4) != byte / 4) {
      issue_.reach(owner, start + Cell{0, first / quadrant_lanes}, quadrant_lanes,
                   (first + count - 1) / quadrant_lanes - first / quadrant_lanes + 1, Intent::read);
    }
    for (unsigned line = 0; line < count; ++line) {
      const Cell cell = start + Cell{(first + line) % quadrant_lanes, (first + line) / quadrant_lanes};
      float& scale = planes[line / lines_per_register].lanes[line % lines_per_register * quad + index];
      const float value = values[owner.tensor[cell] >> 8 * (byte % 4) & 0xff];
      changes |= semantics::to_bits(std::exchange(scale, value)) ^ semantics::to_bits(value);
      if ((owner.tensor.gaps(cell) >> byte % 4 & 1) != 0) gaps.set(line);
    }
  }
  return changes != 0;
}

}  // namespace ptxemu::engine
