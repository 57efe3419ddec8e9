#include <gtest/gtest.h>

#include <random>

#include "semantics/common/integer.hpp"

namespace ptxemu::semantics::integer {
namespace {

TEST(Division, InF64IsExactAtAndAroundMultiplesOfEverySize) {
  std::mt19937_64 random;
  for (int trial = 0; trial < 200'000; ++trial) {
    const u64 bits = trial % 8 == 0 ? UINT64_MAX : random(), b = std::max<u64>(bits >> random() % 64, 1);
    const u64 any = random(), multiple = (any >> random() % 64) / b * b;
    for (const u64 a : {multiple - 1, multiple, multiple + 1, any, UINT64_MAX})
      ASSERT_EQ(long_quotient_in_f64(a, b), a / b) << a << " / " << b;
  }
}

}  // namespace
}  // namespace ptxemu::semantics::integer
