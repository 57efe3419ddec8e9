// How a tensor core makes one element of D = A B + C, in every floating-point type but f64.
//
// It takes a block of products, and the sum so far, which is C at first. A product is exact and is not
// normalised: its exponent is the sum of its factors'. Each term is cut towards zero at a fixed distance
// below the largest exponent. Then they are added exactly, and the total is cut to f32, or rounded to f16.
#pragma once

#include <array>
#include <span>

#include "isa/type.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::matrix {

// What decides the sums of an instruction, apart from the GPU.
struct ProductForm {
  enum class Family : u8 { mma, wmma, asynchronous };  // The last is wgmma or tcgen05.mma.

  Family family = Family::mma;
  isa::Type d{}, a{}, b{}, c{};
  unsigned depth = 0;  // k. Of a sparse A, this counts the holes.
  bool is_sparse = false;
  isa::Type scale = isa::Type::none;  // With .block_scale: ue8m0 or ue4m3.
};

struct Summation {
  unsigned depth = 0;
  bool is_sparse = false;
  unsigned block = 0;   // How much of the depth is summed at once.
  unsigned group = 1;   // So many neighbours are first added exactly. Their exponent is that of their scales.
  int kept_bits = 0;    // Below the largest exponent.
  int result_bits = 0;  // Of the fraction of an f32.
  bool in_halves = false;
  // The exponent that a subnormal has in each place, and the least that a block is aligned to.
  int least_a = 0, least_b = 0, least_scale = 0, least_sum = 0, least_alignment = 0;
  // If not 0, two blocks take runs of this length in turns. They start from zero, and C is added to their sum
  // with rounding to nearest.
  unsigned run = 0;

  // The k of the term that is summed in that place.
  unsigned k_at(unsigned place) const {
    return run == 0 ? place : (place % block / run * 2 + place / block) * run + place % run;
  }
};

// `sm` is the compute capability of a GPU that has the instruction.
Summation summation_of(int sm, const ProductForm& form);

// A row of A, or a column of B.
struct Line {
  std::span<const f32> elements;          // In the order of k. Those of A may be holes.
  std::array<f32, 4> scales{1, 1, 1, 1};  // For each quarter of them.
};

// If the sums are in halves, `c` and the result are values of f16.
f32 dot(const Summation& summation, const Line& a, const Line& b, f32 c);

}  // namespace ptxemu::semantics::matrix
