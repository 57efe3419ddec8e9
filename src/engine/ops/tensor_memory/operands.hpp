// The operands of one tcgen05.mma, and their way from shared and tensor memory into planes.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "engine/lanes/matrix_loops.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "semantics/matrix/tensor_product.hpp"

namespace ptxemu::engine {

// The rows of A or the columns of B that owe something to unwritten bytes.
using LineGaps = std::bitset<256>;

// Lines as registers would hold them: for each band of 8, a plane for each chunk along k.
struct RawLines {
  std::byte* at(unsigned line, unsigned step) const {
    using semantics::matrix::lines_per_register;
    return reinterpret_cast<std::byte*>(planes + std::size_t{line} / lines_per_register * steps + step) +
           std::size_t{line} % lines_per_register * sizeof(Plane) / lines_per_register;
  }

  Plane* planes = nullptr;
  unsigned steps = 0;
  LineGaps gaps;
};

// One pass takes 32 bytes of each row of A. A K of 96 needs a second, half of which is zeros.
class TensorOperands {
 public:
  using Cell = semantics::matrix::Cell;
  using Product = semantics::matrix::TensorProduct;

  TensorOperands(const TensorIssue& issue, const Product& product, unsigned pass)
      : issue_(issue), product_(product), pass_(pass) {}

  // `count` lines of a tile from `first` on, which become those from `place` on. That and
  // `count` are multiples of 8.
  void fetch_tile(RawLines& lines, const Cta& owner, std::uint64_t descriptor,
                  const Product::Operand& operand, unsigned first, unsigned count, unsigned place) const;
  // These two are for the strip of A whose rows lie from that cell on. The second gives what mma.sp would
  // take.
  void fetch_rows(RawLines& lines, Cta& owner, Cell first, unsigned place) const;
  std::array<std::uint32_t, warp_size> fetch_metadata(LineGaps& gaps, Cta& owner, Cell first) const;
  // A plane for each band of `count` lines from `first` on, whose scales lie in the quadrant of `origin`.
  // True if that has changed the planes.
  bool fetch_scales(Plane* planes, LineGaps& gaps, Cta& owner, Cell origin, const Product::Operand& operand,
                    unsigned first, unsigned count) const;

 private:
  // How many chunks of each line there are in memory.
  unsigned stored_steps(const RawLines& lines) const { return pass_ == 0 ? lines.steps : 1; }

  const TensorIssue& issue_;
  const Product& product_;
  unsigned pass_;
};

}  // namespace ptxemu::engine
