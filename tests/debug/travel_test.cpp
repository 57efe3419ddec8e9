// However a launch gets to a moment, it is in the same state there.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <vector>

#include "generator/generator.hpp"
#include "ptxemu/debug.hpp"
#include "ptxemu/ptxemu.hpp"
#include "seeds.hpp"

namespace ptxemu::test {
namespace {

using testing::Each;
using testing::ElementsAre;

const Goal any_step{
    .blocks = BlockRange{0, UINT64_MAX}, .test = [](const Turn& turn) {
      const auto warp = std::ranges::find_if(turn.lanes, std::identity{});
      return std::optional<std::uint32_t>(32 * (warp - turn.lanes.begin()) + std::countr_zero(*warp));
    }};

Goal at_line(const Debugger& debugger, int line, BlockRange blocks) {
  return {.blocks = blocks, .test = [&debugger, line, blocks](const Turn& turn) {
            const bool is_there = debugger.statements()[turn.statement].place.ptx_line == line &&
                                  blocks.first <= turn.block && turn.block <= blocks.last;
            return is_there ? any_step.test(turn) : std::nullopt;
          }};
}

std::uint32_t word_in(const Debugger& debugger, ThreadId id, std::string_view name, std::size_t frame = 0) {
  std::uint32_t word = 0;
  std::memcpy(&word, &debugger.find_register(id, frame, name).value().bytes.at(0), sizeof word);
  return word;
}

// Where each thread of the block is, the registers of a few, and the output.
struct State {
  State(const Debugger& debugger, ThreadId leader, const Buffer<std::uint32_t>& out)
      : moment(debugger.now()), words(out.download()) {
    const std::uint32_t threads = debugger.config().block.count();
    for (std::uint32_t thread = 0; thread < threads; ++thread)
      frames.push_back(debugger.state({leader.block, thread}).frames);
    for (const std::uint32_t thread : {leader.thread, threads / 2, threads - 1}) {
      for (std::size_t frame = 0; frame < frames[thread].size(); ++frame) {
        for (RegisterValue& each : debugger.registers({leader.block, thread}, frame))
          registers.push_back(std::move(each.bytes));
      }
    }
  }
  bool operator==(const State&) const = default;

  Moment moment;
  std::vector<std::uint32_t> words;
  std::vector<std::vector<std::uint32_t>> frames;
  std::vector<std::vector<std::byte>> registers;
};

TEST(Travel, ForwardAndThenBackIsLessFarForward) {
  const Device plain, seeded({.schedule = 3});
  for (const std::uint32_t seed : seeds(30)) {
    SCOPED_TRACE(seed);
    const Device& device = seed % 4 == 3 ? seeded : plain;
    std::minstd_rand random(seed + 1);
    std::vector<std::uint32_t> input(generated_input_words);
    std::ranges::generate(input, std::ref(random));
    const LaunchConfig config{.grid = 3, .block = seed % 2 == 0 ? Dim3(45) : Dim3(8, 4, 2)};
    const std::vector<std::uint32_t> zeros(3 * config.block.count() * generated_words_per_thread);
    const auto in = device.upload(input), out = device.upload(zeros);
    const Kernel kernel = device.load(generate_program(seed)).kernel();
    std::vector<State> states;
    std::vector<std::uint32_t> at_the_end;
    {
      Debugger debugger(kernel, config, std::array<Argument, 2>{in, out});
      for (Stop stop; (stop = debugger.forward(any_step)).reason == Stop::Reason::test;)
        states.emplace_back(debugger, stop.thread, out);
      ASSERT_TRUE(debugger.result()->clean());
      at_the_end = out.download();
      for (int trial = 0; trial < 4; ++trial) {
        // The first trial goes back into the block before.
        std::size_t at = random() % states.size();
        while (trial == 0 && at + 1 < states.size() && (at == 0 || states[at].moment.step != 1)) ++at;
        debugger.go_to(states[at].moment);
        for (std::size_t back = std::min<std::size_t>(at, 1 + random() % 5); back > 0; --back) {
          const Stop stop = debugger.backward(any_step);
          ASSERT_TRUE(State(debugger, stop.thread, out) == states[--at]) << "step " << at;
        }
      }
    }
    ASSERT_EQ(out.download(), zeros);
    kernel.launch(config, in, out);
    ASSERT_EQ(at_the_end, out.download());
  }
}

constexpr const char* counting = R"(.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b64 block) malloc(.param .b64 bytes);
.func (.reg .u32 %sum) triangle(.reg .u32 %n) {
  .reg .u32 %less; .reg .pred %done;
  mov.u32 %sum, 0;
  setp.eq.u32 %done, %n, 0;
  @%done ret;
  sub.u32 %less, %n, 1;
  call (%sum), triangle, (%less);
  add.u32 %sum, %sum, %n;
  ret;
}
.entry recurse() {
  .reg .u32 %r;
  call (%r), triangle, (3);
  ret;
}
.entry count(.param .u64 total) {
  .reg .u64 %at; .reg .u32 %old;
  ld.param.u64 %at, [total];
  atom.global.add.u32 %old, [%at], 1;
  st.global.u32 [%at + 4], %old;
  ret;
}
.entry allocate(.param .u64 last) {
  .reg .u64 %at, %block;
  ld.param.u64 %at, [last];
  call (%block), malloc, (1024);
  st.u32 [%block], 7;
  st.global.u64 [%at], %block;
  ret;
})";

TEST(Travel, ALateBlockSeesWhatAllBeforeItDid) {
  const Device device({.check = "uninitialized"});
  const auto total = device.upload(std::vector<std::uint32_t>{0, 0});
  Debugger debugger(device.load(counting).kernel("count"), {.grid = 5000}, std::array<Argument, 1>{total});
  debugger.forward(at_line(debugger, 24, {4321, 4321}));
  EXPECT_EQ(word_in(debugger, {4321}, "%old"), 4321U);
  EXPECT_THAT(total.download(), ElementsAre(4322, 4320));
  for (const std::uint32_t block : {4320, 4200, 17}) {
    EXPECT_EQ(debugger.backward(at_line(debugger, 24, {0, block})).thread.block, block);
    EXPECT_THAT(total.download(), ElementsAre(block + 1, block - 1));
  }
  EXPECT_EQ(debugger.forward({}).reason, Stop::Reason::end);
  EXPECT_THAT(total.download(), ElementsAre(5000, 4999));
}

TEST(Travel, GoingBackUndoesMalloc) {
  const Device device({.check = "none"});
  const auto last = device.upload(std::vector<std::uint64_t>{0});
  Debugger debugger(device.load(counting).kernel("allocate"), {.grid = 200}, std::array<Argument, 1>{last});
  debugger.forward(at_line(debugger, 33, {150, 150}));
  const Moment there = debugger.now();
  const Address block{last.download()[0]};
  std::array<std::byte, 1> byte{};
  debugger.go_to({100, 1});
  EXPECT_FALSE(debugger.read({}, block, byte));
  debugger.go_to(there);
  EXPECT_EQ(Address{last.download()[0]}, block);
  EXPECT_TRUE(debugger.read({}, block, byte));
  EXPECT_THAT(byte, Each(std::byte{7}));
}

TEST(Travel, EachRecursiveCallHasItsOwnRegisters) {
  const Device device;
  Debugger debugger(device.load(counting).kernel("recurse"), {}, {});
  for (int call = 0; call < 4; ++call) debugger.forward(at_line(debugger, 9, {0, 0}));
  ASSERT_EQ(debugger.state({}).frames.size(), 5U);
  for (std::uint32_t frame = 0; frame < 4; ++frame) EXPECT_EQ(word_in(debugger, {}, "%n", frame), frame);
}

}  // namespace
}  // namespace ptxemu::test
