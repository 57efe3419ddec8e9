// A texel in memory, and in registers.
#pragma once

#include <array>
#include <cstddef>

#include "ptxemu/texture.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics::texture {

struct ChannelFormat {
  enum class Kind : u8 { integer, floating, normalized };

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

// A channel that the image lacks is 0, or 1 for alpha.
Texel unpack_texel(const Image& image, const std::byte* stored);
// What does not fit a channel saturates.
void pack_texel(const Image& image, const Texel& texel, std::byte* stored);

}  // namespace ptxemu::semantics::texture
