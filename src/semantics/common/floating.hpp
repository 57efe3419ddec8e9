// Arithmetic in f32 and f64. The host's rounding mode does the rounding.
#pragma once

#include <cmath>
#include <limits>

#include "semantics/approximate/series.hpp"
#include "semantics/scalar_types.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::floating {

template <class T>
T flush(T a) {
  constexpr Bits<T> exponent = to_bits(std::numeric_limits<T>::infinity());
  return from_bits<T>((to_bits(a) & exponent) == 0 ? to_bits(a) & to_bits(-T{0}) : to_bits(a));
}

// To [+0, 1]. A NaN gives +0.
template <class T>
T saturate(T a) {
  const T positive = a > 0 ? a : T{0};
  return positive < 1 ? positive : T{1};
}

// What is not above zero gives +0. A NaN stays one.
template <class T>
T relu(T a) {
  return a <= 0 ? T{0} : a;
}

inline f64 first_nan() { return from_bits<f64>(0xfff8'0000'0000'0000); }

inline f64 first_nan(f64 a, auto... others) {
  const f64 later = first_nan(others...);
  return std::isnan(a) ? a : later;
}

// The result, with the NaN that a GPU would give in place of the host's. In f32 there is only one. In f64 it
// is an operand that is a NaN, quieted. The second goes before the first.
inline f32 with_gpu_nan(f32 result, auto... /*operands*/) {
  return std::isnan(result) ? from_bits<f32>(0x7fff'ffff) : result;
}

inline f64 chosen_nan(f64 a) { return first_nan(a); }
inline f64 chosen_nan(f64 a, f64 b, auto... c) { return first_nan(b, a, c...); }

inline f64 with_gpu_nan(f64 result, auto... operands) {
  constexpr u64 quiet = u64{1} << 51;
  const f64 nan = from_bits<f64>(to_bits(chosen_nan(operands...)) | quiet);
  return std::isnan(result) ? nan : result;
}

// Makes an instruction of one of the operations below.
template <auto Operation>
struct Instruction;

template <class T, class... Operands, T (*Operation)(Operands...)>
struct Instruction<Operation> {
  static T plain(Operands... operands) { return with_gpu_nan(Operation(operands...), operands...); }
  static T flushing(Operands... operands) { return flush(plain(flush(operands)...)); }
};

template <class T>
T add(T a, T b) {
  return a + b;
}

template <class T>
T sub(T a, T b) {
  return a - b;
}

template <class T>
T mul(T a, T b) {
  return a * b;
}

template <class T>
T fma(T a, T b, T c) {
  return std::fma(a, b, c);
}

template <class T>
T div(T a, T b) {
  return a / b;
}

template <class T>
T rcp(T a) {
  return 1 / a;
}

template <class T>
T sqrt(T a) {
  return std::sqrt(a);
}

template <class T>
T rsqrt(T a) {
  return 1 / std::sqrt(a);
}

template <class T>
T neg(T a) {
  return -a;
}

template <class T>
T abs(T a) {
  return std::fabs(a);
}

// A NaN passes through unchanged.
inline f64 abs_f64(f64 a) { return std::isnan(a) ? a : std::fabs(a); }

template <class T>
T copysign(T sign, T magnitude) {
  return std::copysign(magnitude, sign);
}

// A number wins over a NaN, and -0 is less than +0.
template <class T>
T min(T a, T b) {
  const T tied = from_bits<T>(to_bits(a) | to_bits(b));
  const T lesser = a < b ? a : b;
  const T number = std::isnan(b) ? a : lesser;
  return a == b ? tied : number;
}

template <class T>
T max(T a, T b) {
  const T tied = from_bits<T>(to_bits(a) & to_bits(b));
  const T greater = a > b ? a : b;
  const T number = std::isnan(b) ? a : greater;
  return a == b ? tied : number;
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write the upper word alone.
template <auto Operation>
f64 on_upper_word(f64 a) {
  constexpr u64 upper = 0xffff'ffff'0000'0000;
  const f64 exact = flush(Operation(flush(from_bits<f64>(to_bits(a) & upper))));
  const u64 rounded = (to_bits(exact) + 0x8000'0000) & upper;
  return from_bits<f64>(std::isnan(exact) ? 0x7fff'ffff'0000'0000 : rounded);
}

// ptxas makes rsqrt.approx.f64 of that, and one step of the third order.
inline f64 refined_rsqrt(f64 a) {
  const bool is_subnormal = a < std::numeric_limits<f64>::min();
  const f64 scaled = a * (is_subnormal ? 0x1p54 : 1), guess = on_upper_word<rsqrt<f64>>(scaled);
  const f64 error = std::fma(scaled, -(guess * guess), 1);
  const f64 root = std::fma(std::fma(error, 0.375, 0.5), guess * error, guess) * (is_subnormal ? 0x1p27 : 1);
  return std::isnan(a) ? a : std::isnan(error) ? guess : root;
}

template <class Lift, auto Operation>
typename Lift::Result lift_f32(const Usage& usage) {
  if (flushes(usage)) return Lift::template of<Instruction<Operation>::flushing>();
  return Lift::template of<Instruction<Operation>::plain>();
}

template <class Lift, auto Operation>
typename Lift::Result lift_f64() {
  return Lift::template of<Instruction<Operation>::plain>();
}

template <class Lift>
typename Lift::Result f32_form(const Usage& usage) {
  const bool fuses_mad = usage.dialect.device >= 20;
  if (matches(usage, "add{.rnd}{.ftz}.f32")) return lift_f32<Lift, add<f32>>(usage);
  if (matches(usage, "sub{.rnd}{.ftz}.f32")) return lift_f32<Lift, sub<f32>>(usage);
  if (matches(usage, "mul{.rnd}{.ftz}.f32")) return lift_f32<Lift, mul<f32>>(usage);
  if (matches(usage, "fma.rnd{.ftz}.f32")) return lift_f32<Lift, fma<f32>>(usage);
  if (matches(usage, "mad{.rnd}{.ftz}.f32") && fuses_mad) return lift_f32<Lift, fma<f32>>(usage);
  if (matches(usage, "div.rnd{.ftz}.f32")) return lift_f32<Lift, div<f32>>(usage);
  if (matches(usage, "rcp.rnd{.ftz}.f32")) return lift_f32<Lift, rcp<f32>>(usage);
  if (matches(usage, "sqrt.rnd{.ftz}.f32")) return lift_f32<Lift, sqrt<f32>>(usage);
  if (matches(usage, "tanh.approx.f32")) return Lift::template of<Instruction<approximate::tanh>::plain>();
  if (matches(usage, "neg{.ftz}.f32")) return lift_f32<Lift, neg<f32>>(usage);
  if (matches(usage, "abs{.ftz}.f32")) return lift_f32<Lift, abs<f32>>(usage);
  if (matches(usage, "copysign.f32")) return Lift::template of<copysign<f32>>();
  if (source_count(usage) != 2) return {};
  if (matches(usage, "min{.ftz}.f32")) return lift_f32<Lift, min<f32>>(usage);
  if (matches(usage, "max{.ftz}.f32")) return lift_f32<Lift, max<f32>>(usage);
  return {};
}

template <class Lift>
typename Lift::Result f64_form(const Usage& usage) {
  if (matches(usage, "add{.rnd}.f64")) return lift_f64<Lift, add<f64>>();
  if (matches(usage, "sub{.rnd}.f64")) return lift_f64<Lift, sub<f64>>();
  if (matches(usage, "mul{.rnd}.f64")) return lift_f64<Lift, mul<f64>>();
  if (matches(usage, "fma|mad{.rnd}.f64")) return lift_f64<Lift, fma<f64>>();
  if (matches(usage, "div{.rnd}.f64")) return lift_f64<Lift, div<f64>>();
  if (matches(usage, "rcp{.rnd}.f64")) return lift_f64<Lift, rcp<f64>>();
  if (matches(usage, "rcp.rnd.ftz.f64")) return Lift::template of<Instruction<rcp<f64>>::flushing>();
  if (matches(usage, "sqrt{.rnd}.f64")) return lift_f64<Lift, sqrt<f64>>();
  if (matches(usage, "rsqrt{.approx}.f64")) return lift_f64<Lift, refined_rsqrt>();
  if (matches(usage, "rcp.approx.ftz.f64")) return Lift::template of<on_upper_word<rcp<f64>>>();
  if (matches(usage, "rsqrt.approx.ftz.f64")) return Lift::template of<on_upper_word<rsqrt<f64>>>();
  if (matches(usage, "neg.f64")) return lift_f64<Lift, neg<f64>>();
  if (matches(usage, "abs.f64")) return Lift::template of<abs_f64>();
  if (matches(usage, "copysign.f64")) return Lift::template of<copysign<f64>>();
  if (matches(usage, "min.f64")) return lift_f64<Lift, min<f64>>();
  if (matches(usage, "max.f64")) return lift_f64<Lift, max<f64>>();
  return {};
}

}  // namespace ptxemu::semantics::floating

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result floating_form(const Usage& usage) {
  const isa::Type type = usage.operation().type();
  if (type == isa::Type::f32) return floating::f32_form<Lift>(usage);
  if (type == isa::Type::f64 && !is_demoted(usage)) return floating::f64_form<Lift>(usage);
  return {};
}

}  // namespace ptxemu::semantics
