#include "semantics/common/half.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ptxemu::semantics::half {
namespace {

// Products that leave the range of f32, with addends that are near enough for f64 to hold the sum exactly.
TEST(Bf16, FmaRoundsOnceAtBothEndsOfTheRange) {
  std::mt19937 random(1);
  const auto near = [&](int exponent) {
    return BF16::widen(BF16::narrow(std::ldexp(static_cast<f32>(static_cast<int>(random() % 511) - 255),
                                               exponent - 8 + static_cast<int>(random() % 5) - 2)));
  };
  for (int round = 0; round < 100'000; ++round) {
    const int exponent = round % 2 == 0 ? -66 : 64;
    const f32 a = near(exponent), b = near(exponent), c = near(round % 2 == 0 ? -130 : 125);
    ASSERT_EQ(BF16::narrow(BF16::fma(a, b, c)), encode(formats::bf16, f64{a} * b + c))
        << a << " " << b << " " << c;
  }
}

}  // namespace
}  // namespace ptxemu::semantics::half
