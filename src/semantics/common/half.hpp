// Arithmetic in f16 and bf16, and in their pairs.
//
// It is done in f32, which has more than twice their precision: so rounding the result of one operation a
// second time gives what rounding once would. Only fma needs more care.
#pragma once

#include <cmath>

#include "semantics/common/floating.hpp"
#include "semantics/float_format.hpp"
#include "semantics/scalar_types.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::half {

inline constexpr u32 canonical_nan = 0x7fff;

// Turns a result that was rounded to nearest into one rounded to odd, given what it lacks of the exact value.
// Rounding that again, to two bits fewer or less, is the same as rounding the exact value.
template <class T>
T to_odd(T nearest, T error) {
  const T outwards = error * std::copysign(T{1}, nearest);
  const Bits<T> truncated = to_bits(nearest) - (outwards < 0 ? 1 : 0);
  return from_bits<T>(std::fabs(error) > 0 ? truncated | 1 : truncated);
}

// What the rounded sum lacks.
inline f32 error_of_sum(f32 a, f32 b) {
  const f32 sum = a + b, b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

inline f32 narrow_to_odd(f64 a) {
  const auto nearest = static_cast<f32>(a);
  // Scaled, so that the error of a subnormal does not vanish in f32.
  return to_odd(nearest, static_cast<f32>((a - nearest) * 0x1p400));
}

// The bits of a magnitude, rounded to nearest even, in a format with fewer exponents than f32. The caller has
// clamped it.
template <const FloatFormat& Format>
u32 narrow_magnitude(f32 magnitude) {
  constexpr u32 dropped = 23 - Format.fraction_bits;
  constexpr u32 rebias = (127 - Format.bias()) << 23;
  constexpr auto least_normal = from_bits<f32>(rebias + (1 << 23));
  const u32 bits = to_bits(magnitude);
  const u32 normal = (bits - rebias + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
  // Its last place is that of a subnormal, so adding it does the rounding.
  constexpr f32 carrier = least_normal * (1 << dropped);
  const u32 subnormal = to_bits(magnitude + carrier) - to_bits(carrier);
  return magnitude < least_normal ? subnormal : normal;
}

// The two formats, without branches. `widen` takes the low 16 bits, and `narrow` rounds to nearest even.
struct F16 {
  static constexpr const FloatFormat& format = formats::f16;

  static f32 widen(u32 bits) {
    constexpr u32 rebias = (127 - formats::f16.bias()) << 23;
    const u32 magnitude = bits & 0x7fff;
    const u32 normal = (magnitude << 13) + (magnitude < 0x7c00 ? rebias : 2 * rebias);
    const u32 subnormal = to_bits(static_cast<f32>(static_cast<s32>(magnitude)) * 0x1p-24F);
    return from_bits<f32>((bits & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : normal));
  }

  static u32 narrow(f32 a) {
    const f32 magnitude = std::fabs(a) < 0x1p16F ? std::fabs(a) : 0x1p16F;
    const u32 number = (to_bits(a) >> 16 & 0x8000) | narrow_magnitude<formats::f16>(magnitude);
    return std::isnan(a) ? canonical_nan : number;
  }

  static f32 round(f32 a) { return widen(narrow(a)); }
  static f32 fma(f32 a, f32 b, f32 c) { return to_odd(a * b + c, error_of_sum(a * b, c)); }
  static f32 ex2(f32 a) { return approximate::close_ex2(a); }
};

struct BF16 {
  static constexpr const FloatFormat& format = formats::bf16;

  static f32 widen(u32 bits) { return from_bits<f32>(bits << 16); }

  static u32 narrow(f32 a) {
    const u32 bits = to_bits(a);
    const u32 number = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return std::isnan(a) ? canonical_nan : number;
  }

  // A product that leaves the range of f32 gives a wrong error, but then the sum is exact or is no tie.
  static f32 fma(f32 a, f32 b, f32 c) { return to_odd(std::fma(a, b, c), error_of_sum(a * b, c)); }
  // It only comes with .ftz.
  static f32 ex2(f32 a) { return floating::flush(approximate::close_ex2(a)); }
};

// Makes an instruction of an operation on f32. A Word of 32 bits is a pair.
template <class Format, class Word, class Operation, class = decltype(&Operation::operator())>
struct Instruction;

template <class Format, class Word, class Operation, class... Operands>
struct Instruction<Format, Word, Operation, f32 (Operation::*)(Operands...) const> {
  // One for each operand.
  template <class>
  using Each = Word;

  Word operator()(Each<Operands>... operands) const {
    const u32 low = Format::narrow(operation(Format::widen(operands)...));
    if constexpr (sizeof(Word) == 2)
      return static_cast<Word>(low);
    else
      return low | Format::narrow(operation(Format::widen(operands >> 16)...)) << 16;
  }

  [[no_unique_address]] Operation operation;
};

template <class Lift, class Format, class Operation>
typename Lift::Result lift_object(const Usage& usage, const Operation& operation) {
  if (isa::bits(usage.operation().type()) == 16)
    return Lift::with(Instruction<Format, u16, Operation>{operation});
  return Lift::with(Instruction<Format, u32, Operation>{operation});
}

template <class Lift, class Format, auto Operation>
typename Lift::Result lift(const Usage& usage) {
  return lift_object<Lift, Format>(usage, Calls<Operation>{});
}

template <class Lift, class Format>
typename Lift::Result form_in(const Usage& usage) {
  if (matches(usage, "add{.rn}.type")) return lift<Lift, Format, floating::add<f32>>(usage);
  if (matches(usage, "sub{.rn}.type")) return lift<Lift, Format, floating::sub<f32>>(usage);
  if (matches(usage, "mul{.rn}.type")) return lift<Lift, Format, floating::mul<f32>>(usage);
  if (matches(usage, "fma.rn.type")) return lift<Lift, Format, Format::fma>(usage);
  if (matches(usage, "tanh.approx.type")) return lift<Lift, Format, approximate::tanh>(usage);
  if (matches(usage, "ex2.approx.f16|f16x2") || matches(usage, "ex2.approx.ftz.bf16|bf16x2"))
    return lift<Lift, Format, Format::ex2>(usage);
  if (matches(usage, "neg.type")) return lift<Lift, Format, floating::neg<f32>>(usage);
  if (matches(usage, "abs.type")) return lift<Lift, Format, floating::abs<f32>>(usage);
  if (matches(usage, "min.type")) return lift<Lift, Format, floating::min<f32>>(usage);
  if (matches(usage, "max.type")) return lift<Lift, Format, floating::max<f32>>(usage);
  return {};
}

// pick(F16{}) or pick(BF16{}), as the type or its elements are, and {} for any other type.
auto by_format(isa::Type type, auto pick) -> decltype(pick(F16{})) {
  if (type == isa::Type::f16 || type == isa::Type::f16x2) return pick(F16{});
  if (type == isa::Type::bf16 || type == isa::Type::bf16x2) return pick(BF16{});
  return {};
}

}  // namespace ptxemu::semantics::half

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result half_form(const Usage& usage) {
  return half::by_format(usage.operation().type(),
                         [&]<class Format>(Format) { return half::form_in<Lift, Format>(usage); });
}

}  // namespace ptxemu::semantics
