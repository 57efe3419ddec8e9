#include "semantics/texture/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "semantics/texture/layout.hpp"

namespace ptxemu::semantics::texture {
namespace {

using Edge = Sampler::Edge;
using Index = std::int64_t;

constexpr unsigned weight_bits = 8;
constexpr f64 farthest_coordinate = 0x1p42;  // With a weight's bits, it is exact in an f64.
constexpr Index in_border = -1;

// Where std::floor would be a call.
Index index_below(f64 position) {
  const auto toward_zero = static_cast<Index>(position);
  return toward_zero - (position < static_cast<f64>(toward_zero) ? 1 : 0);
}

// The first of two neighbours, and the weight of the second, which is less than 1. The hardware keeps it in
// fixed point.
std::pair<Index, f64> between(f64 position) {
  constexpr Index one = Index{1} << weight_bits;
  const Index fixed = index_below(position * one + 0.5);
  return {fixed >> weight_bits, static_cast<f64>(fixed & (one - 1)) / one};
}

Index within_edges(Index index, Index size, Edge edge) {
  if (index >= 0 && index < size) return index;
  const auto modulo = [&](Index period) { return (index % period + period) % period; };
  switch (edge) {
    case Edge::wrap:
      return modulo(size);
    case Edge::mirror:
      return std::min(modulo(2 * size), 2 * size - 1 - modulo(2 * size));
    case Edge::clamp_to_edge:
      return index < 0 ? 0 : size - 1;
    default:
      return in_border;
  }
}

u32 major_axis(const Point& direction) {
  const auto [x, y, z] = direction;
  return std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
}

// The faces are +x, -x, +y, -y, +z and -z. Gives the face, and leaves the point on it, normalised.
u32 project_on_cube(Point& at) {
  const auto [x, y, z] = at;
  const u32 axis = major_axis(at);
  const u32 face = 2 * axis + (at[axis] < 0 ? 1 : 0);
  const std::array<std::array<f64, 2>, 6> on_face{{{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}}};
  const f64 major = std::abs(at[axis]);
  at = {(on_face[face][0] / major + 1) / 2, (on_face[face][1] / major + 1) / 2, 0};
  return face;
}

// How far the point on the face moves with a small change of the direction, apart from signs and order.
Point step_on_cube(const Point& at, const Point& change) {
  const u32 major = major_axis(at);
  const auto along = [&](u32 axis) {
    return (change[axis] - at[axis] / at[major] * change[major]) / at[major] / 2;
  };
  return {along((major + 1) % 3), along((major + 2) % 3), 0};
}

bool filters(Sampler::Filter filter, const Image& image, const LookupKind& kind) {
  return filter == Sampler::Filter::linear && !kind.integral && !holds_integers(image);
}

// Moves the tap to a texel along the axis. Taps change in place, since copying one that has just been written
// stalls the host.
inline void move_tap(Tap& tap, const Level::Axis& axis, Index index, f64 weight = 1) {
  index = within_edges(index, axis.size, axis.edge);
  tap.address += static_cast<u64>(index) * axis.stride;
  tap.weight *= weight;
  tap.in_border |= index == in_border;
}

Tap& add_tap(Footprint& footprint, u64 address, f64 weight, bool is_border = false) {
  Tap& tap = footprint.emplace_back();
  tap.address = address;
  tap.weight = weight;
  tap.in_border = is_border;
  return tap;
}

}  // namespace

Level::Level(const Image& image, const Sampler& sampler, const LookupKind& kind)
    : kind_(kind),
      filtered_(kind.gathers || filters(sampler.filter, image, kind)),
      axis_count_(std::min({kind.axes, axes_of(image), kind.cube ? 2U : 3U})),
      address_(row_address(image, 0, 0, 0)),
      plane_bytes_(row_address(image, 0, 0, 1) - address_),
      last_layer_(std::max(image.layers, 1U) - 1),
      faces_(image.faces) {
  const bool normalized =
      kind.cube || (!kind.integral && sampler.coordinates == Sampler::Coordinates::normalized);
  const Extent extent = extent_of(image);
  const std::array<u64, 3> strides{bytes_per_texel(image), row_pitch(image), row_pitch(image) * extent[1]};
  for (unsigned axis = 0; axis < axis_count_; ++axis) {
    const f64 size = extent[axis];
    const Edge edge = sampler.edges[axis];
    const bool is_ogl = edge == Edge::clamp_ogl;
    const bool stops_at_edge = is_ogl ? !filtered_ : edge < Edge::clamp_ogl && !normalized;
    axes_[axis] = {.scale = normalized ? size : 1,
                   .least = is_ogl ? 0 : -farthest_coordinate,
                   .greatest = is_ogl ? size : farthest_coordinate,
                   .size = extent[axis],
                   .stride = strides[axis],
                   .edge = stops_at_edge ? Edge::clamp_to_edge : edge};
  }
}

void Level::add_taps(Footprint& footprint, const Lookup& lookup, f64 share) const {
  Point at = lookup.at;
  const u32 face = kind_.cube ? project_on_cube(at) % faces_ : 0;
  const u64 origin = address_ + (std::min(lookup.layer, last_layer_) * faces_ + face) * plane_bytes_;
  const auto position = [&](unsigned axis) {
    const Axis& along = axes_[axis];
    return std::clamp((std::isnan(at[axis]) ? 0 : at[axis]) * along.scale + lookup.offset[axis], along.least,
                      along.greatest);
  };
  if (!filtered_) {
    Tap& tap = add_tap(footprint, origin, share);
    for (unsigned axis = 0; axis < axis_count_; ++axis)
      move_tap(tap, axes_[axis], index_below(position(axis)));
  } else if (kind_.gathers) {
    const Index x = index_below(position(0) - 0.5), y = index_below(position(1) - 0.5);
    for (const auto& [right, down] : {std::pair{0, 1}, {1, 1}, {1, 0}, {0, 0}}) {
      Tap& tap = add_tap(footprint, origin, share);
      move_tap(tap, axes_[0], x + right);
      move_tap(tap, axes_[1], y + down);
    }
  } else {
    // Each axis splits every tap so far in two, unless one of the two would have no weight.
    const std::size_t first = footprint.size();
    add_tap(footprint, origin, share);
    for (unsigned axis = 0; axis < axis_count_; ++axis) {
      const auto [index, weight] = between(position(axis) - 0.5);
      for (std::size_t old = first, end = footprint.size(); old < end; ++old) {
        Tap& tap = footprint[old];
        if (weight != 0)
          move_tap(add_tap(footprint, tap.address, tap.weight, tap.in_border), axes_[axis], index + 1,
                   weight);
        move_tap(tap, axes_[axis], index, 1 - weight);
      }
    }
  }
}

f64 Texture::level_of_gradients(const Point& at, Point along_x, Point along_y) const {
  if (kind_.cube) {
    along_x = step_on_cube(at, along_x);
    along_y = step_on_cube(at, along_y);
  }
  const Extent scale = kind_.cube || sampler.coordinates == Sampler::Coordinates::normalized
                           ? extent_of(image)
                           : Extent{1, 1, 1};
  const auto length = [&](const Point& step) {
    return std::hypot(step[0] * scale[0], step[1] * scale[1], step[2] * scale[2]);
  };
  return std::log2(std::max(length(along_x), length(along_y)));
}

Footprint Texture::footprint(const Lookup& lookup) const {
  Footprint taps;
  if (!lookup.level || image.levels == 0) {
    first_.add_taps(taps, lookup, 1);
    return taps;
  }
  f64 level = *lookup.level + sampler.level_bias;
  level = std::min<f64>(std::max<f64>(std::isnan(level) ? 0 : level, sampler.min_level), sampler.max_level);
  level = std::clamp<f64>(level, 0, image.levels - 1);
  const auto [finer, weight] =
      between(filters(sampler.level_filter, image, kind_) ? level : std::floor(level + 0.5));
  const auto add_level = [&](Index index, f64 share) {
    Level(level_of(image, static_cast<u32>(index)), sampler, kind_).add_taps(taps, lookup, share);
  };
  add_level(finer, 1 - weight);
  if (weight != 0) add_level(finer + 1, weight);
  return taps;
}

Texel mix(const Footprint& footprint, std::span<const Texel> texels) {
  Texel mixed;
  for (std::size_t channel = 0; channel < mixed.size(); ++channel) {
    f64 sum = 0;
    for (std::size_t tap = 0; tap < footprint.size(); ++tap)
      sum += footprint[tap].weight * from_bits<f32>(texels[tap][channel]);
    mixed[channel] = std::isnan(sum) ? 0x7fff'ffff : to_bits(static_cast<f32>(sum));
  }
  return mixed;
}

}  // namespace ptxemu::semantics::texture
