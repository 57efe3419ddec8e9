#include "semantics/approximate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace ptxemu::semantics {
namespace {

// The greatest error(a) over a spread of all the f32 values from -bound to bound.
f64 worst(f32 bound, f64 (*error)(f32)) {
  f64 greatest = 0;
  for (u32 bits = 1; bits <= to_bits(bound); bits += 20011) {
    for (const f64 found : {error(from_bits<f32>(bits)), error(-from_bits<f32>(bits))}) {
      if (std::isnan(found)) return found;
      greatest = std::max(greatest, found);
    }
  }
  return greatest;
}

// In units of the last place.
f64 places_off(f32 got, f64 exact) {
  return std::fabs(got - exact) / std::ldexp(1, std::max(std::ilogb(exact), -126) - 23);
}

constexpr f32 any_number = std::numeric_limits<f32>::max();

// The bounds are those of docs/arithmetic.md, and the exact values are the C library's in f64.
TEST(Approximate, Ex2IsWithinOnePlace) {
  EXPECT_LE(
      worst(160, [](f32 a) { return a < 128 ? places_off(approximate::ex2(a), std::exp2(f64{a})) : 0; }), 1);
}

TEST(Approximate, Lg2IsWithinThreePlaces) {
  EXPECT_LE(
      worst(any_number, [](f32 a) { return a > 0 ? places_off(approximate::lg2(a), std::log2(f64{a})) : 0; }),
      3);
}

TEST(Approximate, TanhIsWithinThreePlaces) {
  EXPECT_LE(worst(any_number, [](f32 a) { return places_off(approximate::tanh(a), std::tanh(f64{a})); }), 3);
}

TEST(Approximate, SinAndCosAreWithinTheLastPlaceOfOneHalfUpToAMillion) {
  EXPECT_LE(worst(1e6, [](f32 a) { return std::fabs(approximate::sin(a) - std::sin(f64{a})); }), 0x1p-24);
  EXPECT_LE(worst(1e6, [](f32 a) { return std::fabs(approximate::cos(a) - std::cos(f64{a})); }), 0x1p-24);
}

TEST(Approximate, Lg2StaysBelowTheNextPowersExponent) {
  EXPECT_LT(approximate::lg2(0x1.fffffep127F), 128);
  EXPECT_LT(approximate::lg2(0x1.fffffep19F), 20);
}

TEST(Approximate, PowersOfTwoAreExact) {
  for (int exponent = -149; exponent < 128; ++exponent) {
    EXPECT_EQ(approximate::ex2(static_cast<f32>(exponent)), std::ldexp(1.0F, exponent));
    EXPECT_EQ(approximate::lg2(std::ldexp(1.0F, exponent)), static_cast<f32>(exponent));
  }
}

}  // namespace
}  // namespace ptxemu::semantics
