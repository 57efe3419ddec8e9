#include "semantics/texture/layout.hpp"

#include <bit>
#include <cmath>

#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {
namespace {

constexpr f64 most_image_bytes = 0x1p48;
constexpr u32 most_layers = 1 << 20;

u64 first_level_bytes(const Image& image) {
  const Extent extent = extent_of(image);
  const u64 rows = u64{extent[1]} * extent[2] * planes_of(image);
  return (rows - 1) * row_pitch(image) + u64{image.width} * bytes_per_texel(image);
}

}  // namespace

const char* defect(const Image& image) {
  const Extent extent = extent_of(image);
  if (image.channel > Image::Channel::srgb8) return "its channels are of no known type";
  if (image.channels != 1 && image.channels != 2 && image.channels != 4)
    return "a texel has 1, 2 or 4 channels";
  if (image.width == 0) return "it has no width";
  if (image.depth != 0 && (image.height == 0 || image.layers != 0))
    return "an image with a depth has a height, and no layers";
  if (image.faces != 1 && (image.faces != 6 || image.width != image.height || image.depth != 0))
    return "a cube map has 6 flat, square faces";
  if (image.levels > static_cast<u32>(std::bit_width(std::ranges::max(extent))))
    return "it has more levels than its size can be halved";
  if (image.pitch != 0 && (image.levels != 0 || image.pitch % bytes_per_texel(image) != 0 ||
                           image.pitch / bytes_per_texel(image) < image.width))
    return "a pitch is a whole number of texels, no less than the width, and not for mipmaps";
  if (image.layers > most_layers ||
      static_cast<f64>(row_pitch(image)) * extent[1] * extent[2] * planes_of(image) > most_image_bytes)
    return "it is too large";
  return nullptr;
}

const char* defect(const Sampler& sampler) {
  if (std::ranges::max(sampler.edges) > Sampler::Edge::clamp_to_border ||
      std::max(sampler.filter, sampler.level_filter) > Sampler::Filter::linear ||
      sampler.coordinates > Sampler::Coordinates::normalized)
    return "one of its modes is unknown";
  const bool has_nan =
      std::isnan(sampler.level_bias) || std::isnan(sampler.min_level) || std::isnan(sampler.max_level);
  return has_nan ? "a bias or a bound of its levels is not a number" : nullptr;
}

u64 row_pitch(const Image& image) {
  return image.pitch != 0 ? image.pitch : u64{image.width} * bytes_per_texel(image);
}

u64 total_bytes(const Image& image) {
  const Image last = level_of(image, std::max(image.levels, 1U) - 1);
  return static_cast<u64>(last.address) - static_cast<u64>(image.address) + first_level_bytes(last);
}

Image level_of(const Image& image, u32 level) {
  Image smaller = image;
  smaller.levels = 0;
  for (; level != 0; --level) {
    smaller.address = smaller.address + static_cast<std::int64_t>(first_level_bytes(smaller));
    for (u32* size : {&smaller.width, &smaller.height, &smaller.depth}) *size = *size > 1 ? *size / 2 : *size;
  }
  return smaller;
}

u64 row_address(const Image& image, u32 y, u32 z, u32 plane) {
  const Extent extent = extent_of(image);
  return static_cast<u64>(image.address) + ((u64{plane} * extent[2] + z) * extent[1] + y) * row_pitch(image);
}

}  // namespace ptxemu::semantics::texture
