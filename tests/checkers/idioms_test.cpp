// What shipped code leans on runs clean, and its broken twin does not.
#include <unistd.h>

#include <fstream>

#include "checkers/bench.hpp"

namespace ptxemu::test {
namespace {

using testing::HasSubstr;

TEST(Idioms, EachIsCleanAndItsTwinIsARace) {
  check_pairs(
      Kind::race,
      {// A plain load that only starts a loop of swaps.
       {2, 64,
        "ld.u32 %a, [%w]; mov.b32 %c, %a;\nagain: add.u32 %b, %a, 3; mov.b32 %s, %a; atom.cas.b32 %a, [%w], "
        "%s, %b;\n"
        "setp.ne.u32 %p, %a, %s; @%p bra again; {}",
        "st.shared.u32 [%own], %c;", "", "race in global memory"},
       // The same, where the swap's address is a sum, as in Warp's minimum of floats.
       {2, 1,
        "@%first atom.exch.b32 %a, [%w+4], 9; @%first ret;\nld.u32 %a, [%w+4]; add.s64 %at, %w, {};\n"
        "again: min.u32 %b, %a, 3; setp.eq.u32 %p, %a, %b; @%p ret;\n"
        "mov.b32 %s, %a; atom.cas.b32 %a, [%at], %s, %b; setp.ne.u32 %p, %a, %s; @%p bra again;",
        "8", "4", "`w` + 4"},
       // A value that is dropped.
       {2, 1, "@%first st.u32 [%w], 1;\nld.u32 %a, [%w]; selp.b32 %b, %a, 0, {}; @!%first st.u32 [%w+4], %b;",
        "%low", "%first", "`w` + 0"},
       // One that only chooses between ways to compute what is dropped.
       {2, 1,
        "@%first st.u32 [%w], 1;\nld.u32 %a, [%w]; mov.u32 %b, 3; setp.ne.u32 %p, %a, 7; @%p bra done; "
        "add.u32 %b, %t, 1;\n"
        "done: @{} st.u32 [%w+4], %b;",
        "!%first", "%first", "`w` + 0"},
       {2, 1, "@%first st.u32 [%w], 1;\nld.u32 %a, [%w]; setp.ne.u32 %p, %a, 7; @%p {};",
        "st.shared.u32 [%own], %t", "add.u32 %b, %t, 1", "`w` + 0"},
       // A shuffle in place.
       {1, 32,
        "st.shared.u32 [%own], %t; bar.warp.sync -1;\nxor.b32 %b, %own, 4; ld.shared.u32 %a, [%b];\n{}\n"
        "add.u32 %a, %a, 9; st.shared.u32 [%own], %a;",
        "", "shfl.sync.bfly.b32 %a, %a, 1, 31, -1;", "write after read"},
       // All lanes load one word, and one of them overwrites it. Each bug spoils one condition of that.
       {1, 32, "ld.u32 %a, [%w]; {} setp.eq.u32 %p, %t, 5; @%p st.u32 [%w], 1; red.add.u32 [%w+8], %a;", "",
        "shfl.sync.bfly.b32 %b, %t, 1, 31, -1;", "write after read"},
       {1, 32,
        "and.b32 %b, %t, {}; mad.wide.u32 %at, %b, 4, %w; ld.u32 %a, [%at]; shfl.sync.bfly.b32 %b, %t, 1, "
        "31, -1;"
        "setp.eq.u32 %p, %t, 5; @%p st.u32 [%w], 1; red.add.u32 [%w+8], %a;",
        "1", "0", "write after read"},
       {1, 32,
        "mov.u32 %a, 0; setp.eq.u32 %p, %t, 5; {} ld.u32 %a, [%w]; shfl.sync.bfly.b32 %b, %t, 1, 31, -1;"
        "@%p st.u32 [%w], 1; red.add.u32 [%w+8], %a;",
        "@!%p", "", "write after read"},
       // Two warps store one reduction, whose lanes differ by its rounding.
       {1, 64,
        ".reg .f32 %x<5>; and.b32 %a, %t, {}; add.u32 %b, %a, 3; cvt.rn.f32.u32 %x0, %b; rcp.rn.f32 %x1, "
        "%x0;\n"
        "mul.rn.f32 %x2, %x1, %x1; shfl.sync.bfly.b32 %x3, %x2, 1, 31, -1; fma.rn.f32 %x4, %x1, %x1, %x3;\n"
        "and.b32 %c, %t, 30; mad.lo.u32 %s, %c, 4, %s; st.shared.f32 [%s], %x4;",
        "63", "31", "write after write"},
       // The last block resets the ticket.
       {4, 1, "atom.add.u32 %a, [%w], 1; setp.eq.u32 %p, %a, {};\n@%p st.u32 [%w], 0;", "0", "3", "`w` + 0"},
       // A swap of one byte of a word, beside a plain store.
       {2, 1,
        "@%first st.u8 [%w+{}], 5; @%first ret;\nld.u32 %a, [%w];\n"
        "again: or.b32 %b, %a, 0x80; mov.b32 %s, %a; atom.cas.b32 %a, [%w], %s, %b; setp.ne.u32 %p, %a, %s; "
        "@%p bra again;",
        "0", "1", "race in global memory"}});
}

TEST(Idioms, ALoopOfSwapsMayOverhangTheLastWordButNotChangeIt) {
  const Device device;
  const Kernel add = device
                         .load(R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 bytes, .param .u32 step) {
  .reg .pred %p; .reg .b32 %old, %was, %new, %step; .reg .b64 %at; .local .b32 kept;
  ld.param.u64 %at, [bytes]; ld.param.u32 %step, [step];
  ld.u32 %old, [%at+4]; st.local.u32 [kept], %old;
again:
  ld.local.u32 %was, [kept]; add.u32 %new, %was, %step; atom.cas.b32 %old, [%at+4], %was, %new;
  st.local.u32 [kept], %old; setp.ne.u32 %p, %old, %was; @%p bra again;
})")
                         .kernel();
  const auto five = device.upload(std::vector<std::uint8_t>(5));
  EXPECT_EQ(problems_text(add.launch({.grid = 3, .block = 40}, five, 1)), "");
  EXPECT_EQ(five.download()[4], 120);
  EXPECT_EQ(add.launch({}, five, 0x100).status, Status::illegal_address);
}

TEST(Idioms, VolatileLanesRunInStepOnlyBelowVolta) {
  const auto findings = [](const char* target, const char* gpu) {
    return Device({.gpu = gpu})
        .load(fmt::format(".version 6.0\n.target {}\n.address_size 64\n", target) + R"(.entry k() {
  .reg .b32 %t, %own, %other; .shared .b32 tile[32];
  mov.u32 %t, %tid.x; mov.u32 %own, tile; mad.lo.u32 %own, %t, 4, %own; xor.b32 %other, %own, 4;
  st.volatile.shared.u32 [%own], %t; ld.volatile.shared.u32 %t, [%other]; st.volatile.shared.u32 [%own], %t;
})")
        .kernel()
        .launch({.block = 32})
        .findings.size();
  };
  EXPECT_EQ(findings("sm_52", "sm_52"), 0);
  EXPECT_GT(findings("sm_70", "sm_70"), 0);
}

TEST(Idioms, BitsThatAreNeverUsedMayBeUnwritten) {
  check_pairs(
      Kind::uninitialized,
      {{1, 1,
        ".reg .b16 %h, %g; st.u16 [%u], 0x3c00; ld.u32 %a, [%u]; add.f16x2 %a, %a, %a; mov.b32 {{%h, "
        "%g}}, %a;\n"
        "add.f16 %h, %h, {}; st.u16 [%w], %h;",
        "%g", "%h", "`u` + "},
       {1, 1,
        "ld.u32 %a, [%u]; and.b32 %a, %a, -8; or.b32 %a, %a, 5; st.u32 [%u], %a;\n"
        "ld.volatile.u32 %b, [%u]; and.b32 %b, %b, {}; setp.eq.u32 %p, %b, 0; @%p bra end; st.u32 "
        "[%w], 1; end:",
        "15", "7", "decides a branch"},
       {1, 1, "st.u8 [%u], 3; ld.u32 %a, [%u]; neg.s32 %a, %a; mad.lo.u32 %a, %a, 3, 1; st.{} [%w], %a;",
        "u16", "u8", "is stored"}});
}

std::string with_shared(const std::string& declarations, const std::string& body) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n" + declarations +
         "\n.entry k(.param .u64 out) { .reg .b32 %a; .reg .b64 %out; ld.param.u64 %out, [out];\n" + body +
         "\nst.u32 [%out], %a; }";
}

TEST(Layout, MemoryLiesAsCompilersExpect) {
  const Device device;
  const auto out = device.allocate<std::uint32_t>(1);
  const auto run = [&](const std::string& ptx, std::size_t shared) {
    EXPECT_EQ(problems_text(device.load(ptx).kernel().launch({.shared = shared}, out)), "");
    return out.download()[0];
  };
  EXPECT_EQ(run(with_shared(".extern .shared .align 4 .b8 all[];",
                            "mov.u32 %a, 4; st.shared.u32 [%a], 7; ld.shared.u32 %a, [all+4];"),
                8),
            7);
  EXPECT_EQ(run(with_shared(".extern .shared .b32 one[2]; .extern .shared .b32 other[2];",
                            "st.shared.u32 [one], 1; st.shared.u32 [other], 2; ld.shared.u32 %a, [one];"),
                0),
            1);
  EXPECT_EQ(static_cast<std::uint64_t>(device.allocate_bytes((2 << 20) + 4).address()) % (2 << 20), 0);
}

TEST(Idioms, ALoadMayFollowAnyOfAWarpsEqualStores) {
  const char* const body =
      "mad.wide.u32 %at, %t, 4, %u; setp.ne.u32 %p, %t, 9;\n{} st.shared.u32 [tile], 7;\n"
      "ld.shared.u32 %a, [tile]; st.u32 [%at], %a;";
  check_pairs(Kind::race, {{1, 32, body, "@%p", "", "read after write"},
                           // The other warp has stored nothing, or not yet.
                           {1, 64, body, "@%low", "@!%low ret;", "race in shared memory"}});
}

TEST(GoingOn, ASuppressedDefectThatAGpuShrugsOffDoesNotEndTheLaunch) {
  const auto file = std::filesystem::temp_directory_path() / fmt::format("ptxemu_on_{}.supp", getpid());
  std::ofstream(file) << "out-of-bounds k\nbarrier k\n";
  for (const char* defect : {"ld.u32 %a, [%u+4096]; selp.b32 %a, 1, %a, %low;",
                             "shfl.sync.idx.b32 %a, %t, 0, 31, 0xffff; mov.b32 %a, 1;"}) {
    const std::string body = std::string(defect) + " st.u32 [%w], %a;";
    EXPECT_NE(Bench().run(body, {.block = 32}).status, Status::success) << defect;
    const Bench lenient({.suppress = file});
    EXPECT_TRUE(lenient.run(body, {.block = 32}).clean()) << defect;
    EXPECT_EQ(lenient.w.download()[0], 1) << defect;
  }
  EXPECT_FALSE(
      Bench({.suppress = file}).run("ld.u32 %a, [%w+4096]; add.u32 %a, %a, 1; st.u32 [%w], %a;").clean());
  EXPECT_FALSE(Bench({.suppress = file}).run("st.u32 [%w+4096], 1;").clean());
  std::filesystem::remove(file);
}

TEST(GoingOn, AWarpThatMayNameOtherLanesOfTensorMemoryGetsItsOwn) {
  const auto file = std::filesystem::temp_directory_path() / fmt::format("ptxemu_lanes_{}.supp", getpid());
  std::ofstream(file) << "out-of-bounds k\n";
  const Bench bench({.gpu = "sm_100", .suppress = file});
  std::filesystem::remove(file);
  const char* const text = R"(.version 8.6
.target sm_100a
.address_size 64
.entry k(.param .u64 w) {
  .reg .pred %low; .reg .b32 %t, %at, %own, %a; .reg .b64 %w; .shared .b32 base;
  mov.u32 %t, %tid.x; setp.lt.u32 %low, %t, 32; ld.param.u64 %w, [w]; mad.wide.u32 %w, %t, 4, %w;
  @%low tcgen05.alloc.cta_group::1.sync.aligned.b32 [base], 32; bar.sync 0; ld.shared.u32 %at, [base];
  and.b32 %own, %t, 32; mad.lo.u32 %own, %own, 0x10000, %at;
  tcgen05.st.sync.aligned.32x32b.x1.b32 [%own], {%t}; tcgen05.wait::st.sync.aligned;
  tcgen05.ld.sync.aligned.32x32b.x1.b32 {%a}, [%at]; st.u32 [%w], %a; bar.sync 0;
  @%low tcgen05.dealloc.cta_group::1.sync.aligned.b32 %at, 32;
})";
  EXPECT_EQ(problems_text(bench.device.load(text).kernel().launch({.block = 64}, bench.w)), "");
  EXPECT_EQ(bench.w.download()[45], 45);
}

TEST(GoingOn, WholeWarpsAtDifferentBarriersAreAFinding) {
  const Bench bench;
  const LaunchResult result = bench.run(
      "@%low bra low; bar.sync 0; st.u32 [%w+4], 2; ret;\nlow: bar.sync 0; st.u32 [%w], 1;", {.block = 64});
  EXPECT_EQ(result.status, Status::success);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].kind, Kind::barrier);
  EXPECT_THAT(problems_text(result), HasSubstr("k.ptx:12"));
  EXPECT_EQ(bench.w.download()[0] + bench.w.download()[1], 3);
}

}  // namespace
}  // namespace ptxemu::test
