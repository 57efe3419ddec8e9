// What tex and tld4 mean: which texels a lookup reads, and their weights. Indices are whole numbers in f64,
// and the work along an axis has no branches, so that a loop of it becomes vector code.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {

// What all lookups of one instruction have in common.
struct LookupKind {
  unsigned axes = 1;
  bool cube = false;      // The coordinates are a direction, of three axes.
  bool integral = false;  // They are the indices of a texel, which is not filtered.
  bool gathers = false;   // It takes the four texels that a bilinear filter would mix.
};

using Point = std::array<f64, 3>;

// The floor of a number below 2^51, where std::floor would be a call.
inline f64 index_below(f64 position) {
  const f64 nearest = position + 0x1.8p52 - 0x1.8p52;
  return nearest > position ? nearest - 1 : nearest;
}

// The first of two neighbours, and the weight of the second, which is less than 1.
struct Between {
  // The hardware keeps 8 bits of the weight.
  explicit Between(f64 position) {
    const f64 fixed = index_below(position * 256 + 0.5) / 256;
    first = index_below(fixed);
    weight = fixed - first;
  }

  f64 first, weight;
};

struct Axis {
  // No sum of offsets that has this among them is positive.
  static constexpr f64 in_border = -0x1p50;

  // In texels, as the offset is.
  f64 position(f64 coordinate, f64 offset) const {
    const f64 moved = (std::isnan(coordinate) ? 0 : coordinate) * scale + offset;
    return moved < least ? least : moved > greatest ? greatest : moved;
  }

  // These give the bytes up to the texel that stands for the index, by each rule for the edges.
  f64 wrapped(f64 index) const { return modulo(index, size) * stride; }
  f64 mirrored(f64 index) const {
    const f64 forth = modulo(index, 2 * size), back = 2 * size - 1 - forth;
    return (forth < back ? forth : back) * stride;
  }
  f64 clamped(f64 index) const { return (index < 0 ? 0 : index > size - 1 ? size - 1 : index) * stride; }
  f64 bordered(f64 index) const { return index < 0 ? in_border : index < size ? index * stride : in_border; }

  static f64 modulo(f64 index, f64 period) { return index - index_below(index / period) * period; }

  f64 scale = 1;                // From a coordinate to texels.
  f64 least = 0, greatest = 0;  // The bounds of a position.
  f64 size = 1, stride = 0;
  Sampler::Edge edge = Sampler::Edge::clamp_to_edge;
};

// One mipmap level, ready for many lookups.
struct Level {
  enum class Filter : u8 { nearest, linear, gather };

  Level(const Image& image, const Sampler& sampler, const LookupKind& kind);

  // How many texels a lookup may read.
  unsigned taps() const { return filter == Filter::nearest ? 1 : 1U << axis_count; }
  f64 plane_offset(u32 layer, u32 face) const {
    return static_cast<f64>(static_cast<s32>(std::min(layer, last_layer) * faces + face)) * plane_bytes;
  }

  Filter filter;
  unsigned axis_count;  // Those along which it picks texels.
  std::array<Axis, 3> axes{};
  bool has_border = false;
  u64 address, bytes;
  f64 plane_bytes;
  u32 last_layer, faces;
};

// An image and a sampler, neither with a defect.
struct Texture {
  Texture(const Image& its_image, const Sampler& its_sampler, const LookupKind& its_kind)
      : image(its_image), sampler(its_sampler), kind(its_kind), first(image, sampler, kind) {}

  // The level at which a step to the next pixel, in x or in y, is at most one texel.
  f64 level_of_gradients(const Point& at, Point along_x, Point along_y) const;
  // Those that a lookup at that level mixes, in an image with mipmaps.
  Between levels_at(f64 level) const;

  Image image;
  Sampler sampler;
  LookupKind kind;
  Level first;
};

// The corner that each result of tld4 comes from: bit 0 for the second neighbour in x, and bit 1 for that in
// y.
inline constexpr std::array<unsigned, 4> gathered_corners{2, 3, 1, 0};

// The faces are +x, -x, +y, -y, +z and -z. Gives the face, and leaves the point on it, normalised.
u32 project_on_cube(Point& at);

// A channel of a lookup that has several taps, from the sum of their weighted values.
inline u32 mixed(f64 sum) { return std::isnan(sum) ? 0x7fff'ffff : to_bits(static_cast<f32>(sum)); }

}  // namespace ptxemu::semantics::texture
