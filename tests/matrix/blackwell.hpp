// A kernel for one of Blackwell's targets, around a body.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {

using Words = std::vector<std::uint32_t>;

// "%r0, %r1"
inline std::string registers(unsigned count) {
  std::string list = "%r0";
  for (unsigned index = 1; index < count; ++index) list += fmt::format(", %r{}", index);
  return list;
}

inline LaunchResult run_on_blackwell(const std::string& body, const LaunchConfig& config, const Words& in,
                                     Words& out, const std::string& gpu = "sm_100",
                                     const std::string& engine = {}) {
  const Device device({.gpu = gpu, .check = "all", .engine = engine});
  const auto input = device.upload(in, "in"), output = device.upload(out, "out");
  const std::string text = ".version 9.0\n.target " + gpu + R"(a
.address_size 64
.entry k(.param .u64 in, .param .u64 out) {
  .reg .pred %p, %one, %low; .reg .b32 %r<16>, %t, %cta, %s, %x, %y; .reg .b64 %in, %out;
  ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mov.u32 %cta, %ctaid.x;
  setp.eq.u32 %one, %t, 0; setp.lt.u32 %low, %t, 32;
)" + body + "\n}";
  LaunchResult result = device.load(text).kernel().launch(config, input, output);
  out = output.download();
  return result;
}

}  // namespace ptxemu::test
