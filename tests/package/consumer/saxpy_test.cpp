#include <ptxemu/gtest.hpp>
#include <thread>
#include <vector>

using Kind = ptxemu::Finding::Kind;

TEST(Saxpy, ScalesAndAdds) {
  ptxemu::Device device;
  auto saxpy = device.load_file("saxpy.ptx").kernel("saxpy");
  auto x = device.upload(std::vector<float>{0, 1, 2});
  auto y = device.upload(std::vector<float>{10, 20, 30});
  EXPECT_THAT(saxpy.launch({.grid = 1, .block = 32}, 3, 2.0f, x, y), ptxemu::RunsClean());
  EXPECT_THAT(y.download(), testing::ElementsAre(10, 22, 34));
}

TEST(Saxpy, ReadsPastAShortBuffer) {
  ptxemu::Device device({.gpu = "a100", .check = "all"});
  auto x = device.upload(std::vector<float>{0, 1, 2}, "x");
  auto result = device.load_file("saxpy.ptx").kernel().launch({.grid = 1, .block = 32}, 4, 2.0f, x, x);
  EXPECT_THAT(result, ptxemu::HasFinding(Kind::out_of_bounds, testing::HasSubstr("`x`")));
  EXPECT_THAT(result, ptxemu::HasStatus(ptxemu::Status::illegal_address));
  EXPECT_THAT(result, ptxemu::Prints(""));

  EXPECT_THAT(result, testing::Not(testing::AnyOf(ptxemu::RunsClean(), ptxemu::HasFinding(Kind::race),
                                                  ptxemu::Prints("x"),
                                                  ptxemu::HasFinding(Kind::out_of_bounds, "other"),
                                                  ptxemu::HasStatus(ptxemu::Status::success))));
  EXPECT_THAT(testing::PrintToString(result), testing::HasSubstr("saxpy.ptx:"));
}

TEST(Saxpy, RunsOnTwoDevicesFromTwoThreads) {
  const auto add_up = [](const char* gpu, float step) {
    ptxemu::Device device({.gpu = gpu});
    auto saxpy = device.load_file("saxpy.ptx").kernel();
    auto x = device.upload(std::vector<float>(1000, step));
    auto y = device.upload(std::vector<float>(1000, 0));
    for (int i = 0; i < 50; ++i)
      EXPECT_THAT(saxpy.launch({.grid = 8, .block = 128}, 1000, 1.0f, x, y), ptxemu::RunsClean());
    EXPECT_THAT(y.download(), testing::Each(50 * step));
  };
  const std::jthread other(add_up, "v100", 1.0f);
  add_up("h100", 3.0f);
}
