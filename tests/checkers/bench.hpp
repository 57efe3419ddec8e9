// Small kernels around one defect, with and without it.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {

using Kind = Finding::Kind;

inline constexpr int first_line = 11;  // Of a body.

// A kernel with two buffers of 1,024 words: %w holds zeros, and %u is unwritten.
struct Bench {
  explicit Bench(const DeviceOptions& options = {}) : device(options) {}

  LaunchResult run(const std::string& body, const LaunchConfig& config = {}) const {
    const std::string text = R"(.version 8.6
.target sm_90a
.address_size 64
.entry k(.param .u64 w, .param .u64 u) {
  .reg .pred %p, %first, %low; .reg .b32 %t, %c, %a, %b, %s, %own; .reg .b64 %w, %u, %at;
  .shared .align 128 .b32 tile[256]; .shared .b64 full; .local .b32 mine[2];
  ld.param.u64 %w, [w]; ld.param.u64 %u, [u];
  mov.u32 %t, %tid.x; mov.u32 %c, %ctaid.x;
  mov.u32 %s, tile; mad.lo.u32 %own, %t, 4, %s;
  setp.eq.u32 %first, %c, 0; setp.lt.u32 %low, %t, 32;
)" + body + "\n}";
    return device.load(text, "k.ptx").kernel().launch(config, w, u);
  }

  Device device;
  Buffer<std::uint32_t> w = device.upload(std::vector<std::uint32_t>(1024), "w");
  Buffer<std::uint32_t> u = device.allocate<std::uint32_t>(1024, "u");
};

// The body's {} is filled with the bug, and then with its repair.
struct Pair {
  std::uint32_t grid, block;
  const char *body, *bug, *repair, *says;
  std::optional<Dim3> cluster = {};
};

inline void check_pairs(Kind kind, const std::vector<Pair>& pairs) {
  for (const Pair& pair : pairs) {
    for (const auto& schedule : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(3)}) {
      const auto run = [&](const char* filling) {
        return Bench({.schedule = schedule})
            .run(fmt::format(fmt::runtime(pair.body), filling),
                 {.grid = pair.grid, .block = pair.block, .cluster = pair.cluster});
      };
      const LaunchResult buggy = run(pair.bug);
      EXPECT_THAT(buggy.findings, testing::Contains(testing::Field(&Finding::kind, kind))) << pair.body;
      EXPECT_THAT(problems_text(buggy), testing::HasSubstr(pair.says)) << pair.body;
      EXPECT_EQ(problems_text(run(pair.repair)), "") << pair.body;
    }
  }
}

}  // namespace ptxemu::test
