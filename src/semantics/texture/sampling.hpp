// What tex and tld4 mean: which texels a lookup reads, and how it mixes them.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>
#include <span>

#include "semantics/texture/texel.hpp"

namespace ptxemu::semantics::texture {

// What all lookups of one instruction have in common.
struct LookupKind {
  unsigned axes = 1;
  bool cube = false;      // The coordinates are a direction, of three axes.
  bool integral = false;  // They are the indices of a texel, which is not filtered.
  bool gathers = false;   // It takes the four texels that a bilinear filter would mix, in tld4's order.
};

using Point = std::array<f64, 3>;

struct Lookup {
  Point at{};
  u32 layer = 0;
  Point offset{};              // In texels.
  std::optional<f64> level{};  // Without one, the first, whatever the sampler's bias and bounds.
};

struct Tap {
  u64 address = 0;
  f64 weight = 1;
  bool in_border = false;  // Then the address means nothing.
};

// The texels that have any weight: at most two along each of three axes, in two levels.
inline constexpr std::size_t most_taps = 16;
using Footprint = boost::container::static_vector<Tap, most_taps>;

// One mipmap level, ready for many lookups.
class Level {
 public:
  struct Axis {
    f64 scale = 1;                // From a coordinate to texels.
    f64 least = 0, greatest = 0;  // The bounds of a position.
    std::int64_t size = 1;
    u64 stride = 0;
    Sampler::Edge edge = Sampler::Edge::clamp_to_edge;
  };

  Level(const Image& image, const Sampler& sampler, const LookupKind& kind);

  // Their weights come to `share`.
  void add_taps(Footprint& footprint, const Lookup& lookup, f64 share) const;

 private:
  LookupKind kind_;
  bool filtered_;
  unsigned axis_count_;  // Those that both the image and the lookup have.
  std::array<Axis, 3> axes_{};
  u64 address_, plane_bytes_;
  u32 last_layer_, faces_;
};

// An image and a sampler, neither with a defect.
class Texture {
 public:
  Texture(const Image& its_image, const Sampler& its_sampler, const LookupKind& kind)
      : image(its_image), sampler(its_sampler), kind_(kind), first_(image, sampler, kind) {}

  Footprint footprint(const Lookup& lookup) const;
  // The level at which a step to the next pixel, in x or in y, is at most one texel.
  f64 level_of_gradients(const Point& at, Point along_x, Point along_y) const;

  Image image;
  Sampler sampler;

 private:
  LookupKind kind_;
  Level first_;
};

// Given the texel of each tap, as floats.
Texel mix(const Footprint& footprint, std::span<const Texel> texels);

}  // namespace ptxemu::semantics::texture
