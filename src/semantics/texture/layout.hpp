// Where an image's texels lie. The functions below `defect` take only an image that has none.
#pragma once

#include <algorithm>
#include <array>

#include "ptxemu/texture.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::texture {

// How it contradicts itself; null if it does not. It may hold any bits.
const char* defect(const Image& image);
const char* defect(const Sampler& sampler);

// Texels along x, y and z; 1 along an axis that it lacks.
using Extent = std::array<u32, 3>;
inline Extent extent_of(const Image& image) {
  return {image.width, std::max(image.height, 1U), std::max(image.depth, 1U)};
}
inline unsigned axes_of(const Image& image) { return image.depth != 0 ? 3 : image.height != 0 ? 2 : 1; }
// Each face of each layer is a plane.
inline u32 planes_of(const Image& image) { return std::max(image.layers, 1U) * image.faces; }

u64 row_pitch(const Image& image);
// From the first texel of the first level to the end of the last.
u64 total_bytes(const Image& image);
// One level, as an image that has no others.
Image level_of(const Image& image, u32 level);
// Of a row of the first level.
u64 row_address(const Image& image, u32 y, u32 z, u32 plane);

}  // namespace ptxemu::semantics::texture
