// Which `mul` and `add` are fused. Each answer is what ptxas 13.0 does for sm_90.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

// The square of `a` is 1 + 2^-11 + 2^-24, and rounding drops the last.
constexpr float a = 1 + 0x1p-12F, rounded = 0x1p-11F, fused = 0x1p-11F + 0x1p-24F;

// %a and %b are `a`, as is the parameter, %c is -1, and %p is true. The result is %x.
float result_of(const std::string& body, const std::vector<std::string>& options = {},
                const std::string& target = "sm_90") {
  const std::string text = ".version 8.0\n.target " + target + R"(
.address_size 64
.entry k(.param .u64 data, .param .f32 scale) {
  .reg .f32 %a, %b, %c, %m, %n, %x, %y; .reg .b64 %at; .reg .pred %p, %q;
  ld.param.u64 %at, [data];
  ld.global.f32 %a, [%at]; ld.global.f32 %b, [%at + 4]; ld.global.f32 %c, [%at + 8];
  setp.lt.f32 %p, %c, 0.0;
)" + body + R"(
  st.global.f32 [%at], %x;
}
.section .debug_info { .b8 0 })";
  const Device device;
  const auto data = device.upload(std::vector{a, a, -1.0F, 0.0F});
  const std::vector<std::string_view> images{text};
  EXPECT_TRUE(device.link(images, "<ptx>", options).kernel().launch({}, data, a).clean());
  return data.download()[0];
}

const std::string product = "mul.f32 %m, %a, %b;", sum = "add.f32 %x, %m, %c;";
const std::string guarded_store = "@%p st.global.f32 [%at + 12], %c;";

TEST(Fusion, TakesAProductThatOnlySumsUse) {
  EXPECT_EQ(result_of(product + sum), fused);
  EXPECT_EQ(result_of(product + sum + "add.f32 %y, %m, %a; st.global.f32 [%at + 12], %y;"), fused);
  EXPECT_EQ(result_of(product + sum + "st.global.f32 [%at + 12], %m;"), rounded);
}

TEST(Fusion, FollowsSignsAndOverwrittenFactors) {
  EXPECT_EQ(result_of(product + "neg.f32 %n, %m; sub.f32 %x, %n, %c;"), -fused);
  EXPECT_EQ(result_of(product + "abs.f32 %c, %c; sub.f32 %x, %c, %m;"), -fused);
  EXPECT_EQ(result_of("mul.f32 %a, %a, %b; mov.f32 %b, %c; add.f32 %x, %a, %b;"), fused);
}

TEST(Fusion, PrefersTheFirstOfTwoProducts) {
  EXPECT_EQ(result_of(product + "neg.f32 %y, %a; mul.f32 %n, %y, %a; add.f32 %x, %m, %n;"), 0x1p-24F);
  EXPECT_EQ(result_of(product + "neg.f32 %y, %a; mul.f32 %n, %y, %a; add.f32 %x, %n, %m;"), -0x1p-24F);
}

TEST(Fusion, LeavesItsBlockOnlyWithAConstantOrAParameter) {
  EXPECT_EQ(result_of(product + "mov.f32 %x, %c; @%p add.f32 %x, %m, %c;"), fused);
  EXPECT_EQ(result_of(product + guarded_store + sum), rounded);
  EXPECT_EQ(result_of(product + "membar.gl;" + sum), rounded);
  EXPECT_EQ(result_of("mul.f32 %m, %a, 0f3F800800;" + guarded_store + sum), fused);
  EXPECT_EQ(result_of("ld.param.f32 %y, [scale]; mul.f32 %m, %a, %y;" + guarded_store + sum), fused);
}

TEST(Fusion, NeverTakesALaterProductForOneThatWasKept) {
  // The first trip keeps its product, and the second makes another.
  EXPECT_EQ(
      result_of("again: mul.f32 %m, %a, 2.0; @!%p bra skip; mov.f32 %n, %m; skip: add.rn.f32 %a, %a, %a;"
                "setp.lt.f32 %p, %a, 0.0; setp.lt.f32 %q, %a, 3.0; @%q bra again; add.f32 %x, %n, %c;"),
      2 * a - 1);
}

TEST(Fusion, HeedsModifiersAndOptions) {
  EXPECT_EQ(result_of(product + "add.rn.f32 %x, %m, %c;"), rounded);
  EXPECT_EQ(result_of(product + "add.ftz.f32 %x, %m, %c;"), rounded);
  EXPECT_EQ(result_of(product + "add.sat.f32 %x, %m, %c;"), fused);
  EXPECT_EQ(result_of(product + sum, {"--fmad", "false"}), rounded);
  EXPECT_EQ(result_of(product + sum, {"-O0"}), rounded);
  EXPECT_EQ(result_of(product + sum, {}, "sm_90, debug"), rounded);
}

TEST(Fusion, TakesAQuotientForAProductWithTheReciprocal) {
  // 0x1.555556p-2 is a third and 2^-25 of that.
  EXPECT_EQ(result_of("mul.rn.f32 %y, %c, -3.0; div.full.f32 %m, %y, 3.0;" + sum), 0x1p-25F);
}

}  // namespace
}  // namespace ptxemu::test
