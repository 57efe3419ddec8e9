// The less used comparisons, and instructions on integers and bits that saturate, work on pairs, or take
// unusual parts.
#pragma once

#include <array>
#include <string_view>

#include "semantics/common/compare.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"

namespace ptxemu::semantics::seldom {

inline s32 saturated(s64 a) {
  return static_cast<s32>(integer::min<s64>(integer::max<s64>(a, INT32_MIN), INT32_MAX));
}
inline s32 add_saturating(s32 a, s32 b) { return saturated(s64{a} + b); }
inline s32 sub_saturating(s32 a, s32 b) { return saturated(s64{a} - b); }

template <auto Multiply>
s32 mad_saturating(s32 a, s32 b, s32 c) {
  return add_saturating(Multiply(a, b), c);
}

// Bits 47 to 16 of the product.
template <class T>
T mul24_hi(T a, T b) {
  return static_cast<T>(integer::mul_wide(integer::low_24_bits(a), integer::low_24_bits(b)) >> 16);
}

template <class T>
T sad(T a, T b, T c) {
  return integer::add(c, integer::sub(integer::max(a, b), integer::min(a, b)));
}

template <class T, auto Choose>
T choose_relu(T a, T b) {
  return integer::max<T>(Choose(a, b), 0);
}

template <class T, auto Operation>
u32 on_pairs(u32 a, u32 b) {
  const auto part = [&](u32 shift) {
    return to_bits(Operation(from_bits<T>(a >> shift), from_bits<T>(b >> shift)));
  };
  return logic::pack(part(0), part(16));
}

template <class A, class B, u32 FirstByte>
u32 dp2a(u32 a, u32 b, u32 c) {
  const auto product = [&](u32 i) {
    return integer::element<A, 16>(a, i) * integer::element<B, 8>(b, FirstByte + i);
  };
  return c + product(0) + product(1);
}

template <class Lift>
typename Lift::Result product_form(const Usage& usage) {
  using integer::mad, integer::mul24_lo, integer::mul_hi;
  const isa::Type type = usage.operation().type();
  if (matches(usage, "mad.hi.sat.s32")) return Lift::template of<mad_saturating<mul_hi<s32>>>();
  if (matches(usage, "mad24.hi.sat.s32")) return Lift::template of<mad_saturating<mul24_hi<s32>>>();
  if (matches(usage, "mad.hi.type")) {
    return among<u16, s16, u64, s64>(type, []<class T>(T) { return Lift::template of<mad<T, mul_hi<T>>>(); });
  }
  return among<u32, s32>(type, [&]<class T>(T) -> typename Lift::Result {
    if (matches(usage, "mul24.hi.type")) return Lift::template of<mul24_hi<T>>();
    if (matches(usage, "mad24.lo.type")) return Lift::template of<mad<T, mul24_lo<T>>>();
    if (matches(usage, "mad24.hi.type")) return Lift::template of<mad<T, mul24_hi<T>>>();
    if (!matches(usage, "dp2a.lo|hi.atype.btype")) return {};
    return among<u32, s32>(usage.operation().type(1), [&]<class B>(B) {
      if (usage.operation().has("lo")) return Lift::template of<dp2a<T, B, 0>>();
      return Lift::template of<dp2a<T, B, 2>>();
    });
  });
}

template <class Lift>
typename Lift::Result arithmetic_form(const Usage& usage) {
  using integer::add, integer::max, integer::min;
  if (matches(usage, "add.sat.s32")) return Lift::template of<add_saturating>();
  if (matches(usage, "sub.sat.s32")) return Lift::template of<sub_saturating>();
  if (matches(usage, "min.relu.s32")) return Lift::template of<choose_relu<s32, min<s32>>>();
  if (matches(usage, "max.relu.s32")) return Lift::template of<choose_relu<s32, max<s32>>>();
  if (matches(usage, "add.u16x2|s16x2")) return Lift::template of<on_pairs<u16, add<u16>>>();
  if (matches(usage, "min.u16x2")) return Lift::template of<on_pairs<u16, min<u16>>>();
  if (matches(usage, "max.u16x2")) return Lift::template of<on_pairs<u16, max<u16>>>();
  if (matches(usage, "min.s16x2")) return Lift::template of<on_pairs<s16, min<s16>>>();
  if (matches(usage, "max.s16x2")) return Lift::template of<on_pairs<s16, max<s16>>>();
  if (matches(usage, "min.relu.s16x2")) return Lift::template of<on_pairs<s16, choose_relu<s16, min<s16>>>>();
  if (matches(usage, "max.relu.s16x2")) return Lift::template of<on_pairs<s16, choose_relu<s16, max<s16>>>>();
  if (matches(usage, "sad.type")) {
    return by_integer(usage.operation().type(), []<class T>(T) { return Lift::template of<sad<T>>(); });
  }
  return product_form<Lift>(usage);
}

template <class T>
T cnot(T a) {
  return a == 0 ? 1 : 0;
}

template <class T, bool Clamp>
T szext(T a, u32 length) {
  return logic::low_field(a, logic::amount_up_to_32<Clamp>(length));
}

template <bool Clamp>
u32 bmsk(u32 position, u32 length) {
  return logic::field_mask<u32>(logic::amount_up_to_32<Clamp>(position),
                                logic::amount_up_to_32<Clamp>(length));
}

// Each mode is the plain prmt, with one of four selectors.
struct PermuteInMode {
  u32 operator()(u32 a, u32 b, u32 c) const {
    return logic::prmt(a, b, ((c & 2) != 0 ? later : earlier) >> 16 * (c & 1));
  }

  u32 later, earlier;  // From the last selector to the first.
};

template <class Lift>
typename Lift::Result bit_form(const Usage& usage) {
  const isa::Type type = usage.operation().type();
  if (matches(usage, "cnot.type"))
    return by_width(type, []<class T>(T) { return Lift::template of<cnot<T>>(); });
  if (matches(usage, "bmsk.clamp.b32")) return Lift::template of<bmsk<true>>();
  if (matches(usage, "bmsk.wrap.b32")) return Lift::template of<bmsk<false>>();
  if (matches(usage, "szext.clamp|wrap.type")) {
    return among<u32, s32>(type, [&]<class T>(T) {
      if (usage.operation().has("clamp")) return Lift::template of<szext<T, true>>();
      return Lift::template of<szext<T, false>>();
    });
  }
  if (matches(usage, "bfind{.shiftamt}.type")) {
    return among<u64, s32, s64>(type, [&]<class T>(T) {
      using logic::bfind;
      if (usage.operation().has("shiftamt")) return Lift::template of<bfind<T, true>>();
      return Lift::template of<bfind<T, false>>();
    });
  }
  static constexpr auto modes = std::to_array<std::pair<std::string_view, PermuteInMode>>({
      {"prmt.b32.f4e", {0x6543'5432, 0x4321'3210}},
      {"prmt.b32.b4e", {0x0123'7012, 0x6701'5670}},
      {"prmt.b32.rc8", {0x3333'2222, 0x1111'0000}},
      {"prmt.b32.ecl", {0x3333'3222, 0x3211'3210}},
      {"prmt.b32.ecr", {0x3210'2210, 0x1110'0000}},
      {"prmt.b32.rc16", {0x3232'1010, 0x3232'1010}},
  });
  for (const auto& [spelling, mode] : modes) {
    if (matches(usage, spelling)) return Lift::with(mode);
  }
  return {};
}

// set without a Boolean operation. `Read` gives the number that a source stands for.
template <class Source, auto Read>
struct Set {
  u32 operator()(Source a, Source b) const { return relations.between(Read(a), Read(b)) & truth; }

  compare::Relations relations;
  u32 truth;
};

// setp of pairs.
template <class Format>
struct TestPair {
  std::pair<bool, bool> operator()(u32 a, u32 b) const {
    const auto holds = [&](u32 shift) {
      return relations.between(Format::widen(a >> shift), Format::widen(b >> shift)) != 0;
    };
    return {holds(0), holds(16)};
  }

  compare::Relations relations;
};

template <class Lift>
typename Lift::Result comparison_form(const Usage& usage) {
  const isa::Operation& operation = usage.operation();
  if (matches(usage, "setp.cmp.f16x2|bf16x2") && result_count(usage) == 2) {
    return half::by_format(operation.type(), [&]<class Format>(Format) {
      return Lift::with(TestPair<Format>{compare::Relations(operation)});
    });
  }
  if (!matches(usage, "set.cmp{.ftz}.dtype.stype")) return {};
  const auto format = format_of(operation.type());
  const auto truth = static_cast<u32>(format ? encode(*format, 1) : ~u64{0});
  const auto lift = [&]<class Source, auto Read>() {
    return Lift::with(Set<Source, Read>{compare::Relations(operation), truth});
  };
  const isa::Type type = operation.type(1);
  if (flushes(usage))
    return type == isa::Type::f32 ? lift.template operator()<f32, floating::flush<f32>>()
                                  : typename Lift::Result {};
  if (type == isa::Type::f16) return lift.template operator()<u32, half::F16::widen>();
  if (type == isa::Type::bf16) return lift.template operator()<u32, half::BF16::widen>();
  return among<u32, s32, f32>(type, [&]<class T>(T) { return lift.template operator()<T, logic::mov<T>>(); });
}

}  // namespace ptxemu::semantics::seldom

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result seldom_form(const Usage& usage) {
  for (const auto family :
       {seldom::arithmetic_form<Lift>, seldom::bit_form<Lift>, seldom::comparison_form<Lift>}) {
    if (auto lifted = family(usage)) return lifted;
  }
  return {};
}

}  // namespace ptxemu::semantics
