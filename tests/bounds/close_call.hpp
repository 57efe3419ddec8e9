// Kernels whose accesses reach both ends of a variable, or go just past one, from a seed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ptxemu/dim3.hpp"

namespace ptxemu::test {

struct CloseCall {
  std::uint32_t grid = 1;
  Dim3 block;
  std::string ptx;
  std::optional<std::uint32_t> first_bad_block;  // By arithmetic on the host.
};

CloseCall close_call(std::uint32_t seed);

}  // namespace ptxemu::test
