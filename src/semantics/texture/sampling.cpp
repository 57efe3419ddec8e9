#include "semantics/texture/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "semantics/texture/layout.hpp"

namespace ptxemu::semantics::texture {
namespace {

using Edge = Sampler::Edge;
using Index = std::int64_t;

constexpr f64 whole_weight = 256;
constexpr f64 farthest_coordinate = 0x1p52;  // It fits an Index.
constexpr Index in_border = -1;

// The two neighbours along one axis, and the weight of the second.
struct Neighbours {
  std::array<Index, 2> index{};
  f64 weight = 0;

  f64 weight_of(unsigned side) const { return side == 0 ? 1 - weight : weight; }
};

// The hardware keeps a weight in fixed point, with 8 bits of fraction. It reaches 1.
Neighbours between(f64 position) {
  const f64 below = std::floor(position);
  const auto index = static_cast<Index>(below);
  return {{index, index + 1}, std::floor((position - below) * whole_weight + 0.5) / whole_weight};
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

// The faces are +x, -x, +y, -y, +z and -z. Gives the face, and leaves the point on it, normalised.
u32 project_on_cube(Point& at) {
  const auto [x, y, z] = at;
  const u32 axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
  const u32 face = 2 * axis + (at[axis] < 0 ? 1 : 0);
  const std::array<std::array<f64, 2>, 6> on_face{{{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}}};
  const f64 major = std::abs(at[axis]);
  at = {(on_face[face][0] / major + 1) / 2, (on_face[face][1] / major + 1) / 2, 0};
  return face;
}

// The up to eight texels around a point of one level.
class Cell {
 public:
  Cell(const Image& level, const Sampler& sampler, const Lookup& lookup, bool filtered) : image_(level) {
    Point at = lookup.at;
    const u32 face = lookup.cube ? project_on_cube(at) : 0;
    plane_ = std::min(lookup.layer, std::max(level.layers, 1U) - 1) * level.faces + face % level.faces;
    const bool normalized =
        lookup.cube || (!lookup.integral && sampler.coordinates == Sampler::Coordinates::normalized);
    const Extent extent = extent_of(level);
    for (unsigned axis = 0; axis < std::min(lookup.axes, axes_of(level)); ++axis) {
      const f64 size = extent[axis];
      f64 position = std::isnan(at[axis]) ? 0 : normalized ? at[axis] * size : at[axis];
      position = std::clamp(position + lookup.offset[axis], -farthest_coordinate, farthest_coordinate);

      Edge edge = sampler.edges[axis];
      if (edge == Edge::clamp_ogl) position = std::clamp(position, 0.0, size);
      if (edge == Edge::clamp_ogl ? !filtered : edge < Edge::clamp_ogl && !normalized)
        edge = Edge::clamp_to_edge;
      axes_[axis] = between(filtered ? position - 0.5 : std::floor(position));
      for (Index& index : axes_[axis].index) index = within_edges(index, extent[axis], edge);
    }
  }

  const Neighbours& along(unsigned axis) const { return axes_[axis]; }

  // Each side is 0 or 1.
  std::optional<u64> address(unsigned side_x, unsigned side_y, unsigned side_z) const {
    const Index x = axes_[0].index[side_x], y = axes_[1].index[side_y], z = axes_[2].index[side_z];
    if (std::min({x, y, z}) == in_border) return std::nullopt;
    return row_address(image_, static_cast<u32>(y), static_cast<u32>(z), plane_) +
           static_cast<u64>(x) * bytes_per_texel(image_);
  }

 private:
  const Image& image_;
  u32 plane_ = 0;
  std::array<Neighbours, 3> axes_{};
};

void add_taps(Footprint& footprint, const Cell& cell, f64 share) {
  for (unsigned z = 0; z < 2; ++z) {
    const f64 of_slice = share * cell.along(2).weight_of(z);
    for (unsigned y = 0; y < 2 && of_slice != 0; ++y) {
      const f64 of_row = of_slice * cell.along(1).weight_of(y);
      for (unsigned x = 0; x < 2 && of_row != 0; ++x) {
        const f64 weight = of_row * cell.along(0).weight_of(x);
        if (weight != 0) footprint.push_back({cell.address(x, y, z), weight});
      }
    }
  }
}

Neighbours levels_around(const Image& image, const Sampler& sampler, f64 wanted, bool filtered) {
  f64 level = wanted + sampler.level_bias;
  level = std::min<f64>(std::max<f64>(std::isnan(level) ? 0 : level, sampler.min_level), sampler.max_level);
  level = std::clamp<f64>(level, 0, image.levels - 1);
  return between(filtered ? level : std::floor(level + 0.5));
}

}  // namespace

f64 level_of_gradients(const Image& image, const Sampler& sampler, const Point& along_x,
                       const Point& along_y) {
  const Extent scale =
      sampler.coordinates == Sampler::Coordinates::normalized ? extent_of(image) : Extent{1, 1, 1};
  const auto length = [&](const Point& step) {
    return std::hypot(step[0] * scale[0], step[1] * scale[1], step[2] * scale[2]);
  };
  return std::log2(std::max(length(along_x), length(along_y)));
}

Footprint filter_footprint(const Image& image, const Sampler& sampler, const Lookup& lookup) {
  const auto filters = [&](Sampler::Filter filter) {
    return filter == Sampler::Filter::linear && !lookup.integral && !holds_integers(image);
  };
  Footprint footprint;
  if (!lookup.level || image.levels == 0) {
    add_taps(footprint, Cell(image, sampler, lookup, filters(sampler.filter)), 1);
    return footprint;
  }
  const Neighbours levels = levels_around(image, sampler, *lookup.level, filters(sampler.level_filter));
  for (unsigned side = 0; side < 2; ++side) {
    if (levels.weight_of(side) == 0) continue;
    const Image level = level_of(image, static_cast<u32>(levels.index[side]));
    add_taps(footprint, Cell(level, sampler, lookup, filters(sampler.filter)), levels.weight_of(side));
  }
  return footprint;
}

Footprint gather_footprint(const Image& image, const Sampler& sampler, const Lookup& lookup) {
  const Cell cell(image, sampler, lookup, true);
  return {{cell.address(0, 1, 0)}, {cell.address(1, 1, 0)}, {cell.address(1, 0, 0)}, {cell.address(0, 0, 0)}};
}

Texel mix(const Footprint& footprint, std::span<const Texel> texels) {
  if (footprint.size() == 1) return texels[0];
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
