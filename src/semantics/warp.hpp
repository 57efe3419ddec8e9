// What the operations between the lanes of a warp mean.
#pragma once

#include <array>
#include <cstdint>

namespace ptxemu::semantics::warp {

enum class Shuffle : std::uint8_t { up, down, bfly, idx };

struct ShuffleSource {
  std::uint32_t lane;      // The caller's own, if the one asked for is out of range.
  std::uint32_t in_range;  // 0 or 1. A bool would keep a loop from becoming vector code.
};

template <Shuffle Mode>
constexpr ShuffleSource shuffle_source(std::uint32_t own, std::uint32_t b, std::uint32_t c) {
  const auto lane = static_cast<std::int32_t>(own), offset = static_cast<std::int32_t>(b & 31);
  const auto segment = static_cast<std::int32_t>(c >> 8 & 31), clamp = static_cast<std::int32_t>(c & 31);
  const std::int32_t bound = (lane & segment) | (clamp & ~segment);
  const std::int32_t source = Mode == Shuffle::up     ? lane - offset
                              : Mode == Shuffle::down ? lane + offset
                              : Mode == Shuffle::bfly ? lane ^ offset
                                                      : (lane & segment) | (offset & ~segment);
  const bool in_range = Mode == Shuffle::up ? source >= bound : source <= bound;
  return {static_cast<std::uint32_t>(in_range ? source : lane), in_range ? 1U : 0U};
}

// `ayes` are the members whose predicate is true.
constexpr bool vote_all(std::uint32_t ayes, std::uint32_t members) { return ayes == members; }
constexpr bool vote_any(std::uint32_t ayes, std::uint32_t /*members*/) { return ayes != 0; }
constexpr bool vote_uni(std::uint32_t ayes, std::uint32_t members) { return ayes == 0 || ayes == members; }

// The members that hold `value`.
template <class T>
constexpr std::uint32_t match(const std::array<T, 32>& values, T value, std::uint32_t members) {
  std::uint32_t equal = 0;
  for (std::uint32_t lane = 0; lane < 32; ++lane) equal |= std::uint32_t{values[lane] == value} << lane;
  return equal & members;
}

}  // namespace ptxemu::semantics::warp
