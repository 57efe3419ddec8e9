// A framework's own defect is counted as known, and its user's in the same kernel is still found.
#include "checkers/bench.hpp"

namespace ptxemu::test {
namespace {

using testing::HasSubstr;

LaunchResult run_as(const std::string& kernel, const std::string& body, const LaunchConfig& config,
                    const std::string& declarations = "") {
  const Bench bench;
  const std::string text = fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
{}
.entry {}(.param .u64 w) {{
  .reg .pred %p; .reg .b32 %t, %c, %a, %s; .reg .b64 %w, %v, %at;
  ld.param.u64 %w, [w]; mov.u32 %t, %tid.x; mov.u32 %c, %ctaid.x;
  mad.wide.u32 %at, %c, 8, %w;
{}
}})",
                                       declarations, kernel, body);
  return bench.device.load(text, "k.ptx").kernel().launch(config, bench.w);
}

void expect_known(const LaunchResult& result, const char* owner) {
  EXPECT_EQ(problems_text(result), "");
  ASSERT_EQ(result.known_findings.size(), 1U);
  EXPECT_THAT(result.known_findings[0].notes.back(), HasSubstr(owner));
}

TEST(Known, TaichiPublishesPointersAndItsUserMayStillRace) {
  const std::string kernel = "fill_c80_0_kernel_0_range_for";
  const std::string look = "ld.u64 %v, [%w];\nst.u64 [%at+64], %v;\n";
  expect_known(run_as(kernel, look + "atom.exch.b64 %v, [%w], %at;", {.grid = 2}), "Taichi's allocator");
  expect_known(run_as(kernel, look + "setp.eq.u32 %p, %c, 0; @%p st.u64 [%w], %at;", {.grid = 2}), "dynamic");
  EXPECT_FALSE(run_as("fill", look + "atom.exch.b64 %v, [%w], %at;", {.grid = 2}).clean());
  EXPECT_FALSE(run_as(kernel, look + "setp.eq.u32 %p, %c, 0; @%p st.u64 [%w], 7;", {.grid = 2}).clean());

  const LaunchResult both =
      run_as(kernel, look + "atom.exch.b64 %v, [%w], %at;\nst.u32 [%w+8], %c;", {.grid = 2});
  EXPECT_THAT(problems_text(both), HasSubstr("`w` + 8"));
  EXPECT_EQ(both.known_findings.size(), 1U);
}

TEST(Known, OnlyCutlasssStreamKMayLoadWhatItHasJustStored) {
  const auto run = [](const char* scheduler) {
    const std::string text = fmt::format(R"(.version 8.6
.target sm_100a
.address_size 64
.entry _ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniversalINS1_{}EEEEEvv() {{
  .reg .b32 %at, %a; .shared .b32 base;
  tcgen05.alloc.cta_group::1.sync.aligned.b32 [base], 32; ld.shared.u32 %at, [base];
  tcgen05.st.sync.aligned.32x32b.x1.b32 [%at], {{%at}};
  tcgen05.ld.sync.aligned.32x32b.x1.b32 {{%a}}, [%at]; tcgen05.wait::ld.sync.aligned;
  tcgen05.wait::st.sync.aligned; tcgen05.dealloc.cta_group::1.sync.aligned.b32 %at, 32;
}})",
                                         scheduler);
    return Device({.gpu = "sm_100"}).load(text, "k.ptx").kernel().launch({.block = 32});
  };
  expect_known(run("16StreamKScheduler"), "CUTLASS");
  EXPECT_THAT(problems_text(run("19PersistentScheduler")), HasSubstr("tcgen05.wait::st"));
}

TEST(Known, AReadPastSharedMemoryGoesOnButItsValueMayNotBeUsed) {
  const std::string kernel = "block_reduce_and_u32_64", shared = ".extern .shared .align 4 .b8 all[];";
  const std::string stray = "ld.shared.u32 %a, [all+8];\n";
  expect_known(run_as(kernel, stray, {.shared = 8}, shared), "Dr.Jit");
  EXPECT_THAT(
      problems_text(run_as(kernel, stray + "add.u32 %a, %a, 1; st.u32 [%w], %a;", {.shared = 8}, shared)),
      HasSubstr("uninitialised"));
  EXPECT_EQ(run_as("block_reduce", stray, {.shared = 8}, shared).status, Status::illegal_address);
}

TEST(Known, OneFlagOfLlvmsTeamMayRaceAndItsOtherFieldsMayNot) {
  const std::string kernel = "__omp_offloading_1_2_main_l3";
  const std::string team = ".shared .align 8 .b8 _ZN4ompx5state9TeamStateE[48];";
  const auto raising = [](int offset) {
    return fmt::format(R"(mov.u32 %s, _ZN4ompx5state9TeamStateE; st.shared.u32 [%s+{0}], 0; bar.sync 0;
ld.shared.u32 %a, [%s+{0}]; mad.wide.u32 %at, %t, 4, %w; st.u32 [%at], %a;
setp.eq.u32 %p, %t, 0; @%p st.shared.u32 [%s+{0}], 1;)",
                       offset);
  };
  expect_known(run_as(kernel, raising(32), {.block = 2}, team), "LLVM");
  EXPECT_FALSE(run_as(kernel, raising(28), {.block = 2}, team).clean());
}

TEST(Known, TheLanesOfGccsWarpAreOneThreadUntilTheyDiffer) {
  const std::string gcc = ".shared .u32 __nvptx_uni[32];";
  const auto adding = [](const char* step) {
    return fmt::format("ld.u32 %a, [%w];\nadd.u32 %a, %a, {};\nst.u32 [%w], %a;", step);
  };
  EXPECT_EQ(problems_text(run_as("k", adding("1"), {.block = 32}, gcc)), "");
  EXPECT_FALSE(run_as("k", adding("1"), {.block = 32}).clean());
  EXPECT_FALSE(run_as("k", adding("1"), {.block = {32, 2}}, gcc).clean());
  EXPECT_FALSE(run_as("k", adding("%t"), {.block = 32}, gcc).clean());
}

TEST(Known, TheTripsOfGccsSimdLoopDependOnEachOtherOnlyAWarpApart) {
  const std::string gcc = ".shared .u32 __nvptx_uni[32];";
  const auto reaching = [](int words) {
    return fmt::format(
        "mov.u32 %s, %t;\nagain: mad.wide.u32 %at, %s, 4, %w; ld.u32 %a, [%at + {}]; add.u32 %a, %a, %s;\n"
        "st.u32 [%at], %a; add.u32 %s, %s, 32; setp.lt.u32 %p, %s, 200; @%p bra again;",
        4 * words);
  };
  EXPECT_EQ(problems_text(run_as("k", reaching(37), {.block = 32}, gcc)), "");
  EXPECT_FALSE(run_as("k", reaching(37), {.block = 32}).clean());
  EXPECT_FALSE(run_as("k", reaching(5), {.block = 32}, gcc).clean());
}

}  // namespace
}  // namespace ptxemu::test
