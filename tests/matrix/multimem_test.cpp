#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

// %all stands for three buffers of four words. %r0 to %r3 end up in a fourth.
struct Multimem : testing::Test {
  using Four = std::vector<std::uint32_t>;

  std::string run(const std::string& body, const LaunchConfig& config = {}) const {
    constexpr Address all{0x7000'0000'0000};
    map_multicast(device, all, 16, {copies[0].address(), copies[1].address(), copies[2].address()});
    const std::string text = R"(.version 9.1
.target sm_100a
.address_size 64
.entry k(.param .u64 all, .param .u64 out) {
  .reg .b32 %r<4>; .reg .b64 %all, %out; ld.param.u64 %all, [all]; ld.param.u64 %out, [out];
  mov.u32 %r0, %tid.x; mov.u32 %r1, 0; mov.u32 %r2, 0; mov.u32 %r3, 0;
)" + body + "st.v4.b32 [%out], {%r0, %r1, %r2, %r3}; }";
    return problems_text(device.load(text).kernel().launch(config, all, out));
  }

  std::uint32_t reduced(const char* how, std::uint32_t a, std::uint32_t b, std::uint32_t c) {
    copies = {device.upload(Four(4, a)), device.upload(Four(4, b)), device.upload(Four(4, c))};
    EXPECT_EQ(run(fmt::format("multimem.ld_reduce.{} %r0, [%all+4];", how)), "");
    return out.download()[0];
  }

  Device device{{.gpu = "sm_100", .check = "all"}};
  std::vector<Buffer<std::uint32_t>> copies{device.upload(Four{1, 2, 3, 4}),
                                            device.upload(Four{10, 20, 30, 40}),
                                            device.allocate<std::uint32_t>(4, "third")};
  Buffer<std::uint32_t> out = device.allocate<std::uint32_t>(4);
};

TEST_F(Multimem, ALoadReducesAllCopies) {
  EXPECT_EQ(reduced("add.u32", 1, 20, 300), 321U);
  EXPECT_EQ(reduced("min.s32", 1, -5, 3), -5U);
  EXPECT_EQ(reduced("relaxed.sys.xor.b32", 1, 3, 4), 6U);
  EXPECT_EQ(reduced("add.f32", 0x3f80'0000, 0x4000'0000, 0x4080'0000), 0x40e0'0000U);
  // The low halves are 2048, 1 and 1.
  EXPECT_EQ(reduced("add.f16x2", 0x3c00'6800, 0x3c00'3c00, 0x3c00'3c00), 0x4200'6800U);
  EXPECT_EQ(reduced("add.acc::f32.f16x2", 0x3c00'6800, 0x3c00'3c00, 0x3c00'3c00), 0x4200'6801U);
  EXPECT_EQ(reduced("max.bf16x2", 0xbf80'3f80, 0xc000'4000, 0xc040'0000), 0xbf80'4000U);
  EXPECT_EQ(reduced("add.acc::f16.e4m3x4", 0x7e38'b858, 0x7e38'b838, 0x0038'0038), 0x7e44'c059U);
}

TEST_F(Multimem, StoresAndReductionsReachEachCopy) {
  EXPECT_EQ(run("multimem.st.b32 [%all+4], 7; multimem.red.add.u32 [%all+4], 2; bar.sync 0;"), "");
  EXPECT_EQ(copies[0].download(), (Four{1, 9, 3, 4}));
  EXPECT_EQ(copies[2].download()[1], 9U);
  EXPECT_EQ(run(R"(.shared .align 16 .b32 tile[4]; st.shared.v4.b32 [tile], {5, 6, 7, 8}; fence.proxy.async;
multimem.cp.async.bulk.global.shared::cta.bulk_group [%all], [tile], 16;
cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
multimem.ld_reduce.add.v4.f32 {%r0, %r1, %r2, %r3}, [%all];)"),
            "");
  EXPECT_EQ(out.download(), (Four{15, 18, 21, 24}));
}

TEST_F(Multimem, IsCheckedLikeOtherAccesses) {
  using testing::HasSubstr;
  EXPECT_THAT(run("multimem.ld_reduce.add.u32 %r0, [%all];"), HasSubstr("nothing written at `third`"));
  EXPECT_THAT(run("multimem.st.b32 [%all], %r0; mov.u32 %r0, 0;", {.block = 2}),
              HasSubstr("race in global memory"));
  EXPECT_THAT(run("multimem.st.b32 [%out], 1;"), HasSubstr("outside multicast memory"));
  EXPECT_THAT(run("multimem.st.b32 [%all+16], 1;"), HasSubstr("outside multicast memory"));
  EXPECT_THAT(run("st.b32 [%all], 1;"), HasSubstr("out-of-bounds"));
  EXPECT_THROW(map_multicast(device, Address{0x1000}, 32, {out.address()}), Error);
}

}  // namespace
}  // namespace ptxemu::test
