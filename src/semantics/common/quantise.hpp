// The conversions of quantisers and epilogues: those that clamp, and those between small types.
#pragma once

#include "semantics/common/convert.hpp"
#include "semantics/common/integer.hpp"

namespace ptxemu::semantics::quantise {

// What an integer of up to 32 bits holds of a T.
template <class T>
struct Bounds {
  explicit Bounds(isa::Type type) {
    const auto greatest = static_cast<s64>(low_mask(isa::bits(type) - (is_signed(type) ? 1 : 0)));
    most = static_cast<T>(std::min<s64>(greatest, std::numeric_limits<T>::max()));
    least = static_cast<T>(is_signed(type) && std::is_signed_v<T> ? -greatest - 1 : 0);
  }

  T operator()(T a) const { return integer::min(integer::max(a, least), most); }

  T least, most;
};

template <class Word, auto Widen, auto Round>
struct ToSmallInteger {
  s32 operator()(Word a) const { return bounds(convert::to_integer<s32, f32, Round>(Widen(a))); }

  Bounds<s32> bounds;
};

struct Pack {
  u32 operator()(s32 upper, s32 lower) const {
    return (bounds(upper) & ones) << width | (bounds(lower) & ones);
  }

  Bounds<s32> bounds;
  u32 width, ones;
};

struct PackBelow {
  u32 operator()(s32 upper, s32 lower, u32 rest) const { return rest << 2 * pack.width | pack(upper, lower); }

  Pack pack;
};

// .relu, .satfinite and .rz, before a rounding to nearest.
template <class Format>
struct Limits {
  explicit Limits(const isa::Operation& operation)
      : floor(operation.has("relu") ? 0 : NAN),
        greatest(operation.has("satfinite") ? finite : HUGE_VALF),
        cuts(operation.has("rz") ? ~0U : 0) {}

  u32 narrow(f32 a) const {
    const f32 raised = a <= floor ? 0 : a;
    const f32 limited = std::fabs(raised) > greatest ? std::copysign(greatest, raised) : raised;
    const u32 nearest = Format::narrow(limited);
    return nearest + (std::fabs(Format::widen(nearest)) > std::fabs(limited) ? cuts : 0);
  }

  static constexpr f32 finite = decode(Format::format, Format::format.greatest());
  f32 floor, greatest;
  u32 cuts;
};

template <class Format>
struct ToHalf {
  u16 operator()(f32 a) const { return static_cast<u16>(limits.narrow(a)); }

  Limits<Format> limits;
};

template <class Format>
struct ToPair {
  u32 operator()(f32 upper, f32 lower) const { return limits.narrow(upper) << 16 | limits.narrow(lower); }

  Limits<Format> limits;
};

template <class To, class From>
u16 between_halves(u16 a) {
  return convert::to_half<To>(From::widen(a));
}

template <class Format, class From>
u16 through_f64(From a) {
  return convert::to_half<Format>(half::narrow_to_odd(a));
}

template <const FloatFormat& Format>
u16 halves_to_fp8(u32 pair) {
  return convert::to_fp8_pair<Format>(half::F16::widen(pair >> 16), half::F16::widen(pair));
}

// A NaN becomes the greatest number.
inline u8 to_fp4_pair(f32 upper, f32 lower) {
  const auto narrow = [](f32 a) {
    constexpr f32 greatest = decode(formats::e2m1, formats::e2m1.greatest());
    const u32 magnitude =
        half::narrow_magnitude<formats::e2m1>(std::fabs(a) < greatest ? std::fabs(a) : greatest);
    return std::isnan(a) ? magnitude : (to_bits(a) >> 28 & 8) | magnitude;
  };
  return static_cast<u8>(narrow(upper) << 4 | narrow(lower));
}

// Moved into the fields of an f16, an fp4 is off by a power of two.
inline u32 from_fp4_pair(u8 pair) {
  const auto widen = [](u32 a) {
    constexpr f32 scale = 1 << (formats::f16.bias() - formats::e2m1.bias());
    return half::F16::narrow(half::F16::widen((a & 8) << 12 | (a & 7) << 9) * scale);
  };
  return widen(pair >> 4) << 16 | widen(pair);
}

inline u32 to_tf32(f32 a) {
  const u32 number = (to_bits(a) + 0xfff + (to_bits(a) >> 13 & 1)) & 0xffff'e000;
  return std::isnan(a) ? 0x7fff'e000 : number;
}

template <class Lift, class Word, auto Widen>
typename Lift::Result to_small_integer(const Usage& usage) {
  return convert::by_integer_rounding<f32>(usage, [&]<auto Round>() {
    return Lift::with(ToSmallInteger<Word, Widen, Round>{Bounds<s32>(usage.operation().type())});
  });
}

template <class Lift, class Format>
typename Lift::Result to_halves(const Usage& usage) {
  const Limits<Format> limits(usage.operation());
  if (matches(usage, "cvt.rn|rz{.relu}{.satfinite}.f16|bf16.f32")) return Lift::with(ToHalf<Format>{limits});
  if (matches(usage, "cvt.rn|rz{.relu}{.satfinite}.f16x2|bf16x2.f32"))
    return Lift::with(ToPair<Format>{limits});
  if (matches(usage, "cvt.irnd.f16.f16") || matches(usage, "cvt.irnd.bf16.bf16")) {
    return convert::by_integer_rounding<f32>(
        usage, []<auto Round>() { return Lift::with(half::Instruction<Format, u16, Calls<Round>>{}); });
  }
  if (matches(usage, "cvt.rn.f16|bf16.f64")) return Lift::template of<through_f64<Format, f64>>();
  return {};
}

}  // namespace ptxemu::semantics::quantise

namespace ptxemu::semantics {

// It comes after convert_form, which has quicker loops for some of these.
template <class Lift>
typename Lift::Result quantise_form(const Usage& usage) {
  using namespace quantise;
  using half::BF16, half::F16;
  if (usage.operation().opcode != "cvt" || is_demoted(usage)) return {};
  const isa::Type to = usage.operation().type();
  if (matches(usage, "cvt.irnd{.ftz}{.sat}.u8|s8|u16|s16|s32.f32")) {
    return flushes(usage) ? to_small_integer<Lift, f32, floating::flush<f32>>(usage)
                          : to_small_integer<Lift, f32, convert::cast<f32, f32>>(usage);
  }
  if (matches(usage, "cvt.irnd{.sat}.u8|s8|u16|s16|s32.f16"))
    return to_small_integer<Lift, u16, convert::from_f16>(usage);
  if (matches(usage, "cvt.irnd{.sat}.u8|s8|u16|s16|s32.bf16"))
    return to_small_integer<Lift, u16, convert::from_bf16>(usage);
  if (matches(usage, "cvt.sat.u8|s8|u16|s16|u32.s32")) return Lift::with(Bounds<s32>(to));
  if (matches(usage, "cvt.sat.u8|s8|u16|s16|s32.u32")) return Lift::with(Bounds<u32>(to));
  if (usage.operation().has("pack")) {
    const Pack pack{Bounds<s32>(to), isa::bits(to), static_cast<u32>(low_mask(isa::bits(to)))};
    if (matches(usage, "cvt.pack.sat.dtype.s32")) return Lift::with(pack);
    if (matches(usage, "cvt.pack.sat.dtype.s32.b32")) return Lift::with(PackBelow{pack});
  }
  if (matches(usage, "cvt.rn.satfinite.e4m3x2.f16x2"))
    return Lift::template of<halves_to_fp8<formats::e4m3>>();
  if (matches(usage, "cvt.rn.satfinite.e5m2x2.f16x2"))
    return Lift::template of<halves_to_fp8<formats::e5m2>>();
  if (matches(usage, "cvt.rn.satfinite.e2m1x2.f32")) return Lift::template of<to_fp4_pair>();
  if (matches(usage, "cvt.rn.f16x2.e2m1x2")) return Lift::template of<from_fp4_pair>();
  if (matches(usage, "cvt{.ftz}.f32.f32")) return floating::lift_f32<Lift, convert::cast<f32, f32>>(usage);
  if (matches(usage, "cvt{.rn}.f16.bf16")) return Lift::template of<between_halves<F16, BF16>>();
  if (matches(usage, "cvt{.rn}.bf16.f16")) return Lift::template of<between_halves<BF16, F16>>();
  if (matches(usage, "cvt.rn.tf32.f32")) return Lift::template of<to_tf32>();
  if (matches(usage, "cvt.rn.bf16.atype")) {
    if (auto lifted = among<s8, u8, s16, u16, s32, u32>(usage.operation().type(1), []<class From>(From) {
          return Lift::template of<through_f64<BF16, From>>();
        }))
      return lifted;
  }
  return half::by_format(to, [&]<class Format>(Format) { return to_halves<Lift, Format>(usage); });
}

}  // namespace ptxemu::semantics
