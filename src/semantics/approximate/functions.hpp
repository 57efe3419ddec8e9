// The approximate instructions on f32: what ptxas puts around the unit. Without .ftz it scales subnormals.
//
// Each is a tabulated form, as form.hpp has them.
#pragma once

#include "semantics/approximate/unit.hpp"

namespace ptxemu::semantics::approximate {

// A multiplication by this brings a subnormal into range. With .ftz the unit takes it for zero.
template <bool Flushes>
f32 if_subnormal(f32 a, f32 scale, f32 otherwise = 1) {
  return !Flushes && std::fabs(a) < least_normal ? scale : otherwise;
}

inline f32 canonical(f32 a) { return std::isnan(a) ? not_a_number : a; }

template <bool Flushes>
f32 flushed(f32 a) {
  return Flushes && std::fabs(a) < least_normal ? std::copysign(0.0F, a) : a;
}

// div.approx has no scale for a divisor whose reciprocal is subnormal, and div.full has one.
template <bool IsFull, bool Flushes>
struct Div {
  static constexpr const auto& table = reciprocal_table;

  // With the addend that lowering has fused with it.
  static f32 of(auto look_up, f32 a, f32 b, f32 c) {
    const auto [dividend, reciprocal] = factors(look_up, a, b);
    return canonical(flushed<Flushes>(std::fma(dividend, reciprocal, flushed<Flushes>(c))));
  }
  static f32 of(auto look_up, f32 a, f32 b) {
    const auto [dividend, reciprocal] = factors(look_up, a, b);
    return canonical(flushed<Flushes>(dividend * reciprocal));
  }

  static std::pair<f32, f32> factors(auto look_up, f32 a, f32 b) {
    const f32 scale = if_subnormal<Flushes>(b, 0x1p24F, IsFull && std::fabs(b) > 0x1p126F ? 0.25F : 1);
    return {flushed<Flushes>(a * scale), unit::rcp(look_up, b * scale)};
  }
};

template <bool Flushes>
using DivApprox = Div<false, Flushes>;
template <bool Flushes>
using DivFull = Div<true, Flushes>;

template <bool Flushes>
struct Rcp {
  static constexpr const auto& table = reciprocal_table;

  static f32 of(auto look_up, f32 a) {
    return Flushes ? unit::rcp(look_up, a) : DivFull<false>::of(look_up, 1, a);
  }
};

template <bool Flushes>
struct Rsqrt {
  static constexpr const auto& table = reciprocal_root_table;

  static f32 of(auto look_up, f32 a) {
    return canonical(unit::rsqrt(look_up, a * if_subnormal<Flushes>(a, 0x1p24F)) *
                     if_subnormal<Flushes>(a, 0x1p12F));
  }
};

template <bool Flushes>
struct Sqrt {
  static constexpr const auto& table = root_table;

  static f32 of(auto look_up, f32 a) {
    return canonical(unit::sqrt(look_up, a * if_subnormal<Flushes>(a, 0x1p24F)) *
                     if_subnormal<Flushes>(a, 0x1p-12F));
  }
};

template <bool Flushes>
struct Ex2 {
  static constexpr const auto& table = exponential_table;

  static f32 of(auto look_up, f32 a) {
    const bool is_halved = !Flushes && a < -126;
    const f32 power = unit::ex2(look_up, a * (is_halved ? 0.5F : 1));
    // A product that underflows takes a host a hundred cycles, so one that is surely zero is not made.
    const f32 root = a > -151 ? power : 0;
    return canonical(power * (is_halved ? root : 1));
  }
};

template <bool Flushes>
struct Lg2 {
  static constexpr const auto& table = logarithm_table;

  static f32 of(auto look_up, f32 a) {
    return canonical(unit::lg2(look_up, a * if_subnormal<Flushes>(a, 0x1p24F)) -
                     if_subnormal<Flushes>(a, 24, 0));
  }
};

template <bool IsCosine>
struct Wave {
  static constexpr const auto& table = sine_table;

  static f32 of(auto look_up, f32 a) {
    constexpr f32 turns_in_a_radian = 0x1.45f306p-3F;
    const f32 wave = unit::sin(look_up, unit::cut(f64{std::fabs(a)} * turns_in_a_radian), IsCosine ? 1 : 0);
    const f32 with_sign = from_bits<f32>(to_bits(wave) ^ (IsCosine ? 0 : to_bits(a) & 0x8000'0000));
    return std::fabs(a) < infinity ? with_sign : not_a_number;
  }
};

using Sin = Wave<false>;
using Cos = Wave<true>;

// For one value.
template <class Form, class... Sources>
f32 evaluate(Sources... sources) {
  return Form::of([](u32 index) { return Form::table(index); }, sources...);
}

}  // namespace ptxemu::semantics::approximate
