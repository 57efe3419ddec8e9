#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "semantics/approximate/functions.hpp"
#include "semantics/approximate/series.hpp"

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

using approximate::evaluate;
using Rcp = approximate::Rcp<false>;
using Rsqrt = approximate::Rsqrt<false>;
using Sqrt = approximate::Sqrt<false>;
using Ex2 = approximate::Ex2<false>;
using Lg2 = approximate::Lg2<false>;
using approximate::Cos;
using approximate::Sin;

// The bounds are those of docs/arithmetic.md, and the exact values are the C library's in f64.
TEST(Approximate, ReciprocalsAndRootsAreWithinTheirBounds) {
  EXPECT_LE(
      worst(any_number,
            [](f32 a) { return std::fabs(a) > 0x1p-128F ? places_off(evaluate<Rcp>(a), 1 / f64{a}) : 0; }),
      1);
  EXPECT_LE(worst(any_number,
                  [](f32 a) { return a > 0 ? places_off(evaluate<Rsqrt>(a), 1 / std::sqrt(f64{a})) : 0; }),
            1.6);
  EXPECT_LE(
      worst(any_number, [](f32 a) { return a > 0 ? places_off(evaluate<Sqrt>(a), std::sqrt(f64{a})) : 0; }),
      1);
}

TEST(Approximate, Ex2IsWithinItsBound) {
  EXPECT_LE(worst(160, [](f32 a) { return a < 128 ? places_off(evaluate<Ex2>(a), std::exp2(f64{a})) : 0; }),
            2.5);
}

TEST(Approximate, Lg2IsWithinItsBound) {
  const auto excess = [](f32 a) {
    const f64 exact = std::log2(std::fabs(f64{a}));
    return std::fabs(evaluate<Lg2>(std::fabs(a)) - exact) - std::ldexp(1, std::ilogb(exact) - 23);
  };
  EXPECT_LE(worst(any_number, excess), 0x1p-22);
}

TEST(Approximate, TanhIsWithinThreePlaces) {
  EXPECT_LE(worst(any_number, [](f32 a) { return places_off(approximate::tanh(a), std::tanh(f64{a})); }), 3);
}

TEST(Approximate, SinAndCosAreWithinTheManualsBound) {
  constexpr f32 pi = std::numbers::pi_v<f32>;
  EXPECT_LE(worst(pi, [](f32 a) { return std::fabs(evaluate<Sin>(a) - std::sin(f64{a})); }),
            std::exp2(-20.5));
  EXPECT_LE(worst(pi, [](f32 a) { return std::fabs(evaluate<Cos>(a) - std::cos(f64{a})); }),
            std::exp2(-20.5));
}

// The fmodf of CUDA 10 takes it for an exponent, and else never ends.
TEST(Approximate, Lg2StaysBelowTheNextPowersExponent) {
  EXPECT_LT(evaluate<Lg2>(0x1.fffffep127F), 128);
  EXPECT_LT(evaluate<Lg2>(0x1.fffffep19F), 20);
}

TEST(Approximate, PowersOfTwoAndRootsOfSquaresAreExact) {
  for (int exponent = -126; exponent < 128; ++exponent)
    EXPECT_EQ(evaluate<Ex2>(static_cast<f32>(exponent)), std::ldexp(1.0F, exponent));
  for (int root = 0; root < 4096; ++root) ASSERT_EQ(evaluate<Sqrt>(static_cast<f32>(root * root)), root);
}

TEST(Approximate, GivesWhatAnH100Gave) {
  EXPECT_EQ(evaluate<Sin>(0x1.05511p-4F), 0x1.052362p-4F);
  EXPECT_EQ(evaluate<Sin>(0x1.cf041ep-4F), 0x1.ce07acp-4F);
  EXPECT_EQ(evaluate<Sin>(0x1.871476p1F), 0x1.60f7d2p-4F);
  EXPECT_EQ(evaluate<Cos>(0x1.93f932p0F), -0x1.d97922p-8F);
  EXPECT_EQ(evaluate<Cos>(0x1.93f932p0F), -0x1.d97922p-8F);
  EXPECT_EQ(evaluate<Cos>(0x1.9d6d96p0F), -0x1.699dbap-5F);
  EXPECT_EQ(evaluate<Ex2>(0x1.05a4eep2F), 0x1.10233p4F);
  EXPECT_EQ(evaluate<Ex2>(0x1.17d4c8p2F), 0x1.4b626ep4F);
  EXPECT_EQ(evaluate<Ex2>(0x1.c71666p1F), 0x1.783436p3F);
  EXPECT_EQ(evaluate<Lg2>(0x1.ffb364p-1F), -0x1.ba3074p-11F);
  EXPECT_EQ(evaluate<Lg2>(0x1.ffb364p-1F), -0x1.ba3074p-11F);
  EXPECT_EQ(evaluate<Lg2>(0x1.ffb364p-1F), -0x1.ba3074p-11F);
  EXPECT_EQ(evaluate<Rsqrt>(0x1p-1F), 0x1.6a09e4p0F);
  EXPECT_EQ(evaluate<Rsqrt>(0x1p1F), 0x1.6a09e4p-1F);
  EXPECT_EQ(evaluate<Rsqrt>(0x1.1ef694p3F), 0x1.55f30ap-2F);
  EXPECT_EQ(evaluate<approximate::DivApprox<true>>(3.0F, 0x1.36b71ep1F), 0x1.3c613p0F);
  EXPECT_EQ(evaluate<approximate::DivApprox<true>>(3.0F, 0x1.aee8cep-2F), 0x1.c84354p2F);
  EXPECT_EQ(evaluate<approximate::DivApprox<true>>(3.0F, 0x1.d627f2p0F), 0x1.a22d1p0F);
}

}  // namespace
}  // namespace ptxemu::semantics
