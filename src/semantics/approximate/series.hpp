// The approximate functions whose tables in a GPU are not known: tanh, and ex2 of f16 and bf16.
//
// These stay close to the exact value instead, and so within the manual's bounds of any GPU. They use only
// operations that IEEE 754 defines to the last bit, so every host gives the same results.
#pragma once

#include <cmath>
#include <numbers>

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
// Of sinh(x) / x and of cosh(x), in powers of x^2.
constexpr f64 sinh_term(int n) { return power_over_factorial(1, 2 * n + 1); }
constexpr f64 cosh_term(int n) { return power_over_factorial(1, 2 * n); }

inline f32 power_of_two(s32 exponent) { return std::bit_cast<f32>((exponent + 127) << 23); }

inline f32 close_ex2(f32 a) {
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

inline f32 tanh(f32 a) {
  const f32 square = a * a;
  const f32 near_zero = a * series<sinh_term, 4>(square) / series<cosh_term, 4>(square);
  const f32 far_out = 1 - 2 / (close_ex2(2 * std::numbers::log2e_v<f32> * std::fabs(a)) + 1);
  return square < 0.5F ? near_zero : std::copysign(far_out, a);
}

}  // namespace ptxemu::semantics::approximate
