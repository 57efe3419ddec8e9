#include "semantics/float_format.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>

#include "semantics/common/convert.hpp"
#include "semantics/common/half.hpp"

namespace ptxemu::semantics {
namespace {

struct KnownFormat {
  isa::Type type;
  f64 least;  // Above zero.
  f64 greatest;
};

// From the OCP specifications of 8-bit and microscaling formats, and from IEEE 754.
constexpr auto known_formats = std::to_array<KnownFormat>({
    {isa::Type::e2m1, 0.5, 6},
    {isa::Type::e2m3, 0.125, 7.5},
    {isa::Type::e3m2, 0.0625, 28},
    {isa::Type::e4m3, 0x1p-9, 448},
    {isa::Type::ue4m3, 0x1p-9, 448},
    {isa::Type::e5m2, 0x1p-16, 57344},
    {isa::Type::f16, 0x1p-24, 65504},
    {isa::Type::bf16, 0x1p-133, 0x1.fep127},
    {isa::Type::tf32, 0x1p-136, 0x1.ffcp127},
});

TEST(FloatFormat, EachHasItsPublishedRange) {
  for (const KnownFormat& known : known_formats) {
    const FloatFormat format = *format_of(known.type);
    EXPECT_EQ(decode(format, u64{1} << format.padding), known.least) << isa::name(known.type);
    EXPECT_EQ(decode(format, encode(format, 1e300, Rounding::up, Overflow::saturate)), known.greatest);
  }
}

// Every rounding, at and between the numbers that `low` and the next bits stand for.
bool rounds_between_neighbours(const FloatFormat& format, u64 index) {
  const u64 low = index << format.padding;
  const u64 high = (index + 1) << format.padding;
  const f64 start = decode(format, low);
  const f64 middle = (start + decode(format, high)) / 2;
  const f64 above_start = std::nextafter(start, middle);
  return encode(format, start, Rounding::up) == low && encode(format, above_start, Rounding::up) == high &&
         encode(format, middle, Rounding::down) == low &&
         encode(format, middle, Rounding::toward_zero) == low &&
         encode(format, middle, Rounding::nearest_away) == high &&
         encode(format, middle) == (index % 2 == 0 ? low : high) &&
         encode(format, std::nextafter(middle, 0.0)) == low &&
         encode(format, std::nextafter(middle, 1e300)) == high &&
         (!format.has_sign ||
          decode(format, encode(format, -above_start, Rounding::down)) == -decode(format, high));
}

TEST(FloatFormat, EveryGapBetweenTwoNumbersIsRoundedAsEachModeSays) {
  for (const KnownFormat& known : known_formats) {
    const FloatFormat format = *format_of(known.type);
    for (u64 index = 0; index < format.greatest(); ++index) {
      ASSERT_TRUE(rounds_between_neighbours(format, index)) << isa::name(known.type) << " " << index;
    }
  }
}

TEST(FloatFormat, OverflowGivesWhatTheFormatHasBeyondItsNumbers) {
  EXPECT_EQ(encode(formats::f16, 65520), 0x7c00U);
  EXPECT_EQ(encode(formats::f16, -1e9, Rounding::up), 0xfbffU);
  EXPECT_EQ(encode(formats::e4m3, 500), 0x7fU);
  EXPECT_EQ(encode(formats::e2m1, -500), 0xfU);
  EXPECT_EQ(encode(formats::e5m2, std::numeric_limits<f64>::infinity(), Rounding::toward_zero), 0x7cU);
}

TEST(FloatFormat, AnIntegerOf64BitsIsRoundedOnce) {
  EXPECT_EQ(encode_integer(formats::binary32, false, 0x8000'0080'0000'0001, Rounding::nearest_even),
            0x5f00'0001U);
  EXPECT_EQ(encode_integer(formats::binary64, true, ~u64{0}, Rounding::up), 0xc3ef'ffff'ffff'ffffU);
}

template <class Half>
void expect_agreement(const FloatFormat& format) {
  for (u32 bits = 0; bits < 0x10000; ++bits) {
    ASSERT_EQ(to_bits(Half::widen(bits)), to_bits(decode(format, bits))) << bits;
    // Ties, and their neighbours, for normal numbers of either format.
    for (const u32 below : {0x0000, 0x0fff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001}) {
      const auto value = from_bits<f32>(bits << 16 | below);
      ASSERT_EQ(Half::narrow(value), encode(format, value)) << value;
    }
  }
}

TEST(FloatFormat, TheVectorPathsOfF16AndBf16AgreeWithTheGeneralOne) {
  expect_agreement<half::F16>(formats::f16);
  expect_agreement<half::BF16>(formats::bf16);
}

template <const FloatFormat& Format>
void expect_fp8_agreement() {
  for (u32 bits = 0; bits < 0x10000; ++bits) {
    const auto tie = from_bits<f32>(bits << 16);
    const auto beyond = from_bits<f32>(bits << 16 | 1);
    const auto narrow = [](f32 a) { return encode(Format, a, Rounding::nearest_even, Overflow::saturate); };
    ASSERT_EQ(convert::to_fp8_pair<Format>(tie, beyond), narrow(tie) << 8 | narrow(beyond)) << tie;
    const auto widen = [](u32 a) { return encode(formats::f16, decode(Format, a)); };
    ASSERT_EQ(convert::from_fp8_pair<Format>(bits), widen(bits >> 8) << 16 | widen(bits)) << bits;
  }
}

TEST(FloatFormat, TheVectorPathsOfFp8AgreeWithTheGeneralOne) {
  expect_fp8_agreement<formats::e4m3>();
  expect_fp8_agreement<formats::e5m2>();
}

}  // namespace
}  // namespace ptxemu::semantics
