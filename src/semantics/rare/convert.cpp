// cvt between any two types.
#include "semantics/common/convert.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "semantics/float_format.hpp"
#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::rare {
namespace {

constexpr f64 units_of_s2f6 = 64;

// One side of a conversion.
struct Side {
  explicit Side(isa::Type named)
      : type(named),
        format(format_of(named)),
        count(element_count(named)),
        width(isa::bits(named) / count),
        has_sign(is_signed(named) || is_fixed_point()) {}

  bool is_fixed_point() const { return type == isa::Type::s2f6x2; }
  bool is_integer() const { return !format && !is_fixed_point(); }

  s128 integer(u64 bits) const { return number_in(bits, width, has_sign); }
  u64 clamped(s128 value) const { return static_cast<u64>(clamp_to(value, width, has_sign)); }

  isa::Type type;
  std::optional<FloatFormat> format;  // Empty for an integer, and in fixed point.
  unsigned count;
  unsigned width;  // Of an element.
  bool has_sign;
};

class Converter {
 public:
  explicit Converter(const Usage& usage)
      : to_(usage.operation().type(0)),
        from_(usage.operation().type(1)),
        rounding_(named_rounding(usage.operation())),
        overflow_(usage.operation().has("satfinite") ? Overflow::saturate : Overflow::ieee),
        saturates_(usage.operation().has("sat")),
        relu_(usage.operation().has("relu")),
        stochastic_(usage.operation().has("rs")),
        scaled_(usage.operation().has("scaled::n2::ue8m0")),
        // The code that ptxas makes has no flush on the way to f16.
        flushes_source_(flushes(usage) && from_.type == isa::Type::f32 && to_.type != isa::Type::f16),
        flushes_result_(flushes(usage) && to_.type == isa::Type::f32) {
    if (matches(usage, "cvt.irnd{.ftz}{.sat}.dtype.atype")) {
      to_whole_ = convert::by_integer_rounding<f64>(usage, []<auto Round>() { return Round; });
    }
  }

  // Sources that are not packed come with the upper element first.
  u64 operator()(Sources sources) const {
    if (from_.is_integer()) return from_integer(from_.integer(sources[0]));
    if (to_.is_integer()) return to_integer(read(sources[0]));
    return pack_elements(to_.count, to_.width, [&](unsigned i) {
      const f64 value =
          read(from_.count > 1 ? element_of(sources[0], from_.width, i) : sources[to_.count - 1 - i]);
      const unsigned last = to_.count / from_.count;
      const f64 scale = scaled_ ? decode(formats::ue8m0, element_of(sources[last], 8, i)) : 1;
      if (to_.is_fixed_point()) return to_fixed_point(value / scale);
      if (stochastic_) return to_float(nudged(value, random_fraction(sources[last], i)));
      return to_float(scaled_ ? value * scale : value);
    });
  }

 private:
  f64 read(u64 bits) const {
    if (from_.is_fixed_point()) return static_cast<f64>(from_.integer(bits)) / units_of_s2f6;
    const f64 value = decode_wide(*from_.format, flushes_source_ ? flush_bits(*from_.format, bits) : bits);
    return to_whole_ != nullptr ? to_whole_(value) : value;
  }

  u64 from_integer(s128 value) const {
    if (!to_.format) return saturates_ ? to_.clamped(value) : static_cast<u64>(value);
    if (saturates_) value = value > 0 ? 1 : 0;
    return encode_integer(*to_.format, value < 0, static_cast<u64>(value < 0 ? -value : value), rounding_);
  }

  u64 to_integer(f64 whole) const {
    if (std::isnan(whole)) return convert::integer_of_nan(to_.width, from_.type == isa::Type::f64);
    return to_.clamped(static_cast<s128>(std::clamp(whole, -0x1p64, 0x1p64)));
  }

  u64 to_fixed_point(f64 value) const {
    const f64 units = std::isnan(value) ? INT8_MAX : std::nearbyint(value * units_of_s2f6);
    return static_cast<u8>(static_cast<int>(std::clamp<f64>(units, relu_ ? 0 : INT8_MIN, INT8_MAX)));
  }

  u64 to_float(f64 value) const {
    if (saturates_) value = floating::saturate(value);
    if (relu_) value = floating::relu(value);
    if (to_.type == isa::Type::f64) return to_bits(floating::with_gpu_nan(value, value));
    const u64 bits = encode(*to_.format, value, rounding_, overflow_);
    return flushes_result_ ? flush_bits(*to_.format, bits) : bits;
  }

  // Of four elements, two share 16 bits. The manual does not say how: here the upper one has them reversed.
  f64 random_fraction(u64 random, unsigned index) const {
    const unsigned bits = std::min(formats::binary32.fraction_bits - to_.format->fraction_bits, 16U);
    u64 own = element_of(random, 16, index * 2 / to_.count) & low_mask(bits);
    if (to_.type == isa::Type::e2m1x4)
      own = element_of(random, 8, index / 2) | element_of(random, 8, 2 + index / 2) << 8;
    if (to_.count == 4 && index % 2 != 0) {
      u64 reversed = 0;
      for (unsigned bit = 0; bit < bits; ++bit) reversed = reversed << 1 | (own >> bit & 1);
      own = reversed;
    }
    return std::ldexp(static_cast<f64>(own), -static_cast<int>(bits));
  }

  // .rs: adds the random bits to those that are about to be dropped, and drops them.
  f64 nudged(f64 value, f64 addend) const {
    if (!std::isfinite(value)) return value;
    const FloatFormat& format = *to_.format;
    const int place = std::max(std::ilogb(value), 1 - format.bias()) - static_cast<int>(format.fraction_bits);
    return std::copysign(std::ldexp(std::trunc(std::ldexp(std::fabs(value), -place) + addend), place), value);
  }

  Side to_;
  Side from_;
  Rounding rounding_;
  Overflow overflow_;
  bool saturates_;
  bool relu_;
  bool stochastic_;
  bool scaled_;
  bool flushes_source_;
  bool flushes_result_;
  f64 (*to_whole_)(f64) = nullptr;
};

// As the code that ptxas makes does it, on top of the plain form.
u32 to_tf32_away_finite(f32 a) {
  const u32 rounded = convert::to_tf32_away(a);
  return std::isinf(from_bits<f32>(rounded)) ? rounded - 0x2000 : rounded;
}

}  // namespace

LaneFunction convert_function(const Usage& usage) {
  if (matches(usage, "cvt.rna.satfinite.tf32.f32")) return OneLane::of<to_tf32_away_finite>();
  if (matches(usage, "cvt.irnd{.ftz}{.sat}.dtype.atype") ||
      matches(usage, "cvt{.rnd}{.ftz}{.sat}{.relu}{.satfinite}{.scaled::n2::ue8m0}.dtype.atype") ||
      matches(usage, "cvt.rs{.relu}{.satfinite}.dtype.f32")) {
    return returning(Converter(usage));
  }
  return {};
}

}  // namespace ptxemu::semantics::rare
