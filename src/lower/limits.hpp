// Bounds on what grows faster than a kernel's text. docs/limits.md lists them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "ptxemu/status.hpp"
#include "report/text.hpp"

namespace ptxemu::lower {

struct PastLimit : Error {
  using Error::Error;
};

struct Limit {
  void check(std::uint64_t count) const {
    if (count <= most) return;
    throw PastLimit(Status::not_supported,
                    fmt::format("a kernel is past ptxemu's limit of {} {}", with_commas(most), what));
  }

  std::uint64_t most;
  std::string_view what;
};

inline constexpr Limit loop_depth{256, "loops inside one another"};
inline constexpr Limit call_edges{1U << 24, "pairs of a call and a function that it can reach"};
inline constexpr Limit live_registers{1U << 26, "pairs of a basic block and a register that is live in it"};
inline constexpr Limit live_set_bits{std::uint64_t{1} << 32, "for basic blocks times registers"};

}  // namespace ptxemu::lower
