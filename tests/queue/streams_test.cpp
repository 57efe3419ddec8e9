// The library's streams: what orders their work, and what is found where nothing does.
#include <gmock/gmock.h>

#include <random>

#include <regex>

#include "ptxemu/ptxemu.hpp"
#include "seeds.hpp"

namespace ptxemu::test {
namespace {

using testing::HasSubstr;

const char* const stream_kernels = R"(.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b64 buffer) __cudaCDP2GetParameterBufferV2(.param .b64 f, .param .align 4 .b8 g[12], .param .align 4 .b8 b[12], .param .b32 s);
.extern .func (.param .b32 status) __cudaCDP2LaunchDeviceV2(.param .b64 buffer, .param .b64 stream);
.entry bump(.param .u64 p) {
  .reg .b32 %v; .reg .b64 %p;
  ld.param.u64 %p, [p]; ld.global.u32 %v, [%p]; add.u32 %v, %v, 1; st.global.u32 [%p], %v;
}
.entry bump_after_grids(.param .u64 p) {
  .reg .b32 %v; .reg .b64 %p;
  griddepcontrol.wait;
  ld.param.u64 %p, [p]; ld.global.u32 %v, [%p]; add.u32 %v, %v, 1; st.global.u32 [%p], %v;
}
.entry take(.param .u64 p) {
  .reg .pred %q; .reg .b32 %v; .reg .b64 %p;
  ld.param.u64 %p, [p];
again:
  ld.acquire.gpu.u32 %v, [%p]; setp.eq.u32 %q, %v, 0; @%q bra again;
  ld.u32 %v, [%p+4]; st.u32 [%p+8], %v;
}
.entry give(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p+4], 7; st.release.gpu.u32 [%p], 1; }
.entry give_unfenced(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p+4], 7; st.relaxed.gpu.u32 [%p], 1; }
.entry parent(.param .u64 p, .param .u64 stream) {
  .reg .b64 %p, %f, %b, %s;
  ld.param.u64 %p, [p]; ld.param.u64 %s, [stream]; mov.u64 %f, bump;
  { .param .b64 f; .param .align 4 .b8 g[12]; .param .b32 s; .param .b64 r;
    st.param.b64 [f], %f; st.param.b32 [g], 1; st.param.b32 [g+4], 1; st.param.b32 [g+8], 1; st.param.b32 [s], 0;
    call (r), __cudaCDP2GetParameterBufferV2, (f, g, g, s); ld.param.b64 %b, [r]; }
  st.u64 [%b], %p;
  { .param .b64 b; .param .b64 s; .param .b32 r;
    st.param.b64 [b], %b; st.param.b64 [s], %s; call (r), __cudaCDP2LaunchDeviceV2, (b, s); }
  st.global.u32 [%p], 40;
})";

struct Streams : testing::Test {
  void run(const Stream& stream, const char* kernel) const {
    stream.launch(module.kernel(kernel), {}, words);
  }

  Device device;
  Module module = device.load(stream_kernels);
  Buffer<int> words = device.upload(std::vector{0, 0, 0, 0});
  Stream first{device, {"the first"}}, second{device, {"the second"}};
};

TEST_F(Streams, ARaceNamesTheMissingWait) {
  run(first, "bump");
  run(second, "bump");
  EXPECT_THAT(problems_text(second.synchronize()), HasSubstr("missing: a wait for the first"));
}

TEST_F(Streams, AKernelWaitsForALaterOne) {
  run(first, "take");
  EXPECT_FALSE(first.record().query());
  run(second, "give");
  EXPECT_EQ(problems_text(first.synchronize()), "");
  EXPECT_EQ(words.download()[2], 7);
}

TEST_F(Streams, AFlagWithoutItsFenceOrdersNothing) {
  run(first, "take");
  run(second, "give_unfenced");
  EXPECT_THAT(problems_text(first.synchronize()), HasSubstr("read after write"));
}

TEST_F(Streams, ADeadlockSaysWhatIsHeldBack) {
  run(first, "take");
  run(first, "give");
  const LaunchResult result = first.synchronize();
  EXPECT_EQ(result.findings.at(0).kind, Finding::Kind::deadlock);
  EXPECT_THAT(problems_text(result), HasSubstr("until earlier work has ended: the kernel give in the first"));
}

TEST_F(Streams, AKernelThatStartsEarlyHasToWaitForTheGrids) {
  for (const auto& [kernel, is_clean] : {std::pair("bump_after_grids", true), {"bump", false}}) {
    run(first, "bump");
    second.wait(first.record().at_trigger());
    run(second, kernel);
    EXPECT_EQ(second.synchronize().clean(), is_clean) << kernel;
  }
}

TEST_F(Streams, AKernelThatStartsEarlyIsToldIfItsTargetHasNoWait) {
  const Module older = device.load(R"(.version 8.0
.target sm_80
.address_size 64
.entry clear(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.global.u32 [%p], 0; })");
  run(first, "bump");
  second.wait(first.record().at_trigger());
  second.launch(older.kernel("clear"), {}, words);
  EXPECT_THAT(problems_text(second.synchronize()), HasSubstr("Code for sm_80 has no such wait"));
}

TEST_F(Streams, AKernelLaunchesByThePlainNamesToo) {
  constexpr std::uint64_t tail = 3;
  const Module plain = device.load(std::regex_replace(stream_kernels, std::regex("__cudaCDP2"), "cuda"));
  EXPECT_EQ(problems_text(plain.kernel("parent").launch({}, words, tail)), "");
  EXPECT_EQ(words.download()[0], 41);
}

TEST_F(Streams, OnlyATailLaunchComesAfterAllOfItsParent) {
  constexpr std::uint64_t tail = 3, fire_and_forget = 4;
  EXPECT_EQ(problems_text(module.kernel("parent").launch({}, words, tail)), "");
  EXPECT_EQ(words.download()[0], 41);
  EXPECT_THAT(problems_text(module.kernel("parent").launch({}, words, fire_and_forget)),
              HasSubstr("race with other work"));
}

// Against vector clocks that have a place for each stream.
TEST_F(Streams, GeneratedFillsRaceExactlyWhereNothingOrdersThem) {
  constexpr std::size_t count = 3, piece = 16;
  using Times = std::array<int, count>;
  struct Fill {
    std::size_t stream, place;
    int time;
  };
  for (const std::uint32_t seed : seeds(300)) {
    std::mt19937 random(seed);
    const Memory memory = device.allocate_bytes(4 * piece);
    const std::array streams{Stream(device), Stream(device), Stream(device)};
    std::array<Times, count> known{};
    std::vector<Fill> fills;
    bool has_race = false;
    for (int step = 0; step < 12; ++step) {
      const std::size_t own = random() % count, other = random() % count, place = random() % 4;
      if (random() % 3 != 0) {
        streams[own].wait(streams[other].record());
        std::ranges::transform(known[own], known[other], known[own].begin(), std::ranges::max);
        continue;
      }
      streams[own].fill(memory.address() + static_cast<std::int64_t>(place * piece), std::byte{1}, piece);
      for (const Fill& old : fills) has_race |= old.place == place && known[own][old.stream] < old.time;
      fills.push_back({own, place, ++known[own][own]});
    }
    bool is_found = false;
    for (const Stream& stream : streams) is_found |= !stream.synchronize().clean();
    ASSERT_EQ(is_found, has_race) << seed;
  }
}

}  // namespace
}  // namespace ptxemu::test
