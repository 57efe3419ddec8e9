// The bits of every floating-point format, from fp4 to f64. Nothing here depends on the host's rounding mode.
#pragma once

#include <optional>

#include "isa/type.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

struct FloatFormat {
  // What the largest exponent holds.
  enum class Top : u8 { infinity_and_nans, numbers_and_one_nan, numbers };

  unsigned exponent_bits = 0;
  unsigned fraction_bits = 0;
  Top top = Top::infinity_and_nans;
  bool has_sign = true;
  unsigned padding = 0;  // Unused bits below the fraction.

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr unsigned magnitude_bits() const { return exponent_bits + fraction_bits; }
  // A format with no fraction has no zero either: its least exponent is one like any other.
  constexpr bool has_subnormals() const { return fraction_bits > 0; }

  // Of the greatest number, less the padding. An infinity is the next above it.
  constexpr u64 greatest() const {
    const u64 ones = low_mask(magnitude_bits());
    if (top == Top::infinity_and_nans) return ones - (u64{1} << fraction_bits);
    return top == Top::numbers ? ones : ones - 1;
  }

  bool operator==(const FloatFormat&) const = default;
};

namespace formats {
inline constexpr FloatFormat binary64{11, 52};
inline constexpr FloatFormat binary32{8, 23};
inline constexpr FloatFormat tf32{.exponent_bits = 8, .fraction_bits = 10, .padding = 13};
inline constexpr FloatFormat f16{5, 10};
inline constexpr FloatFormat bf16{8, 7};
inline constexpr FloatFormat e5m2{5, 2};
inline constexpr FloatFormat e4m3{4, 3, FloatFormat::Top::numbers_and_one_nan};
inline constexpr FloatFormat e3m2{3, 2, FloatFormat::Top::numbers};
inline constexpr FloatFormat e2m3{2, 3, FloatFormat::Top::numbers};
inline constexpr FloatFormat e2m1{2, 1, FloatFormat::Top::numbers};
inline constexpr FloatFormat ue8m0{8, 0, FloatFormat::Top::numbers_and_one_nan, false};
inline constexpr FloatFormat ue4m3{4, 3, FloatFormat::Top::numbers_and_one_nan, false};
}  // namespace formats

// Of the type, or of each element of a packed one. Empty if it is not floating-point.
std::optional<FloatFormat> format_of(isa::Type type);

// 2 for f16x2, 4 for e4m3x4, and 1 for a type that is not packed.
unsigned element_count(isa::Type type);

// The exact value of the low bits, in any format but binary64. Padding is ignored.
constexpr f32 decode(const FloatFormat& format, u64 bits) {
  bits >>= format.padding;
  const auto magnitude = static_cast<u32>(bits & low_mask(format.magnitude_bits()));
  const u32 sign = format.has_sign ? static_cast<u32>(bits >> format.magnitude_bits()) << 31 : 0;
  const u32 aligned = magnitude << (23 - format.fraction_bits);
  if (magnitude > format.greatest()) {
    const bool has_payload = format.top == FloatFormat::Top::infinity_and_nans;
    return from_bits<f32>(sign | (has_payload ? 0x7f80'0000 | aligned : 0x7fff'ffff));
  }
  if (!format.has_subnormals() && magnitude == 0) return 0x1p-127F;
  if (format.exponent_bits == 8) return from_bits<f32>(sign | aligned);
  const u32 rebias = static_cast<u32>(127 - format.bias()) << 23;
  if (magnitude >> format.fraction_bits != 0) return from_bits<f32>(sign | (aligned + rebias));
  const auto last_place = from_bits<f32>(rebias + (1 << 23) - (format.fraction_bits << 23));
  return from_bits<f32>(sign | to_bits(static_cast<f32>(magnitude) * last_place));
}

// Likewise, in any format.
constexpr f64 decode_wide(const FloatFormat& format, u64 bits) {
  return format == formats::binary64 ? from_bits<f64>(bits) : decode(format, bits);
}

enum class Rounding : u8 { nearest_even, nearest_away, toward_zero, down, up };

enum class Overflow : u8 {
  ieee,      // To infinity, if the rounding goes that way. NaN stands in for it, or else the greatest number.
  saturate,  // To the greatest number, and infinities too: .satfinite.
};

// Rounds once. A NaN gives all ones under a clear sign, which is the greatest number in a format without
// NaNs. A format without a sign takes the magnitude.
u64 encode(const FloatFormat& format, f64 value, Rounding rounding = Rounding::nearest_even,
           Overflow overflow = Overflow::ieee);

// Likewise for an integer, which f64 may not hold.
u64 encode_integer(const FloatFormat& format, bool negative, u64 magnitude, Rounding rounding);

// A subnormal becomes a zero of the same sign.
constexpr u64 flush_bits(const FloatFormat& format, u64 bits) {
  const u64 fraction = low_mask(format.fraction_bits + format.padding);
  const u64 exponent = low_mask(format.magnitude_bits() + format.padding) & ~fraction;
  return (bits & exponent) == 0 ? bits & ~fraction : bits;
}

}  // namespace ptxemu::semantics
