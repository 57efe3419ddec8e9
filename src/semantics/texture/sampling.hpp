// What tex and tld4 mean: which texels a lookup reads, and how it mixes them.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>
#include <span>

#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {

using Point = std::array<f64, 3>;

struct Lookup {
  unsigned axes = 1;
  bool cube = false;      // `at` is a direction, of three axes.
  bool integral = false;  // `at` holds the indices of a texel, which is not filtered.
  Point at{};
  u32 layer = 0;
  Point offset{};              // In texels.
  std::optional<f64> level{};  // Without one, the first, whatever the sampler's bias and bounds.
};

// The level at which a step to the next pixel, in x or in y, is at most one texel.
f64 level_of_gradients(const Image& image, const Sampler& sampler, const Point& along_x,
                       const Point& along_y);

struct Tap {
  std::optional<u64> address;  // Without one, the border.
  f64 weight = 1;
};

// Two texels along each of three axes, in two levels.
inline constexpr std::size_t most_taps = 16;
using Footprint = boost::container::static_vector<Tap, most_taps>;

// The texels that have any weight.
Footprint filter_footprint(const Image& image, const Sampler& sampler, const Lookup& lookup);
// The four that a bilinear filter would mix, in tld4's order.
Footprint gather_footprint(const Image& image, const Sampler& sampler, const Lookup& lookup);

// Given the texel of each tap.
Texel mix(const Footprint& footprint, std::span<const Texel> texels);

}  // namespace ptxemu::semantics::texture
