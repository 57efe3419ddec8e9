// A launch that is put aside and taken up again ends as one that runs through.
#include <gtest/gtest.h>

#include "api/state.hpp"
#include "generator/generator.hpp"
#include "seeds.hpp"

namespace ptxemu::test {
namespace {

Device pausing_device(const char* check, queue::Budget budget) {
  Device device({.check = check});
  api::state_of(device)->machine->scheduler.budget = budget;
  return device;
}

TEST(Pausing, AtAnyOpGivesTheSameBits) {
  const Device whole({.check = "none"});
  for (const Device& device :
       {pausing_device("none", 1), pausing_device("all", 1), pausing_device("none", 7)}) {
    for (const std::uint32_t seed : seeds(60))
      ASSERT_EQ(run_generated(device, seed), run_generated(whole, seed)) << seed;
  }
}

TEST(Pausing, KeepsTheOrderOfBlocksThatWaitForEachOther) {
  // Each block draws tickets until the one after it has finished.
  const char* const ptx = R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 p) {
  .reg .pred %p; .reg .b32 %c, %a, %ticket; .reg .b64 %at, %own;
  ld.param.u64 %at, [p]; mov.u32 %c, %ctaid.x; mad.wide.u32 %own, %c, 4, %at;
again:
  atom.add.u32 %ticket, [%at+28], 1; ld.relaxed.gpu.u32 %a, [%own+4]; setp.eq.u32 %p, %a, 0; @%p bra again;
  add.u32 %ticket, %ticket, 1; st.relaxed.gpu.u32 [%own], %ticket;
})";
  const auto tickets = [&](queue::Budget budget) {
    const Device device = pausing_device("all", budget);
    const auto words = device.upload(std::vector<std::uint32_t>{0, 0, 0, 1, 0, 0, 0, 0});
    EXPECT_TRUE(device.load(ptx).kernel().launch({.grid = 3}, words).clean());
    return words.download();
  };
  EXPECT_EQ(tickets(1), tickets(queue::unlimited));
  EXPECT_EQ(tickets(5), tickets(queue::unlimited));
}

}  // namespace
}  // namespace ptxemu::test
