// Accesses that are ordered, but reach memory by different ways.
#include <array>
#include <random>

#include "checkers/bench.hpp"
#include "seeds.hpp"

namespace ptxemu::test {
namespace {

using testing::HasSubstr;

#define ONE "setp.eq.u32 %p, %t, 0; "
#define STORE_TILE                                                           \
  ONE "@%p cp.async.bulk.global.shared::cta.bulk_group [%u], [tile], 256;\n" \
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n"
#define START_BARRIER ONE "@%p mbarrier.init.shared.b64 [full], 64; bar.sync 0;\n"
#define PASS_BARRIER(label, parity)               \
  "mbarrier.arrive.shared.b64 _, [full];\n" label \
  ": mbarrier.try_wait.parity.shared.b64 %p, [full], " parity "; @!%p bra " label ";\n"
#define LOAD_TILE(label, parity)                                                                  \
  ONE "@%p mbarrier.expect_tx.shared.b64 [full], 256;\n"                                          \
      "@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%w], 256, " \
      "[full];\n" PASS_BARRIER(label, parity)
#define PRODUCT \
  "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{%d0, %d1, %d2, %d3}}, %at, %at, 0, 1, 1, 0, 0;\n"
#define DESCRIBE_TILE ".reg .f32 %d<4>; cvt.u64.u32 %at, %s; shr.u64 %at, %at, 4;\n"
#define COMMIT "wgmma.commit_group.sync.aligned;\n"
#define WAIT "wgmma.wait_group.sync.aligned 0;\n"
#define FENCE "wgmma.fence.sync.aligned;\n"

TEST(Proxies, AnAsynchronousReadNeedsAFenceAfterAPlainWrite) {
  const char* const says = "missing: a proxy fence";
  check_pairs(
      Kind::race,
      {{1, 64, "st.shared.u32 [%own], %t; {} bar.sync 0;\n" STORE_TILE, "", "fence.proxy.async.shared::cta;",
        says},
       {1, 64, "st.shared.u32 [%own], %t; bar.sync 0; {}\n" STORE_TILE, "fence.proxy.async.global;",
        "fence.proxy.async;", says},
       // One that only some of the writers pass, or that comes too soon.
       {1, 64, "st.shared.u32 [%own], %t; {} fence.proxy.async; bar.sync 0;\n" STORE_TILE, "@%low", "", says},
       {1, 64, "fence.proxy.async; st.shared.u32 [%own], %t; bar.sync 0; {} bar.sync 0;\n" STORE_TILE, "",
        "@!%low fence.proxy.async;", says},
       // A plain read in between hides nothing.
       {1, 64,
        "st.shared.u32 [%own], %t; {} bar.sync 0; ld.shared.u32 %a, [%own]; st.u32 [%w], 0; @%low "
        "st.local.u32 [mine], %a;\n" STORE_TILE,
        "", "fence.proxy.async;", says},
       // A fence orders no lane after another.
       {1, 32, "st.shared.u32 [%own], %t; st.shared.u32 [%own+128], %t; fence.proxy.async; {}\n" STORE_TILE,
        "", "bar.warp.sync -1;", "__syncwarp"},
       {1, 128, DESCRIBE_TILE "st.shared.u32 [%own], 0; {} bar.sync 0;\n" FENCE PRODUCT COMMIT WAIT, "",
        "fence.proxy.async;", says},
       {1, 64, START_BARRIER "@%p st.u32 [%w], 1; {} bar.sync 0;\n" LOAD_TILE("a", "0"),
        "fence.proxy.async.shared::cta;", "fence.proxy.async.global;",
        "race in global memory: asynchronous read after write"},
       // The fence of another block counts.
       {2, 64,
        START_BARRIER
        "@!%first bra reader; @!%p ret; st.u32 [%w], 1; {} st.release.gpu.u32 [%w+512], 1; ret;\n"
        "reader: ld.acquire.gpu.u32 %a, [%w+512]; setp.eq.u32 %p, %a, 0; @%p bra reader;\n" LOAD_TILE("a",
                                                                                                      "0"),
        "", "fence.proxy.async;", says}});
}

TEST(Proxies, AStoreThatAWholeWarpIssuesNeedsEachLanesWait) {
  const char* const body = ONE
      "st.shared.u32 [%own], %t; fence.proxy.async; bar.sync 0;\n"
      "cp.async.bulk.global.shared::cta.bulk_group [%u], [tile], 128; cp.async.bulk.commit_group;\n"
      "{} cp.async.bulk.wait_group.read 0; bar.sync 0; st.shared.u32 [%own], 0;";
  const char* const says = "write after asynchronous read";
  check_pairs(Kind::race, {{1, 32, body, "@%p", "", says},
                           {1, 32, body, "setp.ne.u32 %p, %t, 13; @%p", "", "thread (13,0,0)"}});
}

#define FILL_TILE "st.shared.u32 [%own], %t; fence.proxy.async; bar.sync 0;\n"
#define ALL_STORE "cp.async.bulk.global.shared::cta.bulk_group [%u], [tile], 128;\n"
#define END_GROUP "cp.async.bulk.commit_group;\n"

TEST(Proxies, AStoreThatAWholeWarpIssuesIsEachLanesOwn) {
  check_pairs(
      Kind::race,
      {// A lane waits for its own store alone.
       {1, 32, FILL_TILE ALL_STORE END_GROUP "cp.async.bulk.wait_group.read 0; {} st.shared.u32 [%own], 0;",
        "", "bar.warp.sync -1;", "write after asynchronous read"},
       {1, 32,
        FILL_TILE ALL_STORE END_GROUP "cp.async.bulk.wait_group{} 0; bar.sync 0; " ONE "@%p st.u32 [%u], 9;",
        ".read", "", "write after asynchronous write"},
       // One lane has put it in a later group than the others.
       {1, 32,
        FILL_TILE "setp.eq.u32 %p, %t, 7; @%p " END_GROUP ALL_STORE END_GROUP "@!%p " END_GROUP
                  "cp.async.bulk.wait_group.read {}; bar.sync 0; st.shared.u32 [%own], 0;",
        "1", "0", "thread (7,0,0)"},
       // Half of the lanes wait before a barrier, and the others after it.
       {1, 32,
        FILL_TILE ALL_STORE END_GROUP
        "setp.lt.u32 %p, %t, 16; @%p cp.async.bulk.wait_group.read 0; bar.sync 0;"
        "@!%p cp.async.bulk.wait_group.read {}; bar.warp.sync -1; st.shared.u32 [%own], 0;",
        "1", "0", "thread (16,0,0)"},
       // The wait is for the earlier of two.
       {1, 32,
        FILL_TILE ALL_STORE END_GROUP ALL_STORE END_GROUP
        "cp.async.bulk.wait_group.read {}; bar.sync 0; st.shared.u32 [%own], 0;",
        "1", "0", "write after asynchronous read"},
       // What lane 0 has done, or fenced, does not count for the others.
       {1, 32, FILL_TILE ONE "@%p st.u32 [%u], 9; {}" ALL_STORE, "", "bar.warp.sync -1;",
        "asynchronous write after write"},
       {1, 32, "st.shared.u32 [%own], %t; bar.sync 0; {} fence.proxy.async;" ALL_STORE,
        "setp.ne.u32 %p, %t, 20; @%p", "", "missing: a proxy fence"}});
}

// Where two halves of a warp issue the store in turn, each lane's is checked by itself.
TEST(Proxies, AWholeWarpsStoreRacesJustWhereThoseOfItsHalvesDo) {
  constexpr std::array guards{"", "", "", "", "@%p ", "@!%p "};
  constexpr std::array steps{
      "cp.async.bulk.commit_group;", "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
      "cp.async.bulk.wait_group.read 0;", "cp.async.bulk.wait_group 1;", "fence.proxy.async;"};
  constexpr std::array meetings{"", "bar.warp.sync -1;", "bar.sync 0;"};
  constexpr std::array writes{"st.shared.u32 [%own], {};", "@%p st.u32 [%at], {};", ""};
  std::array<int, 2> verdicts{};
  for (const std::uint32_t seed : seeds(400)) {
    std::mt19937 random(seed);
    const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
    std::string body =
        fmt::format(FILL_TILE "mad.wide.u32 %at, %t, 4, %u; setp.lt.u32 %p, %t, {};\n", 2 + random() % 30);
    for (int round = 0; round < 2; ++round) {
      body += "{0}";
      for (int count = 0; count < 6; ++count) {
        body += pick(guards);
        body += pick(steps);
        body += pick(meetings);
      }
      body += fmt::format(fmt::runtime(pick(writes)), 1000 + round);
      body += round == 0 ? "fence.proxy.async;" : "";
      body += pick(meetings);
    }
    const auto is_clean = [&](const char* store) {
      return Bench().run(fmt::format(fmt::runtime(body), store), {.block = 32}).clean();
    };
    const bool expected = is_clean("@%p " ALL_STORE "@!%p " ALL_STORE);
    EXPECT_EQ(is_clean(ALL_STORE), expected) << body;
    ++verdicts[expected ? 1 : 0];
  }
  EXPECT_THAT(verdicts, testing::Each(testing::Gt(0)));
}

#define ZERO_TILE DESCRIBE_TILE "@%low st.shared.u32 [%own], 0; fence.proxy.async; bar.sync 0;\n"
#define LOAD_SCALE "ld.shared.u32 %a, [full];\n"
#define REPLACE_SCALE "mad.wide.u32 %at, %t, 4, %u; st.u32 [%at], %a; " ONE "@%p st.shared.u32 [full], 5;"

TEST(Products, EndTheLoadsOfTheirWarpgroupThatComeBeforeThem) {
  check_pairs(Kind::race,
              {{1, 128,
                "st.shared.u32 [full], 1;" ZERO_TILE "setp.{}.u32 %p, %t, %t; @%p " LOAD_SCALE FENCE PRODUCT
                "@!%p " LOAD_SCALE COMMIT WAIT REPLACE_SCALE,
                "ne", "eq", "write after read"},
               {1, 256,
                "st.shared.u32 [full], 1;" ZERO_TILE
                "setp.ge.u32 %p, %t, {}; @%p ret;" LOAD_SCALE FENCE PRODUCT COMMIT WAIT REPLACE_SCALE,
                "256", "128", "write after read"},
               // They show no store.
               {1, 128,
                ZERO_TILE "setp.eq.u32 %p, %t, 40; @%p st.shared.u32 [full], 1;" FENCE PRODUCT COMMIT WAIT
                          "{}" LOAD_SCALE "mad.wide.u32 %at, %t, 4, %u; st.u32 [%at], %a;",
                "", "bar.sync 0;", "race in shared memory"}});
}

TEST(Mbarriers, LanesOfOneArrivalMayFallInTwoPhases) {
  // Lanes 0 to 23 end the first phase. The others belong to the second, which never ends.
  const char* const body = ONE
      "@%p mbarrier.init.shared.b64 [full], 24; bar.sync 0; @!%low bra a;\n"
      "st.shared.u32 [%own], %t; mbarrier.arrive.shared.b64 _, [full]; ret;\n"
      "a: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra a;\n"
      "ld.shared.u32 %a, [tile + {}]; st.u32 [%w], %a;";
  check_pairs(Kind::race, {{1, 64, body, "96", "92", "read after write"}});
}

TEST(Mbarriers, AreUsedOnlyBetweenTheirInitAndTheirInval) {
  const auto check = [](const char* body, const char* bug, const char* repair, const char* says) {
    const auto text_with = [&](const char* filling) {
      return problems_text(Bench().run(fmt::format(fmt::runtime(body), filling), {.grid = 3, .block = 64}));
    };
    EXPECT_THAT(text_with(bug), HasSubstr(says)) << body;
    EXPECT_EQ(text_with(repair), "") << body;
  };
  const char* const early = ONE "@%p mbarrier.init.shared.b64 [full], 64; {}\n" PASS_BARRIER("a", "0");
  check(early, "", "bar.sync 0;", "race in shared memory: use of an mbarrier after mbarrier.init");
  check(early, "bar.warp.sync -1;", "bar.sync 1, 64;", "missing: a __syncthreads");
  check(START_BARRIER PASS_BARRIER("a", "0") ONE "{} @%p mbarrier.inval.shared.b64 [full];", "",
        "bar.sync 0;", "mbarrier.inval after use of an mbarrier");
  check(START_BARRIER PASS_BARRIER("a", "0") ONE "{} @%p mbarrier.init.shared.b64 [full], 1;", "",
        "bar.sync 0;", "mbarrier.init after use of an mbarrier");
  // The first lane of each warp signs off for it, and the last to do so invalidates the barrier.
  check(START_BARRIER PASS_BARRIER("a", "0")
        "and.b32 %a, %t, 31; setp.eq.u32 %p, %a, 0; @!%p ret; mov.u32 %a, %ctaid.x; mad.wide.u32 %at, %a, 4, %w;\n"
        "atom.{}.cta.inc.u32 %a, [%at], 1; setp.eq.u32 %p, %a, 1; @%p mbarrier.inval.shared.b64 [full];",
        "relaxed", "acq_rel", "mbarrier.inval after use");
  // Who has waited for the others' arrivals knows that they are over.
  check(START_BARRIER "mbarrier.arrive.shared.b64 _, [full]; @!%p ret; {} mbarrier.inval.shared.b64 [full];",
        "", "a: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra a;", "mbarrier.inval after use");
}

TEST(Proxies, ARefillNeedsAFenceOrABarrierAfterAPlainRead) {
  const char* const body = START_BARRIER LOAD_TILE(
      "a",
      "0") "ld.shared.u32 %a, [%own]; mad.wide.u32 %at, %t, 4, %u; st.u32 [%at], %a;\n{}\n" PASS_BARRIER("b",
                                                                                                         "1")
      LOAD_TILE("c", "0");
  const char* const says = "asynchronous write after read";
  check_pairs(Kind::race, {{1, 64, body, "", "fence.proxy.async;", says},
                           {1, 64, body, "@%low bar.sync 1, 32;", "bar.sync 1, 64;", says},
                           {1, 64, body, "bar.warp.sync -1;", "bar.sync 0;", says}});
}

TEST(Proxies, EachWarpOfAProductMustHaveWaitedForItsB) {
  // A is in registers, and the loop of the wait leaves all warps at the product together.
  const char* const body = DESCRIBE_TILE ONE
      "@%p mbarrier.init.shared.b64 [full], 1; bar.sync 0;\n"
      "@%p mbarrier.arrive.expect_tx.shared.b64 _, [full], 256;\n"
      "@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%w], 256, [full];\n"
      "setp.lt.u32 %low, %t, {}; setp.eq.u32 %p, %t, %t;\n"
      "a: @%low mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra a;\n" FENCE
      "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{%d0, %d1, %d2, %d3}}, {{%t, %t, %t, %t}}, %at, 0, "
      "1, 1, 0;\n" COMMIT WAIT;
  const char* const says = "race in shared memory: asynchronous";
  check_pairs(Kind::race, {{1, 128, body, "32", "128", says}, {1, 128, body, "96", "128", says}});
}

TEST(Proxies, ACopyOfAFewBytesIntoAProductNeedsOnlyItsWait) {
  check_pairs(
      Kind::race,
      {{1, 128,
        DESCRIBE_TILE "cp.async.ca.shared.global [%own], [%w], 4; {} bar.sync 0;\n" FENCE PRODUCT COMMIT WAIT,
        "cp.async.commit_group;", "cp.async.wait_all;", "a wait for the asynchronous operation"}});
}

// A map of the first 64 words of %u.
#define FILL_MAP(at)                                        \
  "@%p tensormap.replace.tile.global_address.b1024.b64 " at \
  ", %u;\n"                                                 \
  "@%p tensormap.replace.tile.elemtype.b1024.b32 " at       \
  ", 2; @%p tensormap.replace.tile.box_dim.b1024.b32 " at   \
  ", 0, 64;\n"                                              \
  "@%p tensormap.replace.tile.global_dim.b1024.b32 " at     \
  ", 0, 64; @%p tensormap.replace.tile.element_stride.b1024.b32 " at ", 0, 1;\n"
#define CLEAR_TILE "st.shared.u32 [%own], 0; st.shared.u32 [%own+512], 0; fence.proxy.async; bar.sync 0; " ONE
#define USE_MAP                                                                                              \
  "setp.eq.u32 %p, %t, 32; @%p cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%w, {{0}}], [tile];\n" \
  "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
#define RELEASE "fence.proxy.tensormap::generic.release.gpu;"
#define ACQUIRE "fence.proxy.tensormap::generic.acquire.gpu [%w], 128;"

TEST(Proxies, ATensorMapThatTheLaunchHasWrittenNeedsBothItsFences) {
  const char *const in_place = CLEAR_TILE FILL_MAP("[%w]") "{}\n" USE_MAP,
             *const copied = CLEAR_TILE FILL_MAP("[tile+512]") "@%low tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
                             "[%w], [tile+512], 128;\n{}\n" USE_MAP,
             *const says = "use of a tensor map after write";
  check_pairs(Kind::race,
              {{1, 64, in_place, "bar.sync 0;" ACQUIRE, RELEASE "bar.sync 0;" ACQUIRE, says},
               {1, 64, in_place, RELEASE "bar.sync 0;", RELEASE ACQUIRE "bar.sync 0;", says},
               {1, 64, copied, "bar.sync 0;", "bar.sync 0;" ACQUIRE, says},
               {1, 64, copied, "@!%low " ACQUIRE "bar.sync 0;", "@%low " ACQUIRE "bar.sync 0;", says},
               {1, 64, copied, "bar.sync 0; @%low " ACQUIRE, "bar.sync 0; @!%low " ACQUIRE, says},
               {1, 64, copied, "bar.sync 0; fence.proxy.tensormap::generic.acquire.gpu [%w+128], 128;",
                "bar.sync 0;" ACQUIRE, says},
               {1, 64, copied, ACQUIRE "@%p st.u32 [%w+16], 32; bar.sync 0;", ACQUIRE "bar.sync 0;", says}});
}

TEST(Proxies, ANonCoherentLoadMustNotFollowAWriteOfItsLaunch) {
  const char* const says = "non-coherent read after";
  check_pairs(Kind::race,
              {{1, 1, "st.u32 [%w], 1; ld.global{}.u32 %a, [%w]; st.u32 [%u], %a;", ".nc", "", says},
               {1, 1, "red.add.u32 [%w+{}], 1; ld.global.nc.u32 %a, [%w]; st.u32 [%u], %a;", "0", "4", says},
               {16, 64,
                "mad.lo.u32 %b, %c, 64, %t; mad.wide.u32 %at, %b, 4, %w; {} bar.sync 0; ld.global.nc.u32 %a, "
                "[%at]; st.u32 [%at], %a;",
                "st.u32 [%at], 1;", "", says},
               {2, 1,
                "@%first st.u32 [%w], 1; @%first st.release.gpu.u32 [%w+4], 1; @%first ret;\n"
                "poll: ld.acquire.gpu.u32 %a, [%w+4]; setp.eq.u32 %p, %a, 0; @%p bra poll; {}.global.u32 %a, "
                "[%w]; st.u32 [%u], %a;",
                "ldu", "ld", says}});
}

TEST(Proxies, UnwrittenBytesAreFollowedThroughBulkCopiesAndProducts) {
  check_pairs(
      Kind::uninitialized,
      {{1, 64,
        START_BARRIER
        "{}\n" LOAD_TILE("a", "0") "ld.shared.u32 %a, [%own]; add.u32 %a, %a, 1; st.shared.u32 [%own], %a;",
        "mov.b64 %w, %u;", "", "goes into what is stored"},
       {1, 64,
        "{} st.shared.u32 [%own], 0; fence.proxy.async; bar.sync 0;\n" STORE_TILE
        "@%p red.add.u32 [%u+200], 1;",
        "@%low", "", "is updated by an atomic"},
       {1, 128,
        DESCRIBE_TILE
        "setp.lt.u32 %p, %t, {}; @%p st.shared.u32 [%own], 0; fence.proxy.async; bar.sync 0;\n" FENCE PRODUCT
            COMMIT WAIT "mad.wide.u32 %at, %t, 4, %u; st.f32 [%at], %d0;",
        "31", "32", "goes into what is stored"}});
}

std::string warnings_of(const char* steps) {
  const std::string body =
      DESCRIBE_TILE "st.shared.u32 [%own], 0; fence.proxy.async; bar.sync 0;\n" + std::string(steps);
  const LaunchResult result = Bench().run(fmt::format(fmt::runtime(body)), {.block = 128});
  EXPECT_EQ(problems_text(result), "");
  return result.warnings;
}

#define KEEP "st.shared.f32 [%own+512], %d0;"

TEST(Proxies, AnAccumulatorThatIsUsedTooSoonIsOnlyAWarning) {
  EXPECT_EQ(warnings_of(FENCE PRODUCT PRODUCT COMMIT "mov.f32 %d1, %d0;" WAIT KEEP), "");
  EXPECT_EQ(warnings_of(FENCE PRODUCT COMMIT COMMIT "wgmma.wait_group.sync.aligned 1;" KEEP), "");
  for (const char* steps : {FENCE PRODUCT COMMIT KEEP WAIT, FENCE PRODUCT WAIT KEEP,
                            FENCE PRODUCT COMMIT "wgmma.wait_group.sync.aligned 1;" KEEP})
    EXPECT_THAT(warnings_of(steps), HasSubstr("before its wgmma.wait_group")) << steps;
  for (const char* steps : {PRODUCT COMMIT WAIT KEEP,
                            FENCE PRODUCT COMMIT WAIT "add.f32 %d0, %d0, %d1;" PRODUCT COMMIT WAIT KEEP})
    EXPECT_THAT(warnings_of(steps), HasSubstr("lack the wgmma.fence")) << steps;
}

}  // namespace
}  // namespace ptxemu::test
