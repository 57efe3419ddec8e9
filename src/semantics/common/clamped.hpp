// Floating-point arithmetic with the modifiers that flush and clamp, in f32, f16, bf16 and their pairs.
#pragma once

#include <cmath>
#include <limits>
#include <string>

#include "semantics/common/half.hpp"

namespace ptxemu::semantics::clamped {

// .ftz, .sat and .relu, for an operation in f32 whose result may yet be rounded to the format.
struct Clamps {
  Clamps(const Usage& usage, const FloatFormat& format) {
    if (flushes(usage)) {
      least_operand = least_result = std::ldexp(1.0F, 1 - format.bias());
      // What rounds up to a normal number is one.
      if (format != formats::binary32)
        least_result -= std::ldexp(least_operand, -static_cast<int>(format.fraction_bits) - 1);
    }
    if (usage.operation().has("relu") || usage.operation().has("sat")) floor = 0;
    if (usage.operation().has("sat")) {
      ceiling = 1;
      of_nan = 0;
    }
  }

  static f32 flush_below(f32 a, f32 least) { return std::fabs(a) < least ? std::copysign(0.0F, a) : a; }
  f32 operand(f32 a) const { return flush_below(a, least_operand); }
  f32 result(f32 a) const {
    const f32 raised = a <= floor ? 0 : flush_below(a, least_result);
    const f32 lowered = raised < ceiling ? raised : ceiling;
    return std::isnan(a) ? of_nan : lowered;
  }

  f32 least_operand = 0, least_result = 0;
  f32 floor = std::numeric_limits<f32>::quiet_NaN(), ceiling = std::numeric_limits<f32>::infinity();
  f32 of_nan = from_bits<f32>(0x7fff'ffff);
};

template <auto Operation>
struct Clamped;

template <class... Operands, f32 (*Operation)(Operands...)>
struct Clamped<Operation> {
  f32 operator()(Operands... operands) const { return clamps.result(Operation(clamps.operand(operands)...)); }

  Clamps clamps;
};

// min or max with .NaN, .abs and .xorsign.
template <auto Choose>
struct Extremum {
  Extremum(const isa::Operation& operation, const Clamps& its_clamps)
      : clamps(its_clamps),
        kept_bits(operation.has("abs") ? 0x7fff'ffff : ~0U),
        mixed_sign(operation.has("xorsign") ? 0x8000'0000 : 0),
        if_unordered(operation.has("NaN") ? ~0U : 0) {}

  f32 operator()(f32 a, f32 b) const {
    const auto operand = [&](f32 x) { return clamps.operand(from_bits<f32>(to_bits(x) & kept_bits)); };
    const u32 chosen = to_bits(Choose(operand(a), operand(b))) | ((to_bits(a) ^ to_bits(b)) & mixed_sign);
    return floating::with_gpu_nan(from_bits<f32>(chosen | (std::isunordered(a, b) ? if_unordered : 0)));
  }

  Clamps clamps;
  u32 kept_bits, mixed_sign, if_unordered;
};

template <auto Choose>
struct ExtremumOfThree {
  f32 operator()(f32 a, f32 b, f32 c) const { return of_two(of_two(a, b), c); }

  Extremum<Choose> of_two;
};

// On f32x2.
template <auto Operation>
struct Paired;

template <class... Operands, f32 (*Operation)(Operands...)>
struct Paired<Operation> {
  template <class>
  using Each = u64;

  u64 operator()(Each<Operands>... operands) const {
    return to_bits(single(from_bits<f32>(operands)...)) |
           u64{to_bits(single(from_bits<f32>(operands >> 32)...))} << 32;
  }

  Clamped<Operation> single;
};

// `lift(object)` makes an instruction of one that works on f32.
template <class Result, auto Fma>
Result in_format(const Usage& usage, const FloatFormat& format, auto lift) {
  using namespace floating;
  const Clamps clamps(usage, format);
  const auto is_rounded = [&](const std::string& name) {
    return matches(usage, name + "{.rn}{.ftz}{.sat}.type") || matches(usage, name + ".rnd{.ftz}.sat.f32");
  };
  if (is_rounded("add")) return lift(Clamped<add<f32>>{clamps});
  if (is_rounded("sub")) return lift(Clamped<sub<f32>>{clamps});
  if (is_rounded("mul")) return lift(Clamped<mul<f32>>{clamps});
  if (matches(usage, "fma.rn{.ftz}{.sat|relu}.type") || matches(usage, "fma.rnd{.ftz}.sat.f32") ||
      (matches(usage, "mad{.rnd}{.ftz}.sat.f32") && usage.dialect.device >= 20)) {
    return lift(Clamped<Fma>{clamps});
  }
  if (matches(usage, "neg.ftz.type")) return lift(Clamped<neg<f32>>{clamps});
  if (matches(usage, "abs.ftz.type")) return lift(Clamped<abs<f32>>{clamps});
  if (matches(usage, "min{.ftz}{.NaN}{.xorsign}{.abs}.type"))
    return lift(Extremum<min<f32>>(usage.operation(), clamps));
  if (matches(usage, "max{.ftz}{.NaN}{.xorsign}{.abs}.type"))
    return lift(Extremum<max<f32>>(usage.operation(), clamps));
  return {};
}

template <class Lift>
typename Lift::Result single_form(const Usage& usage) {
  using namespace floating;
  const Clamps clamps(usage, formats::binary32);
  if (matches(usage, "add{.rnd}{.ftz}.f32x2")) return Lift::with(Paired<add<f32>>{{clamps}});
  if (matches(usage, "sub{.rnd}{.ftz}.f32x2")) return Lift::with(Paired<sub<f32>>{{clamps}});
  if (matches(usage, "mul{.rnd}{.ftz}.f32x2")) return Lift::with(Paired<mul<f32>>{{clamps}});
  if (matches(usage, "fma.rnd{.ftz}.f32x2")) return Lift::with(Paired<fma<f32>>{{clamps}});
  if (usage.operation().type() != isa::Type::f32) return {};
  if (source_count(usage) == 3) {
    if (matches(usage, "min{.ftz}{.NaN}{.abs}.f32"))
      return Lift::with(ExtremumOfThree<min<f32>>{{usage.operation(), clamps}});
    if (matches(usage, "max{.ftz}{.NaN}{.abs}.f32"))
      return Lift::with(ExtremumOfThree<max<f32>>{{usage.operation(), clamps}});
  }
  return in_format<typename Lift::Result, fma<f32>>(usage, formats::binary32,
                                                    [](const auto& object) { return Lift::with(object); });
}

}  // namespace ptxemu::semantics::clamped

namespace ptxemu::semantics {

// It also takes most plain forms, which have quicker loops of their own, and so it comes after them.
template <class Lift>
typename Lift::Result clamped_form(const Usage& usage) {
  const isa::Type type = usage.operation().type();
  if (type == isa::Type::f32 || type == isa::Type::f32x2) return clamped::single_form<Lift>(usage);
  return half::by_format(type, [&]<class Format>(Format) {
    return clamped::in_format<typename Lift::Result, Format::fma>(
        usage, Format::format,
        [&](const auto& object) { return half::lift_object<Lift, Format>(usage, object); });
  });
}

}  // namespace ptxemu::semantics
