// semantics::matrix::dot for whole tiles, as vector code. An element whose terms are extreme or not finite is
// left to that function itself.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/lanes/matrix_loops.hpp"
#include "semantics/matrix/summation.hpp"

namespace ptxemu::engine {

class TensorCore {
 public:
  static constexpr std::size_t greatest_depth = 128;

  // `packed` is how many elements a register holds, which says where each k lies in the planes. If `plain`,
  // every element is left to dot().
  TensorCore(const semantics::matrix::Summation& summation, unsigned packed, InstructionSet set, bool plain);

  // How many planes Factors::arranged needs.
  std::size_t room_for_a(unsigned bands) const {
    return std::size_t{3} * ((bands + 1) / 2) * summation_.depth;
  }
  std::size_t room_for_b(unsigned bands) const { return std::size_t{bands} * summation_.depth / 2; }

  bool arranges_scales() const { return summation_.group == 1; }
  // Once for each change of the planes or the scales.
  void arrange_a(const Factors& a) const { arrange_a_(*this, a); }
  void arrange_b(const Factors& b) const { arrange_b_(*this, b); }

  // C and D are in f32, in the order of mma's registers. Each of D may be the C of the same index.
  void multiply(const Factors& a, const Factors& b, const View* c, const Target* d,
                std::uint32_t warp) const {
    multiply_(*this, a, b, c, d, warp);
  }

 private:
  template <bool InGroups>
  struct ArrangeA;
  template <bool InGroups>
  struct ArrangeB;
  template <bool InHalves, bool InGroups>
  struct Multiply;

  float by_definition(const Factors& a, const Factors& b, unsigned row, unsigned column, float c) const;

  semantics::matrix::Summation summation_;
  bool is_plain_;
  // For each lane of a quad in each plane: its k, and its place in the order of summing.
  std::array<std::uint8_t, greatest_depth> depths_{}, places_{};
  void (*arrange_a_)(const TensorCore&, const Factors&);
  void (*arrange_b_)(const TensorCore&, const Factors&);
  void (*multiply_)(const TensorCore&, const Factors&, const Factors&, const View*, const Target*,
                    std::uint32_t);
};

}  // namespace ptxemu::engine
