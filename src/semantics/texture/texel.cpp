#include "semantics/texture/texel.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "semantics/float_format.hpp"

namespace ptxemu::semantics::texture {
namespace {

using ChannelKind = ChannelFormat::Kind;
constexpr unsigned alpha_channel = 3;

std::int64_t greatest_integer(const ChannelFormat& format) {
  return static_cast<std::int64_t>(low_mask(8 * format.bytes - (format.is_signed ? 1 : 0)));
}

template <class Unsigned>
u32 load_integer(const std::byte* stored, bool is_signed) {
  Unsigned bits = 0;
  std::memcpy(&bits, stored, sizeof bits);
  return is_signed ? static_cast<u32>(static_cast<std::make_signed_t<Unsigned>>(bits)) : bits;
}

u32 unpack_channel(const ChannelFormat& format, const std::byte* stored, bool is_srgb) {
  if (format.bytes == 4) return load_integer<u32>(stored, false);
  const u32 bits = format.bytes == 1 ? load_integer<u8>(stored, format.is_signed)
                                     : load_integer<u16>(stored, format.is_signed);
  if (format.kind == ChannelKind::integer) return bits;
  if (format.kind == ChannelKind::floating) return to_bits(decode(formats::f16, bits & 0xffff));
  f64 value = std::max(static_cast<std::int32_t>(bits) / static_cast<f64>(greatest_integer(format)), -1.0);
  if (is_srgb) value = value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
  return to_bits(static_cast<f32>(value));
}

u64 pack_channel(const ChannelFormat& format, u32 bits, bool is_srgb) {
  const std::int64_t greatest = greatest_integer(format);
  if (format.bytes == 4) return bits;
  if (format.kind == ChannelKind::integer) {
    const std::int64_t value = format.is_signed ? std::int64_t{static_cast<std::int32_t>(bits)} : bits;
    return static_cast<u64>(std::clamp(value, -greatest - 1, greatest));
  }
  f64 value = from_bits<f32>(bits);
  if (format.kind == ChannelKind::floating) return encode(formats::f16, value);
  value = std::isnan(value) ? 0 : std::clamp(value, format.is_signed ? -1.0 : 0.0, 1.0);
  if (is_srgb) value = value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
  return static_cast<u64>(std::llrint(value * static_cast<f64>(greatest)));
}

bool has_gamma(const Image& image, unsigned channel) {
  return image.channel == Image::Channel::srgb8 && channel != alpha_channel;
}

}  // namespace

Texel unpack_texel(const Image& image, const std::byte* stored) {
  const ChannelFormat& format = channel_format(image);
  const auto read = [&](unsigned channel, u32 absent = 0) {
    const std::size_t offset = std::size_t{channel} * format.bytes;
    return channel < image.channels ? unpack_channel(format, stored + offset, has_gamma(image, channel))
                                    : absent;
  };
  return {read(0), read(1), read(2), read(alpha_channel, holds_integers(image) ? 1 : to_bits(1.0F))};
}

void pack_texel(const Image& image, const Texel& texel, std::byte* stored) {
  const ChannelFormat& format = channel_format(image);
  for (unsigned channel = 0; channel < image.channels; ++channel, stored += format.bytes) {
    const u64 bits = pack_channel(format, texel[channel], has_gamma(image, channel));
    std::memcpy(stored, &bits, format.bytes);
  }
}

}  // namespace ptxemu::semantics::texture
