// Every loop goes over all lanes. An idle one has no weight, and like any other it stays within the image.
#include "engine/lanes/texture_loops.hpp"

#include <bit>
#include <cstring>
#include <span>

#include "engine/lanes/mask.hpp"
#include "engine/lanes/variants.hpp"
#include "semantics/common/half.hpp"
#include "semantics/texture/layout.hpp"

namespace ptxemu::engine {
namespace {

namespace texture = semantics::texture;
using semantics::f32;
using semantics::f64;
using semantics::from_bits;
using semantics::s32;
using semantics::u32;
using semantics::u64;
using texture::Level;

constexpr unsigned channels = 4, most_taps = 8;
constexpr std::array<std::byte, sizeof(texture::Texel)> no_texel{};

template <class T, class Value>
void fill_lanes(PerLane<T>& to, Value value) {
  PTXEMU_INDEPENDENT_LANES
  for (u32 lane = 0; lane < warp_size; ++lane) to[lane] = value(lane);
}

f64 number_in(u32 word, bool integral) {
  return integral ? static_cast<f64>(static_cast<s32>(word)) : from_bits<f32>(word);
}

void take_numbers(PerLane<f64>& to, Lookups::Words words, bool integral) {
  if (words == nullptr) return to.fill(0);
  if (integral) return fill_lanes(to, [=](u32 lane) { return number_in(words[lane], true); });
  fill_lanes(to, [=](u32 lane) { return number_in(words[lane], false); });
}

// Of a whole number from 0 to 2^52, for hosts that have no such conversion of vectors.
u64 as_integer(f64 offset) { return semantics::to_bits(offset + 0x1p52) - semantics::to_bits(0x1p52); }

// From indices to bytes.
void apply_edges(PerLane<f64>& indices, const texture::Axis axis) {
  switch (axis.edge) {
    case Sampler::Edge::wrap:
      return fill_lanes(indices, [&](u32 lane) { return axis.wrapped(indices[lane]); });
    case Sampler::Edge::mirror:
      return fill_lanes(indices, [&](u32 lane) { return axis.mirrored(indices[lane]); });
    case Sampler::Edge::clamp_to_edge:
      return fill_lanes(indices, [&](u32 lane) { return axis.clamped(indices[lane]); });
    default:
      return fill_lanes(indices, [&](u32 lane) { return axis.bordered(indices[lane]); });
  }
}

// One texel for each lane.
struct Tap {
  bool is_read(u32 lane) const { return weights[lane] != 0 && offsets[lane] >= 0; }

  PerLane<f64> offsets, weights;
  PerLane<const std::byte*> places;
};

template <class Stored>
void load_channel(PerLane<u32>& to, const Tap& tap, unsigned channel) {
#pragma GCC unroll 8
  for (u32 lane = 0; lane < warp_size; ++lane) {
    Stored stored;
    std::memcpy(&stored, tap.places[lane] + channel * sizeof stored, sizeof stored);
    to[lane] = static_cast<u32>(stored);  // NOLINT(bugprone-signed-char-misuse): it is to be extended.
  }
}

void unpack_channel(PerLane<u32>& to, const Image& image, const Tap& tap, unsigned channel) {
  if (channel >= image.channels) return to.fill(texture::absent_channel(image, channel));
  const texture::ChannelFormat format = texture::channel_format(image);
  if (format.bytes == 4) return load_channel<u32>(to, tap, channel);
  if (format.bytes == 2) {
    format.is_signed ? load_channel<std::int16_t>(to, tap, channel)
                     : load_channel<std::uint16_t>(to, tap, channel);
  } else {
    format.is_signed ? load_channel<std::int8_t>(to, tap, channel)
                     : load_channel<std::uint8_t>(to, tap, channel);
  }
  if (format.kind == texture::ChannelFormat::Kind::floating) {
    fill_lanes(to, [&](u32 lane) { return semantics::to_bits(semantics::half::F16::widen(to[lane])); });
  } else if (texture::has_gamma(image, channel)) {
    for (u32& bits : to) bits = texture::from_srgb(bits);
  } else if (format.kind == texture::ChannelFormat::Kind::normalized) {
    const auto greatest = static_cast<f64>(format.greatest_integer());
    fill_lanes(to, [&](u32 lane) { return texture::from_normalized(to[lane], greatest); });
  }
}

class alignas(64) WarpSample {
 public:
  WarpSample(WarpTexels& results, const texture::Texture& from, const Lookups& lookups, TexelSource& source)
      : results_(results), from_(from), lookups_(lookups), source_(source) {}

  void run() {
    for (unsigned axis = 0; axis < from_.kind.axes; ++axis)
      take_numbers(at_[axis], lookups_.at[axis], from_.kind.integral);
    // A lookup that names no level takes the first, whatever the sampler's bias and bounds.
    const bool has_levels =
        from_.image.levels != 0 && (lookups_.level != nullptr || lookups_.along_x[0] != nullptr);
    const u64 levels = has_levels ? choose_levels() : 1;
    find_faces();
    mixes_ = has_levels || from_.first.filter == Level::Filter::linear;
    varying_ = from_.first.has_border ? channels : from_.image.channels;
    if (mixes_) {
      alone_.fill(0);
      for (unsigned channel = 0; channel < varying_; ++channel) sums_[channel].fill(0);
    }
    for (u64 left = levels; left != 0; left &= left - 1) {
      const int number = std::countr_zero(left);
      const u32 lanes = lookups_.lanes;
      PerLane<f64>& shares = taps_[0].weights;
      fill_lanes(shares, [&](u32 lane) { return (lane_bits<u64>[lane] & lanes) != 0 ? 1.0 : 0.0; });
      if (has_levels) {
        fill_lanes(shares, [&, level = static_cast<f64>(number)](u32 lane) {
          const f64 finer = finer_[lane], weight = coarser_weights_[lane];
          return shares[lane] * (finer == level ? 1 - weight : finer + 1 == level ? weight : 0);
        });
      }
      read_level(number == 0 ? from_.first
                             : Level(texture::level_of(from_.image, number), from_.sampler, from_.kind));
    }
    if (!from_.kind.gathers) finish();
  }

 private:
  // Gives a bit for each that some lane reads.
  u64 choose_levels() {
    u64 levels = 0;
    finer_.fill(0);
    coarser_weights_.fill(0);
    for_each_bit(lookups_.lanes, [&](u32 lane) {
      const auto point = [&](const std::array<Lookups::Words, 3>& words) {
        texture::Point it{};
        for (unsigned axis = 0; axis < from_.kind.axes; ++axis)
          it[axis] = number_in(words[axis][lane], false);
        return it;
      };
      const texture::Between between = from_.levels_at(
          lookups_.level != nullptr ? number_in(lookups_.level[lane], from_.kind.integral)
                                    : from_.level_of_gradients(point(lookups_.at), point(lookups_.along_x),
                                                               point(lookups_.along_y)));
      finer_[lane] = between.first;
      coarser_weights_[lane] = between.weight;
      levels |= u64{between.weight != 0 ? 3U : 1U} << static_cast<unsigned>(between.first);
    });
    return levels;
  }

  void find_faces() {
    faces_.fill(0);
    for (u32 lane = 0; from_.kind.cube && lane < warp_size; ++lane) {
      texture::Point at{at_[0][lane], at_[1][lane], at_[2][lane]};
      faces_[lane] = texture::project_on_cube(at) % from_.first.faces;
      at_[0][lane] = at[0];
      at_[1][lane] = at[1];
    }
  }

  void read_level(const Level& level) {
    const Lookups::Words layers = lookups_.layer;
    if (layers != nullptr) {
      fill_lanes(taps_[0].offsets, [&](u32 lane) { return level.plane_offset(layers[lane], faces_[lane]); });
    } else {
      fill_lanes(taps_[0].offsets, [&](u32 lane) { return level.plane_offset(0, faces_[lane]); });
    }
    for (unsigned axis = 0; axis < level.axis_count; ++axis) move_along(level, axis);
    find_texels(level);
    for (unsigned tap = 0; tap < level.taps(); ++tap) {
      if (from_.kind.gathers) {
        read_channel(results_[tap], level, taps_[texture::gathered_corners[tap]], lookups_.gathered);
        continue;
      }
      for (unsigned channel = 0; channel < varying_; ++channel) {
        if (mixes_) {
          add_channel(level, tap, channel);
        } else {
          read_channel(results_[channel], level, taps_[tap], channel);
        }
      }
    }
  }

  // With a filter, each tap so far splits in two.
  void move_along(const Level& level, unsigned axis) {
    const texture::Axis along = level.axes[axis];
    alignas(64) PerLane<f64> first, second, weights;
    take_numbers(first, lookups_.offset[axis], true);
    fill_lanes(first, [&](u32 lane) { return along.position(at_[axis][lane], first[lane]); });
    if (level.filter == Level::Filter::nearest) {
      fill_lanes(first, [&](u32 lane) { return texture::index_below(first[lane]); });
      apply_edges(first, along);
      return fill_lanes(taps_[0].offsets, [&](u32 lane) { return taps_[0].offsets[lane] + first[lane]; });
    }
    if (level.filter == Level::Filter::gather) {
      weights.fill(0.5);  // Any will do with which both are read.
    } else {
      fill_lanes(weights, [&](u32 lane) { return texture::Between(first[lane] - 0.5).weight; });
    }
    fill_lanes(first, [&](u32 lane) { return texture::Between(first[lane] - 0.5).first; });
    fill_lanes(second, [&](u32 lane) { return first[lane] + 1; });
    apply_edges(first, along);
    apply_edges(second, along);
    for (unsigned index = 0; index < 1U << axis; ++index) {
      Tap &old = taps_[index], &added = taps_[index + (1U << axis)];
      fill_lanes(added.offsets, [&](u32 lane) { return old.offsets[lane] + second[lane]; });
      fill_lanes(added.weights, [&](u32 lane) { return old.weights[lane] * weights[lane]; });
      fill_lanes(old.offsets, [&](u32 lane) { return old.offsets[lane] + first[lane]; });
      fill_lanes(old.weights, [&](u32 lane) { return old.weights[lane] - added.weights[lane]; });
    }
  }

  void find_texels(const Level& level) {
    if (const std::byte* const host = source_.all_of(level.address, level.bytes)) {
      for (Tap& tap : std::span(taps_.data(), level.taps()))
        fill_lanes(tap.places, [&](u32 lane) {
          return host + as_integer(tap.offsets[lane] < 0 ? 0 : tap.offsets[lane]);
        });
      return;
    }
    for (u32 lane = 0; lane < warp_size; ++lane) {
      for (Tap& tap : std::span(taps_.data(), level.taps())) {
        tap.places[lane] = tap.is_read(lane)
                               ? source_.texel_for(lane, level.address + as_integer(tap.offsets[lane]))
                               : no_texel.data();
      }
    }
  }

  void read_channel(PerLane<u32>& to, const Level& level, const Tap& tap, unsigned channel) const {
    unpack_channel(to, from_.image, tap, channel);
    if (!level.has_border) return;
    const u32 border = std::bit_cast<texture::Texel>(from_.sampler.border)[channel];
    fill_lanes(to, [&](u32 lane) { return tap.offsets[lane] < 0 ? border : to[lane]; });
  }

  // A texel that has all of the weight keeps its bits, and one that has none counts for nothing.
  void add_channel(const Level& level, unsigned index, unsigned channel) {
    const Tap& tap = taps_[index];
    alignas(64) PerLane<u32> texels;
    read_channel(texels, level, tap, channel);
    PerLane<f64>& sums = sums_[channel];
    fill_lanes(sums, [&](u32 lane) {
      const f64 weight = tap.weights[lane], term = weight * from_bits<f32>(texels[lane]);
      return sums[lane] + (weight != 0 ? term : 0);
    });
    if (index != 0) return;
    fill_lanes(results_[channel], [&](u32 lane) {
      return alone_[lane] != 0 && tap.weights[lane] != 1 ? results_[channel][lane] : texels[lane];
    });
    fill_lanes(alone_, [&](u32 lane) { return tap.weights[lane] == 1 ? 1 : alone_[lane]; });
  }

  void finish() {
    for (unsigned channel = 0; mixes_ && channel < varying_; ++channel) {
      fill_lanes(results_[channel], [&](u32 lane) {
        const u32 mixed = texture::mixed(sums_[channel][lane]), own = results_[channel][lane];
        return alone_[lane] != 0 ? own : mixed;
      });
    }
    for (unsigned channel = varying_; channel < channels; ++channel)
      results_[channel].fill(texture::absent_channel(from_.image, channel));
  }

  std::array<Tap, most_taps> taps_;  // By corner.
  std::array<PerLane<f64>, 3> at_;
  std::array<PerLane<f64>, channels> sums_;
  PerLane<f64> finer_, coarser_weights_;
  PerLane<u32> faces_, alone_;
  WarpTexels& results_;
  const texture::Texture& from_;
  const Lookups& lookups_;
  TexelSource& source_;
  bool mixes_ = false;
  unsigned varying_ = 0;  // The other channels are the same in every texel.
};

struct SampleWarp {
  template <InstructionSet>
  static void run(WarpTexels& results, const texture::Texture& from, const Lookups& lookups,
                  TexelSource& source) {
    WarpSample(results, from, lookups, source).run();
  }
};

}  // namespace

Variants<TextureSampler> texture_sampler() { return variants_of<SampleWarp>; }

}  // namespace ptxemu::engine
