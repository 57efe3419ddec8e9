#include "semantics/texture/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "semantics/texture/layout.hpp"

namespace ptxemu::semantics::texture {
namespace {

using Edge = Sampler::Edge;
constexpr f64 farthest_coordinate = 0x1p42;  // With a weight's bits, it is exact in an f64.

u32 major_axis(const Point& direction) {
  const auto [x, y, z] = direction;
  return std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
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

}  // namespace

u32 project_on_cube(Point& at) {
  const auto [x, y, z] = at;
  const u32 axis = major_axis(at);
  const u32 face = 2 * axis + (at[axis] < 0 ? 1 : 0);
  const std::array<std::array<f64, 2>, 6> on_face{{{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}}};
  const f64 major = std::abs(at[axis]);
  at = {(on_face[face][0] / major + 1) / 2, (on_face[face][1] / major + 1) / 2, 0};
  return face;
}

Level::Level(const Image& image, const Sampler& sampler, const LookupKind& kind)
    : filter(kind.gathers                           ? Filter::gather
             : filters(sampler.filter, image, kind) ? Filter::linear
                                                    : Filter::nearest),
      axis_count(std::min({kind.axes, axes_of(image), kind.cube ? 2U : 3U})),
      address(row_address(image, 0, 0, 0)),
      bytes(total_bytes(level_of(image, 0))),
      plane_bytes(static_cast<f64>(row_address(image, 0, 0, 1) - address)),
      last_layer(std::max(image.layers, 1U) - 1),
      faces(image.faces) {
  const bool normalized =
      kind.cube || (!kind.integral && sampler.coordinates == Sampler::Coordinates::normalized);
  const Extent extent = extent_of(image);
  const std::array<u64, 3> strides{bytes_per_texel(image), row_pitch(image), row_pitch(image) * extent[1]};
  for (unsigned axis = 0; axis < axis_count; ++axis) {
    const f64 size = extent[axis];
    const Edge edge = sampler.edges[axis];
    const bool is_ogl = edge == Edge::clamp_ogl;
    const bool stops_at_edge = is_ogl ? filter == Filter::nearest : edge < Edge::clamp_ogl && !normalized;
    axes[axis] = {.scale = normalized ? size : 1,
                  .least = is_ogl ? 0 : -farthest_coordinate,
                  .greatest = is_ogl ? size : farthest_coordinate,
                  .size = size,
                  .stride = static_cast<f64>(strides[axis]),
                  .edge = stops_at_edge ? Edge::clamp_to_edge
                          : is_ogl      ? Edge::clamp_to_border
                                        : edge};
    has_border |= axes[axis].edge == Edge::clamp_to_border;
  }
  if (kind.gathers) axis_count = 2;
}

f64 Texture::level_of_gradients(const Point& at, Point along_x, Point along_y) const {
  if (kind.cube) {
    along_x = step_on_cube(at, along_x);
    along_y = step_on_cube(at, along_y);
  }
  const Extent scale = kind.cube || sampler.coordinates == Sampler::Coordinates::normalized ? extent_of(image)
                                                                                            : Extent{1, 1, 1};
  const auto length = [&](const Point& step) {
    return std::hypot(step[0] * scale[0], step[1] * scale[1], step[2] * scale[2]);
  };
  return std::log2(std::max(length(along_x), length(along_y)));
}

Between Texture::levels_at(f64 level) const {
  level += sampler.level_bias;
  level = std::min<f64>(std::max<f64>(std::isnan(level) ? 0 : level, sampler.min_level), sampler.max_level);
  level = std::clamp<f64>(level, 0, image.levels - 1);
  return Between(filters(sampler.level_filter, image, kind) ? level : index_below(level + 0.5));
}

}  // namespace ptxemu::semantics::texture
