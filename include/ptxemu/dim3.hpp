// Sizes and positions in three dimensions.
#pragma once

#include <cstdint>
#include <string>

#include "ptxemu/status.hpp"

namespace ptxemu {

// The extent of a grid or a block, or a position in one.
struct Dim3 {
  // Not explicit, so that `.grid = 4` works.
  constexpr Dim3(std::uint32_t along_x = 1, std::uint32_t along_y = 1, std::uint32_t along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}

  constexpr std::uint64_t count() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;

  std::uint32_t x, y, z;
};

// "(2,0,0)"
PTXEMU_API std::string to_text(Dim3 position);

}  // namespace ptxemu
