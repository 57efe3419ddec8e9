// The checkers, as the library's users see them.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "checkers/bench.hpp"
#include "report/text.hpp"

namespace ptxemu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Uninitialized, ALoadThatMovesOnFromWrittenMemoryIsStillWatched) {
  const LaunchResult result = Bench().run(
      "setp.eq.u32 %p, %c, 5; selp.b64 %at, %u, %w, %p; ld.global.u32 %a, [%at]; setp.eq.u32 %p, %a, 7; @%p "
      "trap;",
      {.grid = 8, .block = 32});
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(to_text(result.findings[0]), HasSubstr("nothing written at `u` + 0"));
  EXPECT_EQ(result.findings[0].block.x, 5);
}

TEST(Uninitialized, AGapInATileThatIsReadAcrossIsFound) {
  // Thread (x, y) writes word 9y + x, and reads word 9x + y.
  const char* const body =
      "mov.u32 %c, %tid.y; mad.lo.u32 %a, %c, 36, %own; sub.u32 %b, %a, %s; setp.eq.u32 %p, %b, {};"
      "@!%p st.shared.u32 [%a], 1; bar.sync 0;"
      "mad.lo.u32 %a, %t, 36, %s; mad.lo.u32 %a, %c, 4, %a; ld.shared.u32 %a, [%a]; setp.eq.u32 %p, %a, 7; "
      "@%p trap;";
  EXPECT_THAT(problems_text(Bench().run(fmt::format(fmt::runtime(body), 280), {.block = {8, 8}})),
              HasSubstr("nothing written at `tile` + 280"));
  EXPECT_EQ(problems_text(Bench().run(fmt::format(fmt::runtime(body), -1), {.block = {8, 8}})), "");
}

TEST(Races, EachIsFoundWithWhatIsMissingAndItsRepairIsClean) {
  const char* const flag =
      "@!%first bra wait; st.global.u32 [%w+4], 7; {}; exit;\n"
      "wait: ld.acquire.gpu.u32 %a, [%w]; setp.eq.u32 %p, %a, 0; @%p bra wait; ld.global.u32 %a, [%w+4];"
      "st.global.u32 [%w+8], %a;";
  check_pairs(
      Kind::race,
      {{1, 64,
        "st.shared.u32 [%own], %t; {} xor.b32 %a, %own, 128; ld.shared.u32 %a, [%a]; setp.eq.u32 %p, %a, "
        "777; @%p trap;",
        "", "bar.sync 0;", "missing: a __syncthreads"},
       {1, 32,
        "st.shared.u32 [%own], %t; {} xor.b32 %a, %own, 4; ld.shared.u32 %a, [%a]; setp.eq.u32 %p, %a, 777; "
        "@%p trap;",
        "vote.sync.all.pred %p, %low, -1;", "bar.warp.sync -1;", "missing: a __syncwarp"},
       {1, 32,
        "st.shared.u32 [%own], %t; setp.lt.u32 %p, %t, 16; selp.b32 %b, 0xffff, 0xffff0000, %p; "
        "bar.warp.sync %b;"
        "xor.b32 %a, %own, {}; ld.shared.u32 %a, [%a]; setp.eq.u32 %p, %a, 777; @%p trap;",
        "64", "32", "missing: a __syncwarp"},
       {1, 64, "st.shared.u32 [tile], {};", "%t", "5", "race in shared memory: write after write"},
       {1, 64, "mad.lo.u32 %a, %t, {}, %s; st.shared.u16 [%a], %t; st.shared.u8 [%a+2], %t;", "2", "4",
        "`tile` + "},
       {1, 96,
        "st.shared.u32 [%own], 0; bar.sync 0; @%low bra writer; ld.shared.u32 %a, [tile]; setp.eq.u32 %p, "
        "%a, 777; @%p trap; setp.lt.u32 %p, "
        "%t, {0};"
        "@%p bar.arrive 1, {0}; exit;\n"
        "writer: bar.sync 1, {0}; st.shared.u32 [%own], 1;",
        "64", "96", "write after read"},
       {2, 32, "mad.wide.u32 %at, %t, 4, %w; mad.wide.u32 %at, %c, {}, %at; st.global.u32 [%at], %c;", "124",
        "128", "both touch `w` + 124"},
       {2, 32, "red.global.{}.add.u32 [%w], 1;", "cta", "gpu", "missing: the scope .gpu on both accesses"},
       {2, 1, flag, "st.relaxed.gpu.u32 [%w], 1", "st.release.gpu.u32 [%w], 1",
        "no barrier orders two blocks"},
       {2, 1, flag, "fence.sc.cta; st.volatile.u32 [%w], 1", "membar.gl; st.volatile.u32 [%w], 1",
        "read after write"},
       {2, 1,
        "@!%first bra wait; st.global.u32 [%w+4], 7; st.release.gpu.u32 [%w], 1; exit;\n"
        "wait: ld.volatile.u32 %a, [%w]; setp.eq.u32 %p, %a, 0; @%p bra wait; {} st.global.u32 [%w+4], 8;",
        "", "fence.acq_rel.gpu;", "missing: an acquire"}});
}

TEST(Races, OneFindingShowsBothAccessesAndCountsTheRest) {
  for (const unsigned threads : {1, 4}) {
    const LaunchResult result = Bench({.check = "race", .threads = threads})
                                    .run(
                                        "@%first st.global.u32 [%w+8], 1;\n@!%first ld.global.u32 %a, "
                                        "[%w+8]; @!%first red.add.u32 [%w], %a;",
                                        {.grid = 3000});
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_EQ(result.status, Status::success);
    EXPECT_EQ(to_text(result.findings[0]), R"(error: race in global memory: read after write in k
  --> k.ptx:12   @!%first ld.global.u32 %a, [%w+8];
  block (1,0,0), thread (0,0,0); it happened 2,999 times here
  both touch `w` + 8
  missing: atomics, a new launch, or a release and an acquire of scope .gpu (a __threadfence on each side of a flag): no barrier orders two blocks
  the earlier write is by block (0,0,0), thread (0,0,0)
  --> k.ptx:11   @%first st.global.u32 [%w+8], 1;
)");
  }
}

TEST(Races, ABufferThatIsPassedTwiceIsNotTakenToBeOnlyRead) {
  Bench bench;
  const char* const shift =
      "mad.wide.u32 %at, %c, 4, %w; ld.global.nc.u32 %a, [%at+4]; mad.wide.u32 %at, %c, 4, %u;"
      "st.global.u32 [%at], %a;";
  EXPECT_TRUE(bench.run(shift, {.grid = 2}).clean());
  bench.u = bench.w;
  EXPECT_THAT(problems_text(bench.run(shift, {.grid = 2})), HasSubstr("write after non-coherent read"));
}

TEST(Uninitialized, AWrittenWordSaysNothingOfTheRestOfItsLine) {
  check_pairs(
      Kind::uninitialized,
      {{1, 1,
        "st.shared.u32 [tile+4], 1; st.shared.u32 [tile+{}], 1; ld.volatile.shared.u32 %a, [tile+4];\n"
        "ld.volatile.shared.u32 %b, [tile+40]; add.u32 %a, %a, %b; st.u32 [%u], %a;",
        "44", "40", "goes into what is stored"}});
}

TEST(Uninitialized, ValuesAreReportedWhereTheyMatter) {
  check_pairs(
      Kind::uninitialized,
      {{1, 1, "ld.u32 %a, [%u]; {}; st.u32 [%w], %a;", "add.u32 %a, %a, 1", "mov.b32 %b, %a",
        "goes into what is stored"},
       {1, 1, "ld.u32 %a, [{}]; setp.eq.u32 %p, %a, 0; @%p exit; st.u32 [%w], 1;", "%u+12", "%w",
        "written at `u` + 12"},
       {1, 1, "{} ld.local.u32 %a, [mine+4]; mad.wide.u32 %at, %a, 0, %w; st.u32 [%at], 1;",
        "st.local.u32 [mine], 0;", "st.local.u32 [mine+4], 0;", "is used as an address"},
       {1, 1, "{} red.add.u32 [%u], 1;", "", "atom.exch.b32 %a, [%u], 0;", "is updated by an atomic"},
       {1, 1, "ld.u32 %a, [%u]; selp.b32 %a, {}, %low; red.add.u32 [%w], %a;", "%a, 1", "1, %a",
        "goes into an atomic"},
       {1, 1, "st.u8 [%u], 1; ld.u32 %a, [%u]; and.b32 %a, %a, {}; red.add.u32 [%w], %a;", "0x1ff", "0xff",
        "`u` + 1"},
       {1, 1,
        "st.u16 [%u], 1; ld.u32 %a, [%u]; prmt.b32 %a, %a, 0, 0x1032; st.shared.u32 [tile], %a;"
        "ld.shared.u16 %a, [tile+{}]; red.add.u32 [%w], %a;",
        "0", "2", "`tile` + 0"},
       {1, 1, "ld.u32 %a, [%u]; and.b32 %a, %a, -15; or.b32 %a, %a, 6; st.u32 [{}], %a;", "%w", "%u",
        "what is stored"},
       {2, 1, "{} st.shared.u32 [tile], 0; red.shared.add.u32 [tile], 1;", "@%first", "", "block (1,0,0)"},
       {1, 32,
        "st.u32 [%u], 1; bar.sync 0; mad.wide.u32 %at, %t, 4, %u; ld.u32 %a, [%at];"
        "shfl.sync.idx.b32 %a, %a, {}, 31, -1; red.add.u32 [%w], %a;",
        "1", "0", "goes into an atomic"}});
}

// None of these is arithmetic.
constexpr std::array ways_to_a_predicate{
    "cvt.u64.u32 %at, %a; isspacep.shared %p, %at;",
    "cvt.u64.u32 %at, %a; cvta.shared.u64 %at, %at; setp.eq.u64 %p, %at, 0;",
    "mapa.shared::cluster.u32 %a, %a, 0; setp.eq.u32 %p, %a, 7;",
    "getctarank.shared::cluster.u32 %a, %a; setp.eq.u32 %p, %a, 7;",
    "cvt.u64.u32 %at, %a; mbarrier.pending_count.b64 %a, %at; setp.eq.u32 %p, %a, 7;"};

TEST(Uninitialized, ValuesAreFollowedThroughInstructionsThatAreNoArithmetic) {
  for (const std::string way : ways_to_a_predicate) {
    const std::string body = "ld.u32 %a, [{}];" + way + "@%p exit; st.u32 [%w], 1;";
    check_pairs(Kind::uninitialized, {{1, 1, body.c_str(), "%u", "%w", "decides a branch"}});
  }
  check_pairs(Kind::uninitialized,
              {{1, 64, "ld.u32 %a, [{}]; setp.eq.u32 %p, %a, 0; bar.red.popc.u32 %a, 0, %p;", "%u", "%w",
                "is given to a barrier"}});
}

TEST(Races, ALoadIsUsedThroughInstructionsThatAreNoArithmetic) {
  const std::string load = "@%low st.u32 [%w], 0; {} mov.u32 %a, 0; @!%low ld.u32 %a, [%w];";
  for (const std::string way : ways_to_a_predicate) {
    const std::string body = load + way + "selp.u32 %a, 1, 2, %p; red.add.u32 [%w+4], %a;";
    check_pairs(Kind::race, {{1, 64, body.c_str(), "", "bar.sync 0;", "`w` + 0"}});
  }
  const std::string body =
      load + "setp.eq.u32 %p, %a, 0; bar.red.popc.u32 %a, 0, %p; @%low st.u32 [%w+4], %a;";
  check_pairs(Kind::race, {{1, 64, body.c_str(), "", "bar.sync 0;", "`w` + 0"}});
}

TEST(Uninitialized, AValueShuffledFromAnAbsentLaneIsABarrierDefectOnceItIsUsed) {
  check_pairs(
      Kind::barrier,
      {{1, 20, "shfl.sync.down.b32 %a, %t, 4, 31, -1; setp.lt.u32 %p, %t, {}; @%p red.add.u32 [%w], %a;",
        "17", "16", "shuffled from a lane that took no part"}});
}

TEST(Uninitialized, TheHostsWritesAndCopiesCarryTheState) {
  const Bench bench;
  const auto is_clean = [&](int byte) {
    return bench.run(fmt::format("ld.u8 %a, [%u+{}]; red.add.u32 [%w], %a;", byte)).clean();
  };
  EXPECT_FALSE(bench.device.find(bench.u.address()).value().written);
  const std::array<std::byte, 3> bytes{};
  bench.device.write(bench.u.address() + 62, bytes);
  bench.device.fill(bench.u.address() + 200, bytes, 2);
  bench.device.copy(bench.u.address() + 70, bench.u.address() + 20, 100);
  EXPECT_TRUE(bench.device.find(bench.u.address()).value().written);
  for (const int byte : {112, 114, 200, 205, 62, 64}) EXPECT_TRUE(is_clean(byte)) << byte;
  for (const int byte : {111, 115, 199, 206, 61, 65, 162}) EXPECT_FALSE(is_clean(byte)) << byte;
  EXPECT_THAT(bench.u.unwritten(),
              ElementsAre(ByteRange{0, 62}, ByteRange{65, 47}, ByteRange{115, 85}, ByteRange{206, 3890}));
  bench.u.mark_unwritten({113, 90});
  EXPECT_THAT(bench.u.unwritten(),
              ElementsAre(ByteRange{0, 62}, ByteRange{65, 47}, ByteRange{113, 90}, ByteRange{206, 3890}));
}

TEST(Findings, ThereAreAtMostFiftyForALaunch) {
  std::string body;
  for (int place = 0; place < 53; ++place) body += fmt::format("red.add.u32 [%u+{}], 1;\n", 4 * place);
  const LaunchResult result = Bench().run(body);
  ASSERT_EQ(result.findings.size(), 50);
  EXPECT_EQ(result.findings.back().notes.back(), "the findings at 3 places after this one are left out");
}

TEST(Findings, ASuppressionFileLeavesOutWhatItNames) {
  const auto file = std::filesystem::temp_directory_path() / fmt::format("ptxemu_{}.supp", getpid());
  const auto count = [&](const char* rules) {
    std::ofstream(file) << rules;
    return Bench({.check = "all", .suppress = file})
        .run("@%first st.u32 [%w], 1;\n@!%first ld.u32 %a, [%w]; @!%first st.u32 [%w+4], %a;", {.grid = 2})
        .findings.size();
  };
  for (const char* rules :
       {"race k", "# intended\n\nrace k.ptx:11  # the store", "race *.ptx:12\r\n", "# old\rrace k\r"})
    EXPECT_EQ(count(rules), 0) << rules;
  for (const char* rules : {"", "race other", "race k.ptx:1", "uninitialized *"})
    EXPECT_EQ(count(rules), 1) << rules;
  EXPECT_THAT([&] { count("race k\nraces k"); },
              testing::ThrowsMessage<Error>(HasSubstr(".supp:2: a suppression is")));
  std::filesystem::remove(file);
  EXPECT_THAT([&] { Device({.suppress = file}); }, testing::ThrowsMessage<Error>(HasSubstr("cannot read")));
}

std::vector<std::string> history_of(const LaunchResult& result) {
  std::vector<std::string> steps;
  for (const Finding::Step& step : result.findings.at(0).history)
    steps.push_back(step.values + (step.remark.empty() ? "" : " <- " + step.remark));
  return steps;
}

TEST(Explanation, AnOverflowFarIntoAGridIsShownFromWhereItHappens) {
  const LaunchResult result =
      Bench({.check = "none"})
          .run(
              "add.s32 %c, %c, 0; mad.lo.s32 %a, %c, 1024, %t; rem.s32 %a, %a, 1000; mul.wide.s32 %at, %a, 4;"
              "add.s64 %at, %w, %at; ld.u32 %a, [%at];",
              {.grid = 3'000'000, .block = 1024, .blocks = BlockRange{2'097'150, 2'999'999}});
  EXPECT_THAT(history_of(result),
              ElementsAre("2097152 * 1024 + 0 = -2147483648 <- overflows s32", "-2147483648 % 1000 = -648",
                          "-648 * 4 = -2592 <- extends the sign of -648", "w - 2592"));
}

TEST(Explanation, ALoadedIndexIsShownWithWhereItCameFrom) {
  const Bench bench({.check = "none"});
  bench.w.upload(std::vector<std::uint32_t>{0, 5000});
  EXPECT_THAT(
      history_of(bench.run(
          "ld.u32 %a, [%w+4]; and.b32 %a, %a, 0xffff; mad.wide.u32 %at, %a, 4, %u; st.u32 [%at], 1;")),
      ElementsAre("5000 from w + 4 <- loaded from memory", "5000", "u + 20000"));
}

TEST(Explanation, NothingIsShownThatTheLaunchsOwnWritesCouldHaveFalsified) {
  const std::string count = "ld.u32 %a, [%w]; add.u32 %b, %a, 1; st.u32 [%w], %b;";
  const std::string fail = "mad.wide.u32 %at, %a, 4, %u; st.u32 [%at+4096], 1;";
  const Bench bench({.check = "none"});
  EXPECT_THAT(history_of(bench.run(count + fail)), testing::IsEmpty());
  EXPECT_EQ(bench.w.download()[0], 1);
  // The address comes out the same, from a loaded value that does not.
  EXPECT_THAT(history_of(bench.run(count + "or.b32 %a, %a, 255;" + fail)), ElementsAre("u + 1020"));
  EXPECT_EQ(bench.w.download()[0], 2);
}

TEST(Races, ThreadsKeepToTheirOwnBytesInHostMemoryAtAnyAddress) {
  Bench bench;
  alignas(16) std::array<std::uint32_t, 260> host{};
  const Memory mapped = bench.device.map_host(std::as_writable_bytes(std::span(host).subspan(1)));
  const LaunchResult result = bench.run(
      fmt::format("mad.wide.u32 %at, %t, 16, {};", static_cast<const void*>(&host[4])) +
          "st.global.v4.u32 [%at], {%t, %t, %t, %t}; ld.global.u32 %a, [%at]; ld.global.u32 %b, [%at+12];",
      {.block = 64});
  EXPECT_TRUE(result.clean()) << problems_text(result);
}

TEST(LookingInside, CoverageCountsThreadsAndBranches) {
  const LaunchResult result = Bench().run("@!%low bra end;\nmov.u32 %a, %t;\nend: ret;\ntrap;",
                                          {.grid = 2, .block = 40, .coverage = true});
  std::vector<std::string> rows;
  for (const Covered& row : result.coverage) {
    if (row.place.ptx_line >= first_line)
      rows.push_back(fmt::format("{} {} {}", row.threads, row.branch, row.taken));
  }
  EXPECT_THAT(rows, ElementsAre("80 true 16", "64 false 0", "80 false 0", "0 false 0"));
}

TEST(LookingInside, AWatchFindsTheLastWriterOfAByte) {
  const Bench bench({.check = "none"});
  const char* const body = "mad.wide.u32 %at, %t, 4, %w; st.u32 [%at], 1;\n@%first exit; st.u16 [%at], 2;";
  const auto writer = [&](int byte) {
    const auto last = bench.run(body, {.grid = 2, .block = 8, .watch = bench.w.address() + byte}).last_writer;
    return last ? fmt::format("{} {} {}", last->place.ptx_line, last->block.x, last->thread.x) : "none";
  };
  EXPECT_EQ(writer(21), "12 1 5");
  EXPECT_EQ(writer(22), "11 1 5");
  EXPECT_EQ(writer(32), "none");
}

TEST(LookingInside, StatisticsCountLanesSectorsAndBankConflicts) {
  const LaunchResult result = Bench({.check = "none"})
                                  .run(
                                      "mad.wide.u32 %at, %t, 8, %w; mad.lo.u32 %b, %t, 16, %s;\nld.u32 %a, "
                                      "[%at];\nst.shared.u32 [%b], %a;\n"
                                      "ld.shared.u32 %a, [tile];\nld.shared.v4.u32 {%a, _, _, _}, [%b];",
                                      {.block = 48, .statistics = true});
  std::vector<std::string> rows;
  for (const Statistics& row : result.statistics) {
    if (row.place.ptx_line > first_line)
      rows.push_back(fmt::format("{} {} {} {} {}", row.opcode, row.warps, row.threads, row.transactions,
                                 row.bank_conflicts));
  }
  EXPECT_THAT(rows, ElementsAre("ld 2 48 12 0", "st 2 48 0 4", "ld 2 48 0 0", "ld 2 48 0 0"));
}

TEST(LookingInside, ATraceShowsOneThreadsValuesUpToItsFault) {
  std::vector<std::string> steps;
  const auto keep = [&](const Finding::Step& step) {
    if (step.place.ptx_line >= first_line) steps.push_back(step.values);
  };
  const char* const body =
      "add.u32 %a, %t, %c; shfl.sync.bfly.b32 %a, %a, 1, 31, -1; @%first st.u32 [%w], 1; @%low bra on; on: "
      "bar.sync 0;"
      "cvt.rn.f32.u32 %b, %a; st.shared.f32 [%own], %b; @!%first ld.u32 %a, [%w+4096];";
  Bench({.check = "none"}).run(body, {.grid = 2, .block = 64, .trace = Trace{{1, 0, 0}, {3, 0, 0}, keep}});
  EXPECT_THAT(steps,
              ElementsAre("3 + 1 = 4", "3", "skipped", "taken", "", "3", "3 to tile + 12", "from w + 4096"));
  EXPECT_THROW(Bench().run("", {.trace = Trace{{1, 0, 0}, {0, 0, 0}, keep}}), Error);
}

}  // namespace
}  // namespace ptxemu::test
