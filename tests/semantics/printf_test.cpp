#include "semantics/printf.hpp"

#include <gtest/gtest.h>

#include <stdexcept>
#include <vector>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {
namespace {

struct Printed {
  std::string text;
  std::vector<unsigned> sizes;      // Of the arguments that were read.
  std::vector<std::size_t> limits;  // Of the strings.
};

// Every address holds "string".
Printed printed(std::string_view format, const std::vector<u64>& arguments = {}, unsigned pointer_bytes = 8) {
  Printed result;
  const auto next_argument = [&](unsigned bytes) {
    result.sizes.push_back(bytes);
    return arguments.at(result.sizes.size() - 1);
  };
  const auto read_string = [&](u64 /*address*/, std::size_t limit) {
    result.limits.push_back(limit);
    return std::string("string").substr(0, limit);
  };
  result.text = format_printf(format, next_argument, read_string, pointer_bytes);
  return result;
}

TEST(Printf, IntegersFollowTheirFlagsAndSizes) {
  EXPECT_EQ(printed("%d %u %#x %o %c", {0xffff'ffff, 0xffff'ffff, 255, 8, 'A'}).text,
            "-1 4294967295 0xff 10 A");
  EXPECT_EQ(printed("[%5d|%-5d|%05d|%+.3d]", {42, 42, 42, 42}).text, "[   42|42   |00042|+042]");
  EXPECT_EQ(printed("%hd %hhu %lld", {0x1'8000, 0x1ff, ~u64{0}}).text, "-32768 255 -1");
}

TEST(Printf, FloatsComeAsF64) {
  const u64 value = to_bits(1234.5);
  EXPECT_EQ(printed("%f %.1e %g %8.0lf %a", {value, value, value, value, to_bits(1.5)}).text,
            "1234.500000 1.2e+03 1234.5     1234 0x1.8p+0");
}

TEST(Printf, EachArgumentIsReadAtItsSize) {
  const std::vector<u64> ones(7, 1);
  EXPECT_EQ(printed("%hd %ld %f %s %p %zu %lld", ones).sizes, (std::vector<unsigned>{4, 8, 8, 8, 8, 8, 8}));
  EXPECT_EQ(printed("%hd %ld %f %s %p %zu %lld", ones, 4).sizes,
            (std::vector<unsigned>{4, 4, 8, 4, 4, 4, 8}));
}

TEST(Printf, AStarTakesTheWidthOrThePrecisionFromAnArgument) {
  EXPECT_EQ(printed("[%*d|%*d|%.*f]", {4, 7, 0xffff'fffc, 7, 1, to_bits(0.75)}).text, "[   7|7   |0.8]");
}

TEST(Printf, AStringIsReadNoFurtherThanItsPrecisionAndNotAtAllAtNull) {
  const Printed result = printed("%.3s %8s %s %p", {16, 16, 0, 0x1234});
  EXPECT_EQ(result.text, "str   string (null) 0x1234");
  EXPECT_EQ(result.limits, (std::vector<std::size_t>{3, max_printf_bytes}));
}

TEST(Printf, WhatIsNoConversionStaysAsWrittenAndTakesNoArgument) {
  EXPECT_EQ(printed("100%% %n %1$d %llld %Lf %").text, "100% %n %1$d %llld %Lf %");
}

TEST(Printf, ConversionsPastTheThirtySecondArgumentStayAsWritten) {
  std::string format;
  for (int i = 0; i < 33; ++i) format += "%d";
  EXPECT_EQ(printed(format, std::vector<u64>(32, 7)).text, std::string(32, '7') + "%d");
}

TEST(Printf, TheTextIsCutAtTheLimit) {
  EXPECT_EQ(printed("x%99999999999999999999d%d", {1}).text.size(), max_printf_bytes);
  EXPECT_EQ(printed("%*d", {0x8000'0000, 1}).text.size(), max_printf_bytes);
  EXPECT_EQ(printed("%.*f", {0x7fff'ffff, 0}).text.size(), max_printf_bytes);
}

TEST(Printf, AFaultInReadingAnArgumentReachesTheCaller) { EXPECT_THROW(printed("%d"), std::out_of_range); }

}  // namespace
}  // namespace ptxemu::semantics
