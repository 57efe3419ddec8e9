// The unit with which a GPU computes its approximate functions of f32. It reduces the argument to a fraction,
// picks a row of a table by the top bits, and sums a quadratic in the rest, in integers. It flushes
// subnormals.
//
// Each function gets its row from `look_up(index)`, so that a loop over lanes can fetch all rows at once.
#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::approximate {

// A sum has up to 40 bits. All but the last 8 are its coarse part.
struct Row {
  u32 constant = 0;  // Coarse.
  u32 factors = 0;   // With signs: 18 bits for the linear term, and below them 14 for the square.
};

// By columns, and again by rows: which is quicker to pick from depends on the host.
template <std::size_t Rows>
struct alignas(64) Table {
  using Column = std::array<u32, Rows>;

  constexpr Table(const Column& its_constants, const Column& its_factors, s32 fine = 0)
      : constants(its_constants), factors(its_factors), fine_constant(fine) {
    for (std::size_t index = 0; index < Rows; ++index) rows[index] = {constants[index], factors[index]};
  }

  Row operator()(u32 index) const { return rows[index]; }

  Column constants, factors;
  std::array<Row, Rows> rows{};
  s32 fine_constant;
};

extern const Table<128> reciprocal_table, reciprocal_root_table, root_table;
extern const Table<64> exponential_table, logarithm_table, sine_table;

inline constexpr f32 infinity = std::numeric_limits<f32>::infinity();
inline constexpr f32 least_normal = std::numeric_limits<f32>::min();
inline constexpr f32 not_a_number = from_bits<f32>(0x7fff'ffff);

namespace unit {

inline constexpr u32 one = 1 << 23, fraction_mask = one - 1;

// The top 15 bits of the square of 17, without the partial products that lie more than a bit below them.
inline s32 short_square(u32 x) {
  const u32 high = x >> 9;
  u32 square = high * high >> 1;
#pragma GCC unroll 7
  for (u32 bit = 0; bit < 7; ++bit) square += (x & 4U << bit) != 0 ? high >> (7 - bit) : 0;
  return static_cast<s32>(square);
}

struct Sum {
  u32 coarse, fine;

  f64 value(u32 fine_mask) const {
    return static_cast<s32>(coarse) * 256.0 + static_cast<s32>(fine & fine_mask);
  }
};

// The low `OffsetBits` of `x` are its place in the row, and those above them its row.
template <const auto& Of, u32 OffsetBits = 17>
Sum interpolate(auto look_up, u32 x) {
  const Row row = look_up(x >> OffsetBits & (static_cast<u32>(Of.constants.size()) - 1));
  const auto offset = static_cast<s32>(x & ((1 << OffsetBits) - 1));
  const s32 linear = static_cast<s32>(row.factors) >> 14, square = static_cast<s32>(row.factors << 18) >> 18;
  const s32 rest =
      Of.fine_constant + linear * (offset & 255) + square * short_square(offset << (17 - OffsetBits));
  return {row.constant + linear * (offset >> 8) + (rest >> 8), static_cast<u32>(rest & 255)};
}

// Of a significand from 2^23 to 2^24, and the biased exponent that goes with the former.
inline f32 assemble(s32 exponent, u32 significand) {
  const auto bits = static_cast<s32>((static_cast<u32>(exponent - 1) << 23) + significand);
  return from_bits<f32>(bits < s32{one} ? 0 : bits);
}

inline f32 cut(f64 value) { return static_cast<f32>(from_bits<f64>(to_bits(value) & ~low_mask(52 - 23))); }

inline s32 biased_exponent(f32 a) { return static_cast<s32>(to_bits(a) >> 23 & 0xff); }

f32 rcp(auto look_up, f32 a) {
  const Sum sum = interpolate<reciprocal_table, 16>(look_up, to_bits(a));
  const f32 magnitude = assemble(253 - biased_exponent(a), sum.coarse >> 7);
  const f32 result = std::copysign(std::fabs(a) < least_normal ? infinity : magnitude, a);
  return std::isnan(a) ? not_a_number : result;
}

f32 rsqrt(auto look_up, f32 a) {
  const u32 one_to_four = (to_bits(a) ^ one) & (2 * one - 1);
  const Sum sum = interpolate<reciprocal_root_table>(look_up, one_to_four);
  const f32 root =
      assemble(126 - ((biased_exponent(a) - 127) >> 1), one_to_four == 0 ? 2 * one : sum.coarse >> 8);
  const f32 of_positive = a == infinity ? 0 : root;
  const f32 of_normal = a > 0 ? of_positive : not_a_number;
  return std::fabs(a) < least_normal ? std::copysign(infinity, a) : of_normal;
}

f32 sqrt(auto look_up, f32 a) {
  const Sum sum = interpolate<root_table>(look_up, to_bits(a) ^ one);
  const f32 root = assemble(127 + ((biased_exponent(a) - 127) >> 1), sum.coarse >> 8);
  const f32 of_positive = a == infinity ? a : root;
  const f32 of_normal = a > 0 ? of_positive : not_a_number;
  return std::fabs(a) < least_normal ? std::copysign(0.0F, a) : of_normal;
}

f32 ex2(auto look_up, f32 a) {
  const f32 raised = a > -127 ? a : -127;
  const auto cut_off = static_cast<s32>((raised < 128 ? raised : 128) * one);
  // A negative argument with a fraction has its bits inverted, and so lacks a last place.
  const s32 x = cut_off + ((cut_off & fraction_mask) != 0 ? cut_off >> 31 : 0);
  const f32 power = assemble(127 + (x >> 23), interpolate<exponential_table>(look_up, x).coarse >> 7);
  return std::isnan(a) ? not_a_number : power;
}

f32 lg2(auto look_up, f32 a) {
  const s32 exponent = biased_exponent(a) - 127;
  // Two bits are dropped. A negative sum has the others inverted.
  const f64 fraction = interpolate<logarithm_table>(look_up, to_bits(a)).value(~3U) + (exponent >> 31 & 4);
  const f32 logarithm = cut(fraction * 0x1p-38 + exponent);
  const f32 of_finite = a == 1 ? 0 : logarithm;
  const f32 of_positive = a == infinity ? a : of_finite;
  const f32 of_normal = a > 0 ? of_positive : not_a_number;
  return std::fabs(a) < least_normal ? -infinity : of_normal;
}

// Of an angle that is not negative, in turns, plus so many quarters of one.
f32 sin(auto look_up, f32 turns, u32 quarters) {
  const f32 bounded = turns < one ? turns : 0;
  const f32 part = bounded - static_cast<f32>(static_cast<s32>(bounded));
  const u32 x = static_cast<s32>(part * 4 * one) + quarters * one;
  const Sum sum = interpolate<sine_table>(look_up, (x & one) != 0 ? ~x : x);
  return from_bits<f32>(to_bits(cut(sum.value(~0U) * 0x1p-37)) | (x & 2 * one) << 7);
}

}  // namespace unit
}  // namespace ptxemu::semantics::approximate
