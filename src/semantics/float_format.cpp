#include "semantics/float_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ptxemu::semantics {
namespace {

// ± significand 2^exponent
struct Dyadic {
  bool negative;
  u64 significand;
  int exponent;
};

bool rounds_inwards(Rounding rounding, bool negative) {
  return rounding == Rounding::toward_zero || rounding == (negative ? Rounding::up : Rounding::down);
}

// The magnitude in units of 2^place.
u64 round_to_place(const Dyadic& number, int place, Rounding rounding) {
  if (place <= number.exponent) return number.significand << (number.exponent - place);
  // However many more bits are dropped, they are less than half a unit.
  const int dropped = std::min(place - number.exponent, 65);
  const auto kept = static_cast<u64>(u128{number.significand} >> dropped);
  const u128 rest = number.significand - (u128{kept} << dropped);
  const u128 half = u128{1} << (dropped - 1);
  if (rounding == Rounding::nearest_even) return kept + (rest + (kept & 1) > half ? 1 : 0);
  if (rounding == Rounding::nearest_away) return kept + (rest >= half ? 1 : 0);
  return kept + (rest != 0 && !rounds_inwards(rounding, number.negative) ? 1 : 0);
}

// The exponent and the fraction, as if the exponent could grow without bound.
u64 round_magnitude(const FloatFormat& format, const Dyadic& number, Rounding rounding) {
  if (number.significand == 0) return 0;
  const int least_field = format.has_subnormals() ? 1 : 0;
  const int leading = number.exponent + static_cast<int>(std::bit_width(number.significand)) - 1;
  const int field = std::max(leading + format.bias(), least_field);
  const u64 units =
      round_to_place(number, field - format.bias() - static_cast<int>(format.fraction_bits), rounding);
  // The leading one of `units` is not stored. A carry out of the fraction raises the exponent by itself.
  const u64 leading_one = u64{1} << format.fraction_bits;
  return std::max(field * leading_one + units, leading_one) - leading_one;
}

u64 beyond_range(const FloatFormat& format, bool to_greatest) {
  return format.greatest() + (to_greatest || format.top == FloatFormat::Top::numbers ? 0 : 1);
}

u64 with_sign(const FloatFormat& format, bool negative, u64 magnitude) {
  const u64 sign = negative && format.has_sign ? 1 : 0;
  return (sign << format.magnitude_bits() | magnitude) << format.padding;
}

u64 encode_dyadic(const FloatFormat& format, Dyadic number, Rounding rounding, Overflow overflow) {
  number.negative = number.negative && format.has_sign;
  u64 magnitude = round_magnitude(format, number, rounding);
  if (magnitude > format.greatest()) {
    magnitude =
        beyond_range(format, overflow == Overflow::saturate || rounds_inwards(rounding, number.negative));
  }
  return with_sign(format, number.negative, magnitude);
}

}  // namespace

std::optional<FloatFormat> format_of(isa::Type type) {
  using isa::Type;
  // clang-format off
  switch (type) {
    case Type::f64:                                          return formats::binary64;
    case Type::f32:   case Type::f32x2:                      return formats::binary32;
    case Type::tf32:                                         return formats::tf32;
    case Type::f16:   case Type::f16x2:                      return formats::f16;
    case Type::bf16:  case Type::bf16x2:                     return formats::bf16;
    case Type::e5m2:  case Type::e5m2x2:  case Type::e5m2x4: return formats::e5m2;
    case Type::e4m3:  case Type::e4m3x2:  case Type::e4m3x4: return formats::e4m3;
    case Type::e3m2:  case Type::e3m2x2:  case Type::e3m2x4: return formats::e3m2;
    case Type::e2m3:  case Type::e2m3x2:  case Type::e2m3x4: return formats::e2m3;
    case Type::e2m1:  case Type::e2m1x2:  case Type::e2m1x4: return formats::e2m1;
    case Type::ue8m0: case Type::ue8m0x2:                    return formats::ue8m0;
    case Type::ue4m3:                                        return formats::ue4m3;
    default:                                                 return std::nullopt;
  }
  // clang-format on
}

unsigned element_count(isa::Type type) {
  if (isa::name(type).ends_with("x4")) return 4;
  return isa::name(type).ends_with("x2") ? 2 : 1;
}

u64 encode(const FloatFormat& format, f64 value, Rounding rounding, Overflow overflow) {
  if (std::isnan(value)) return with_sign(format, false, low_mask(format.magnitude_bits()));
  const bool negative = std::signbit(value);
  if (std::isinf(value))
    return with_sign(format, negative, beyond_range(format, overflow == Overflow::saturate));
  constexpr FloatFormat source = formats::binary64;
  const u64 fraction = to_bits(value) & low_mask(source.fraction_bits);
  const auto field = static_cast<int>(to_bits(std::fabs(value)) >> source.fraction_bits);
  const u64 leading_one = field == 0 ? 0 : u64{1} << source.fraction_bits;
  const int exponent = std::max(field, 1) - source.bias() - static_cast<int>(source.fraction_bits);
  return encode_dyadic(format, {negative, leading_one | fraction, exponent}, rounding, overflow);
}

u64 encode_integer(const FloatFormat& format, bool negative, u64 magnitude, Rounding rounding) {
  return encode_dyadic(format, {negative, magnitude, 0}, rounding, Overflow::ieee);
}

}  // namespace ptxemu::semantics
