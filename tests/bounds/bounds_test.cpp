// The engine checks whole rows, runs and batches at once. Under ASan, these also show that it keeps to them.
#include <gtest/gtest.h>

#include "bounds/close_call.hpp"
#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

// --gtest_random_seed=N with --gtest_shuffle tries other kernels.
TEST(Bounds, AnAccessFailsExactlyIfItLeavesItsVariable) {
  constexpr std::uint32_t kernels = 1000;
  const Device device({.threads = 1});
  const std::uint32_t first =
      GTEST_FLAG_GET(shuffle) ? kernels * testing::UnitTest::GetInstance()->random_seed() : 0;
  for (std::uint32_t seed = first; seed < first + kernels; ++seed) {
    const CloseCall call = close_call(seed);
    SCOPED_TRACE(testing::Message() << call.grid << " blocks of " << to_text(call.block) << ":\n"
                                    << call.ptx);
    const LaunchResult result =
        device.load(call.ptx).kernel().launch({.grid = call.grid, .block = call.block});
    ASSERT_EQ(result.status, call.first_bad_block ? Status::illegal_address : Status::success)
        << problems_text(result);
    if (call.first_bad_block) {
      ASSERT_EQ(result.findings.at(0).block.x, *call.first_bad_block);
    }
  }
}

}  // namespace
}  // namespace ptxemu::test
