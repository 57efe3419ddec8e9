// Launches as the library's users see them: faults, limits, hangs, and what belongs to the host.
#include <gmock/gmock.h>

#include <cfenv>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include <tbb/global_control.h>
#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The body starts on line 9, with the thread's index in %i and the kernel's one pointer in %data.
Kernel kernel_of(const Device& device, const std::string& body, const std::string& target = "sm_80") {
  return device
      .load(".version 8.0\n.target " + target + R"(
.address_size 64
.entry k(.param .u64 data) {
  .reg .pred %p; .reg .b32 %i, %a, %b; .reg .b64 %data, %at; .reg .f32 %f;
  .shared .b32 first[4]; .shared .b32 second[4]; .local .b32 own[2];
  ld.param.u64 %data, [data];
  mov.u32 %i, %ctaid.x; mov.u32 %a, %ntid.x; mov.u32 %b, %tid.x; mad.lo.u32 %i, %i, %a, %b;
)" + body + "\n}")
      .kernel();
}

const char* const store_own_index = "mad.wide.u32 %at, %i, 4, %data; st.global.u32 [%at], %i;";

TEST(Modules, LoadedFromAnotherDeviceHaveVariablesOfTheirOwn) {
  const Module first = Device().load(
      ".version 8.0 .target sm_80 .address_size 64 .global .u32 n = 5; .entry k { red.global.add.u32 [n], 1; "
      "}");
  ASSERT_TRUE(first.kernel().launch({.block = 10}).clean());
  const Module second = Device().load(first);
  ASSERT_TRUE(second.kernel().launch({}).clean());
  EXPECT_THAT(Buffer<int>(first.variable("n")).download(), ElementsAre(15));
  EXPECT_THAT(Buffer<int>(second.variable("n")).download(), ElementsAre(6));
  EXPECT_EQ(first.ptx().data(), second.ptx().data());
  EXPECT_THROW(Device({.gpu = "sm_80"}).load(first), Error);
}

TEST(Faults, TheFirstInGridOrderIsReportedWhateverTheHostThreads) {
  for (const unsigned threads : {1, 2, 4}) {
    const Device device({.check = "none", .threads = threads});
    const auto data = device.allocate<std::uint32_t>(20'000 * 64 + 5, "data");
    const LaunchResult result =
        kernel_of(device, store_own_index).launch({.grid = 50'000, .block = 64}, data);
    ASSERT_EQ(result.findings.size(), 1);
    EXPECT_EQ(result.status, Status::illegal_address);
    EXPECT_THAT(to_text(result.findings[0]), HasSubstr("block (20000,0,0), thread (5,0,0)"));
    EXPECT_THAT(result.findings[0].notes[0],
                HasSubstr("just past the end of `data` (5,120,020 bytes, argument 0)"));
    EXPECT_EQ(result.findings[0].place.ptx_line, 9);
  }
}

TEST(Faults, AnEarlierBlockThatFailsLaterStillComesFirst) {
  const Device device;
  // Block 5 fails on the first line. Block 2 loads over its address, passes a barrier, and fails on the
  // third.
  const Kernel kernel = kernel_of(
      device,
      R"(mov.u32 %a, %ctaid.x; setp.eq.u32 %p, %a, 5; selp.b64 %at, 8, %data, %p; ld.global.u64 %at, [%at];
    bar.sync 0; setp.eq.u32 %p, %i, 2 * 64 + 7; add.u64 %at, %at, %data;
    @%p st.global.u32 [%at], 1;)");
  const LaunchResult result =
      kernel.launch({.grid = 1000, .block = 64}, device.upload(std::vector<std::uint64_t>{24}));
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(to_text(result.findings[0]), HasSubstr("block (2,0,0), thread (7,0,0)"));
  EXPECT_THAT(result.findings[0].notes[0], HasSubstr("16 bytes past the end"));
}

// One plan of the address register serves every offset from it, and must not hide the one that overruns.
TEST(Faults, ALaterOffsetFromTheSameRegisterIsCheckedToo) {
  for (const std::string scramble : {"32", "21"}) {  // It leaves whole rows, or none.
    for (const auto& [offset, thread] : {std::pair{"132", 63}, {"-4", 0}, {"2", 64}, {"128", -1}}) {
      const Device device({.check = "none"});
      const auto data = device.upload(std::vector<int>(96));
      const LaunchResult result =
          kernel_of(device, "xor.b32 %a, %i, " + scramble +
                                "; mad.wide.u32 %at, %a, 4, %data; ld.global.u32 %b, [%at];" +
                                "ld.global.u32 %a, [%at + " + offset + "];")
              .launch({.block = 64}, data);
      ASSERT_EQ(result.clean(), thread < 0) << offset;
      if (thread >= 0) {
        EXPECT_EQ(result.findings.at(0).thread.x, thread == 64 ? 0 : thread ^ std::stoi(scramble)) << offset;
      }
    }
  }
}

TEST(Faults, InAGridOfShortRowsNameTheirOwnBlock) {
  const std::string body =
      R"(mov.u32 %a, %ctaid.z; mov.u32 %i, %nctaid.y; mov.u32 %b, %ctaid.y; mad.lo.u32 %a, %a, %i, %b;
      mov.u32 %i, %nctaid.x; mov.u32 %b, %ctaid.x; mad.lo.u32 %i, %a, %i, %b;)" +
      std::string(store_own_index);
  for (const auto& [grid, last] : {std::pair<Dim3, Dim3>{{1, 3000}, {0, 2999, 0}},
                                   {{3, 100, 10}, {2, 99, 9}},
                                   {{1, 1, 3000}, {0, 0, 2999}},
                                   {{3, 25}, {2, 24, 0}}}) {
    const Device device({.check = "none"});
    std::vector<int> expected(grid.count());
    std::iota(expected.begin(), expected.end(), 0);
    const auto data = device.allocate<int>(expected.size());
    ASSERT_TRUE(kernel_of(device, body).launch({.grid = grid}, data).clean());
    EXPECT_EQ(data.download(), expected);
    EXPECT_EQ(kernel_of(device, body)
                  .launch({.grid = grid}, device.allocate<int>(expected.size() - 1))
                  .findings.at(0)
                  .block,
              last);
  }
}

TEST(Faults, AMaskThatOmitsItsLaneIsFoundInTheRightBlockOfMany) {
  const Device device({.check = "none"});
  const LaunchResult result =
      kernel_of(device,
                "setp.lt.u32 %p, %i, 2240; selp.b32 %a, -1, 1, %p; shfl.sync.bfly.b32 %b, %i, 1, 31, %a;")
          .launch({.grid = 2048, .block = 32}, device.allocate<int>(1));
  EXPECT_EQ(result.findings.at(0).block.x, 70U);
  EXPECT_THAT(result.findings.at(0).message, HasSubstr("omits its own lane"));
}

TEST(Launch, TilesOfAWarpShuffleWithinThemselves) {
  const Device device;
  const auto data = device.allocate<unsigned>(64);
  const std::string body =
      R"(and.b32 %a, %i, 24; shl.b32 %a, 0xff, %a; shfl.sync.idx.b32 %b, %i, 3, 0x181f, %a;
      mad.wide.u32 %at, %i, 4, %data; st.global.u32 [%at], %b;)";
  ASSERT_TRUE(kernel_of(device, body).launch({.block = 64}, data).clean());
  for (unsigned index = 0; const unsigned got : data.download()) EXPECT_EQ(got, index++ / 8 * 8 + 3);
}

TEST(Launch, ALocalLoadSeesTheLastStoreThroughAnyPointer) {
  const auto stored_by = [](const std::string& between) {
    const Device device;
    const auto data = device.upload(std::vector{0U});
    const std::string body =
        ".local .align 8 .b8 __local_depot0[8]; .reg .b64 %SPL, %own; mov.u64 %SPL, __local_depot0;"
        "mov.u32 %a, 0x1111; st.local.u32 [%SPL], %a; cvt.u64.u32 %at, %i;" +
        between + "st.global.u32 [%data], %b;";
    EXPECT_TRUE(kernel_of(device, body).launch({}, data).clean());
    return data.download()[0];
  };
  const std::string load = "ld.local.u32 %b, [%SPL];";
  EXPECT_EQ(stored_by("mov.u32 %a, 5;" + load), 0x1111U);
  EXPECT_EQ(stored_by("st.local.u8 [%SPL + 1], 0x22;" + load), 0x2211U);
  EXPECT_EQ(stored_by("add.u64 %at, %at, %SPL; cvta.local.u64 %at, %at; st.u32 [%at], 7;" + load), 7U);
  EXPECT_EQ(
      stored_by("add.u64 %own, %SPL, -100000; add.u64 %at, %at, %own; ld.local.u32 %b, [%at + 100000];"),
      0x1111U);
}

TEST(Faults, EachKindNamesItsCause) {
  using enum Finding::Kind;
  struct Row {
    const char* body;
    Finding::Kind kind;
    const char* words;
  };
  for (const auto& [body, kind, words] :
       std::vector<Row>{{"ld.global.u32 %a, [%data+-8];", out_of_bounds, "8 bytes before"},
                        {"ld.global.u32 %a, [%data+2];", misaligned, "not a multiple of 4"},
                        {"mov.u64 %at, 0; st.u32 [%at], 1;", out_of_bounds, "null pointer"},
                        {"st.shared.u32 [second], 1; st.shared.u32 [first+16], 1;", out_of_bounds, "`first`"},
                        {"mov.u32 %a, own; mad.lo.u32 %a, %i, 4, %a; st.local.u32 [%a], 1;", out_of_bounds,
                         "thread (2,0,0)"},
                        {"mov.u64 %at, data; cvta.param.u64 %at, %at; st.u32 [%at], 1;", out_of_bounds,
                         "cannot write param"},
                        {"to: .branchtargets end; brx.idx %i, to; end:", out_of_bounds, "the table has 1"},
                        {"shfl.sync.idx.b32 %a, %i, 0, 31, 1;", barrier, "lane 1"},
                        {"bar.sync 1, 96;", deadlock, "counted 64 of 96"},
                        {"again: ld.volatile.global.u32 %a, [%data]; setp.eq.u32 %p, %a, 0; @%p bra again;",
                         deadlock, "polling"},
                        {"alloca.u64 %at, 2000;", stack_overflow, "1,024 bytes"},
                        {"trap;", trap, "trap"}}) {
    const Device device;
    const LaunchResult result =
        kernel_of(device, body).launch({.block = 64}, device.upload(std::vector<int>(4)));
    ASSERT_EQ(result.findings.size(), 1) << body;
    EXPECT_EQ(result.findings[0].kind, kind) << body;
    EXPECT_THAT(to_text(result.findings[0]), HasSubstr(words)) << body;
  }
}

TEST(Faults, AStalePointerStaysStaleAfterNewAllocations) {
  const Device device;
  const Address stale = device.allocate<int>(64, "old").address();
  const auto newer = device.allocate<int>(64);
  EXPECT_EQ(kernel_of(device, store_own_index).launch({}, stale).findings.at(0).kind,
            Finding::Kind::use_after_free);
}

TEST(Hangs, AnEndlessLoopEndsAtTheTimeoutOrWhenTheCallerSaysSo) {
  const char* const endless = "again: add.u32 %i, %i, 1; bra again;";
  const LaunchResult timed = kernel_of(Device({.timeout = 0.05}), endless).launch({.grid = 100}, Address{});
  EXPECT_EQ(timed.findings.at(0).kind, Finding::Kind::timeout);
  const auto never = [](std::uint64_t, std::uint64_t) { return false; };
  EXPECT_EQ(kernel_of(Device(), endless).launch({.progress = never}, Address{}).status,
            Status::launch_timeout);
}

TEST(Limits, ATargetBelowSm30HoldsTheGridTo65535Blocks) {
  const Device device;
  const Kernel kernel = kernel_of(device, "", "sm_20");
  EXPECT_TRUE(kernel.launch({.grid = 65535}, Address{}).clean());
  const LaunchResult refused = kernel.launch({.grid = 65536}, Address{});
  EXPECT_EQ(refused.status, Status::invalid_value);
  EXPECT_THAT(refused.refusal.at(0).cause, HasSubstr(".target sm_20 holds it to 65535"));
}

TEST(Limits, WrongArgumentsAndHugeAllocationsAreErrors) {
  const Device device;
  const Kernel kernel = kernel_of(device, "");
  EXPECT_THROW(kernel.launch({}), Error);
  EXPECT_THROW(kernel.launch({}, 1.0F), Error);
  EXPECT_THROW(kernel.launch({.grid = 2, .blocks = BlockRange{1, 2}}, Address{}), Error);
  EXPECT_THROW(device.allocate_bytes(device.gpu().memory_bytes + 1), Error);
}

TEST(Launch, ARangeOfBlocksKeepsItsTrueIndicesAndIsCounted) {
  const Device device;
  const auto data = device.upload(std::vector<int>(4, -1));
  const LaunchResult result =
      kernel_of(device, store_own_index).launch({.grid = 4, .blocks = BlockRange{1, 2}}, data);
  EXPECT_THAT(data.download(), ElementsAre(-1, 1, 2, -1));
  EXPECT_EQ(result.counters.blocks, 2);
  EXPECT_EQ(result.counters.thread_instructions, 2 * 7);
}

TEST(Launch, TheHostsRoundingModeIsNeitherUsedNorChanged) {
  const Device device;
  const auto data = device.upload(std::vector<float>{1});
  const Kernel kernel = kernel_of(
      device, "ld.global.f32 %f, [%data]; add.rn.f32 %f, %f, 0f30000000; st.global.f32 [%data], %f;");
  std::fesetround(FE_UPWARD);
  kernel.launch({}, data);
  const int after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(after, FE_UPWARD);
  EXPECT_THAT(data.download(), ElementsAre(1.0F));
}

TEST(Launch, TwoDevicesServeTwoThreadsAndAtomicsCountEveryThread) {
  const auto count = [](std::uint32_t blocks) {
    const Device device({.check = "none", .threads = 4});
    const auto data = device.upload(std::vector<std::uint32_t>{0});
    kernel_of(device, "red.global.add.u32 [%data], 1;").launch({.grid = blocks, .block = 100}, data);
    EXPECT_THAT(data.download(), ElementsAre(blocks * 100));
  };
  const std::jthread other(count, 3000);
  count(5000);
}

TEST(Launch, ValidPtxThatIsNotImplementedLoadsAndIsRefusedByName) {
  const Device device({.gpu = "sm_100"});
  const Module module = device.load(
      ".version 8.7\n.target sm_100a\n.entry k() { .reg .b64 %t; .reg .b32 %r;\n"
      "tex.2dms.v4.f32.s32 {%r, %r, %r, %r}, [%t, {0, 0, 0, 0}]; }");
  EXPECT_THAT(module.warnings().at(0).message, HasSubstr("tex.2dms"));
  const LaunchResult result = module.kernel().launch({});
  EXPECT_EQ(result.status, Status::not_supported);
  EXPECT_THAT(result.refusal.at(0).message, HasSubstr("tex.2dms"));
}

TEST(Threads, TheProgramsLimitOnTbbStaysAsItWas) {
  const auto limit = [] {
    return tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  };
  const std::size_t before = limit();
  const Device device({.check = "none", .threads = 300});
  const Kernel kernel = device.load(".version 7.0\n.target sm_70\n.entry k() { nanosleep.u32 1; }").kernel();
  EXPECT_EQ(kernel.launch({.grid = 100'000}).counters.blocks, 100'000);
  EXPECT_EQ(limit(), before);
}

TEST(Devices, TheMemoryOfOneIsNamedInAnother) {
  const Device one, other;
  const auto own = one.upload(std::vector{1}), foreign = other.upload(std::vector{1});
  const Kernel kernel =
      one.load(
             ".version 8.0\n.target sm_90\n.address_size 64\n"
             ".entry k(.param .u64 p) { .reg .b64 %at; ld.param.u64 %at, [p]; st.u32 [%at], 2; }")
          .kernel();
  EXPECT_THAT([&] { kernel.launch({}, foreign); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("another Device")));
  EXPECT_THAT(problems_text(kernel.launch({}, foreign.address())),
              testing::HasSubstr("the memory of another device"));
  EXPECT_THAT([&] { one.copy(own.address(), foreign.address(), 4); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("of another")));
  EXPECT_EQ(own.download()[0] + foreign.download()[0], 2);
  EXPECT_EQ(Device::isolated().allocate<int>(1).address(), Device::isolated().allocate<int>(1).address());
}

}  // namespace
}  // namespace ptxemu::test
