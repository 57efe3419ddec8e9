// The approximate functions of f32.
//
// A GPU interpolates in tables that are not published. These stay close to the exact value instead, and so
// within the manual's bounds of any GPU. They use only operations that IEEE 754 defines to the last bit, so
// every host gives the same results.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::approximate {

// The sum of Coefficient(n) x^n, for n from First to Last, over x^First.
template <auto Coefficient, int Last, int First = 0, class T>
T series(T x) {
  constexpr auto coefficient = static_cast<T>(Coefficient(First));
  if constexpr (First == Last) {
    return coefficient;
  } else {
    return std::fma(series<Coefficient, Last, First + 1>(x), x, coefficient);
  }
}

constexpr f64 power_over_factorial(f64 base, int n) {
  f64 term = 1;
  for (int i = 1; i <= n; ++i) term *= base / i;
  return term;
}

// Of 2^x.
constexpr f64 exponential_term(int n) { return power_over_factorial(std::numbers::ln2, n); }
// Of log2((1 + s) / (1 - s)) / s, in powers of s^2.
constexpr f64 logarithm_term(int n) { return 2 * std::numbers::log2e / (2 * n + 1); }
// Of sin(2 pi t) / t, in powers of -t^2.
constexpr f64 sine_term(int n) { return power_over_factorial(2 * std::numbers::pi, 2 * n + 1); }
// Of sinh(x) / x and of cosh(x), in powers of x^2.
constexpr f64 sinh_term(int n) { return power_over_factorial(1, 2 * n + 1); }
constexpr f64 cosh_term(int n) { return power_over_factorial(1, 2 * n); }

inline f32 power_of_two(s32 exponent) { return std::bit_cast<f32>((exponent + 127) << 23); }

inline f32 ex2(f32 a) {
  const f32 raised = a > -151 ? a : -151;
  const f32 x = raised < 128 ? raised : 128;
  const f32 whole = std::nearbyint(x);
  // The scale comes in two steps, as 2^128 and the subnormal powers have no exponent of their own.
  const auto exponent = static_cast<s32>(whole);
  const s32 half = exponent >> 1;
  // A product that underflows takes a host a hundred cycles, and ex2(-inf) is common.
  const f32 rest = x > -151 ? power_of_two(exponent - half) : 0;
  const f32 power = series<exponential_term, 7>(x - whole) * power_of_two(half) * rest;
  return std::isnan(a) ? a : power;
}

inline f32 lg2(f32 a) {
  constexpr f32 infinity = std::numeric_limits<f32>::infinity();
  const bool subnormal = a < std::numeric_limits<f32>::min();
  const u32 bits = to_bits(a * (subnormal ? 0x1p24F : 1));
  // a = 2^exponent m, with m between the roots of 1/2 and of 2.
  const s32 exponent = static_cast<s32>(bits - to_bits(std::numbers::sqrt2_v<f32> / 2)) >> 23;
  const f32 m = std::bit_cast<f32>(bits - (static_cast<u32>(exponent) << 23));
  const f32 s = (m - 1) / (m + 1);
  const auto whole = static_cast<f32>(exponent - (subnormal ? 24 : 0));
  const f32 rounded = std::fma(series<logarithm_term, 4>(s * s), s, whole);
  // It stays below k for all below 2^k. The fmodf of CUDA 10 takes it for an exponent, and else never ends.
  const f32 logarithm =
      std::bit_cast<f32>(to_bits(rounded) - (((s < 0) & (rounded == whole) & (whole > 0)) ? 1 : 0));
  const f32 of_positive = a == infinity ? a : logarithm;
  const f32 of_others = a == 0 ? -infinity : std::numeric_limits<f32>::quiet_NaN();
  return a > 0 ? of_positive : of_others;
}

// The angle as a part of a turn, from -1/2 to 1/2.
inline f64 part_of_turn(f32 radians) {
  const f64 turns = radians * (std::numbers::inv_pi / 2);
  return turns - std::nearbyint(turns);
}

// For up to a quarter of a turn either way.
inline f32 sine_of_turn(f64 t) { return static_cast<f32>(t * series<sine_term, 6>(-t * t)); }

inline f32 sin(f32 a) {
  const f64 t = part_of_turn(a);
  const f64 mirrored = std::copysign(0.5, t) - t;
  const f32 sine = sine_of_turn(std::fabs(t) > 0.25 ? mirrored : t);
  return a == 0 ? a : sine;
}

inline f32 cos(f32 a) { return sine_of_turn(0.25 - std::fabs(part_of_turn(a))); }

inline f32 tanh(f32 a) {
  const f32 square = a * a;
  const f32 near_zero = a * series<sinh_term, 4>(square) / series<cosh_term, 4>(square);
  const f32 far_out = 1 - 2 / (ex2(2 * std::numbers::log2e_v<f32> * std::fabs(a)) + 1);
  return square < 0.5F ? near_zero : std::copysign(far_out, a);
}

// a times the reciprocal of b, and that is zero where it would be subnormal.
inline f32 div(f32 a, f32 b) {
  const f32 unbounded = std::copysign(std::numeric_limits<f32>::infinity(), b);
  return a / (std::fabs(b) > 0x1p126F ? unbounded : b);
}

}  // namespace ptxemu::semantics::approximate
