// The seeds of a test that generates its cases.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <vector>

namespace ptxemu::test {

// The same `count` seeds each time; --gtest_shuffle with --gtest_random_seed=N gives others. A build with a
// sanitizer is up to a hundred times slower, and takes the first tenth.
inline std::vector<std::uint32_t> seeds(std::uint32_t count) {
  std::vector<std::uint32_t> all(PTXEMU_SANITIZED ? count / 10 : count);
  std::iota(all.begin(), all.end(),
            GTEST_FLAG_GET(shuffle) ? count * testing::UnitTest::GetInstance()->random_seed() : 0);
  return all;
}

}  // namespace ptxemu::test
