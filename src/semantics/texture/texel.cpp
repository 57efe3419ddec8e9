#include "semantics/texture/texel.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "semantics/float_format.hpp"

namespace ptxemu::semantics::texture {
namespace {

using ChannelKind = ChannelFormat::Kind;

u64 pack_channel(const ChannelFormat& format, u32 bits, bool is_srgb) {
  const std::int64_t greatest = format.greatest_integer();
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

}  // namespace

u32 from_srgb(u32 bits) {
  const f64 value = bits / 255.0;
  return to_bits(static_cast<f32>(value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4)));
}

void pack_texel(const Image& image, const Texel& texel, std::byte* stored) {
  const ChannelFormat& format = channel_format(image);
  for (unsigned channel = 0; channel < image.channels; ++channel, stored += format.bytes) {
    const u64 bits = pack_channel(format, texel[channel], has_gamma(image, channel));
    std::memcpy(stored, &bits, format.bytes);
  }
}

}  // namespace ptxemu::semantics::texture
