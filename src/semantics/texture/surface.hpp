// Where suld, sust and sured go.
#pragma once

#include <array>
#include <optional>

#include "semantics/texture/layout.hpp"
#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {

// A byte of a row, the row, its slice, and its plane.
using SurfacePoint = std::array<std::int64_t, 4>;

// One past the last of each.
inline SurfacePoint surface_bounds(const Image& image) {
  const Extent extent = extent_of(image);
  return {std::int64_t{image.width} * bytes_per_texel(image), extent[1], extent[2], planes_of(image)};
}

// Of an access of `bytes`, to which the point is aligned. Empty if it lies outside, and cannot be clamped.
inline std::optional<u64> surface_address(const Image& image, SurfacePoint at, unsigned bytes, bool clamps) {
  SurfacePoint ends = surface_bounds(image);
  ends[0] /= bytes;
  at[0] /= bytes;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (at[axis] >= 0 && at[axis] < ends[axis]) continue;
    if (!clamps || ends[axis] == 0) return std::nullopt;
    at[axis] = at[axis] < 0 ? 0 : ends[axis] - 1;
  }
  return row_address(image, static_cast<u32>(at[1]), static_cast<u32>(at[2]), static_cast<u32>(at[3])) +
         static_cast<u64>(at[0]) * bytes;
}

}  // namespace ptxemu::semantics::texture
