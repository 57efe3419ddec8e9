// A texel in memory, and in registers.
#pragma once

#include <array>
#include <cstddef>

#include "ptxemu/texture.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::texture {

struct ChannelFormat {
  enum class Kind : u8 { integer, floating, normalized };

  std::int64_t greatest_integer() const {
    return static_cast<std::int64_t>(low_mask(8 * bytes - (is_signed ? 1 : 0)));
  }

  u8 bytes;
  Kind kind;
  bool is_signed;
  u32 opencl_type;  // What .channel_data_type is.
};

// In the order of Image::Channel.
inline constexpr std::array<ChannelFormat, 13> channel_formats = [] {
  using enum ChannelFormat::Kind;
  // clang-format off
  return std::to_array<ChannelFormat>({
      {1, integer, false, 0x10da}, {2, integer, false, 0x10db}, {4, integer, false, 0x10dc},
      {1, integer, true, 0x10d7}, {2, integer, true, 0x10d8}, {4, integer, true, 0x10d9},
      {2, floating, true, 0x10dd}, {4, floating, true, 0x10de},
      {1, normalized, false, 0x10d2}, {2, normalized, false, 0x10d3},
      {1, normalized, true, 0x10d0}, {2, normalized, true, 0x10d1},
      {1, normalized, false, 0x10d2}});
  // clang-format on
}();

inline const ChannelFormat& channel_format(const Image& image) {
  return channel_formats[static_cast<std::size_t>(image.channel)];
}
inline unsigned bytes_per_texel(const Image& image) { return channel_format(image).bytes * image.channels; }
inline bool holds_integers(const Image& image) {
  return channel_format(image).kind == ChannelFormat::Kind::integer;
}

// Red, green, blue and alpha: integers of 32 bits if the image holds integers, or else the bits of floats.
using Texel = std::array<u32, 4>;

inline constexpr unsigned alpha_channel = 3;

inline bool has_gamma(const Image& image, unsigned channel) {
  return image.channel == Image::Channel::srgb8 && channel != alpha_channel;
}

// The value of a channel that the image lacks.
inline u32 absent_channel(const Image& image, unsigned channel) {
  return channel != alpha_channel ? 0 : holds_integers(image) ? 1 : to_bits(1.0F);
}
// These two give that of a normalized one from its integer, without gamma and with it.
inline u32 from_normalized(u32 bits, f64 greatest_integer) {
  const f64 value = static_cast<s32>(bits) / greatest_integer;
  return to_bits(static_cast<f32>(value < -1 ? -1 : value));
}
u32 from_srgb(u32 bits);

// What does not fit a channel saturates.
void pack_texel(const Image& image, const Texel& texel, std::byte* stored);

}  // namespace ptxemu::semantics::texture
