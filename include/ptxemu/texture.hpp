// Textures, samplers and surfaces.
//
//   auto texels = device.upload(std::vector<float>{1, 2, 3, 4});
//   auto texture = make_texture(device, {.address = texels.address(), .width = 2, .height = 2},
//                               {.filter = Sampler::Filter::linear});
//   kernel.launch({.block = 32}, texture, out);
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ptxemu/device.hpp"

namespace ptxemu {

// Texels in device memory that it does not own: rows, then slices or faces, then layers, then levels.
struct Image {
  // The unorm, snorm and srgb kinds are stored as integers, and read as floats of at most 1.
  enum class Channel : std::uint8_t {
    u8,
    u16,
    u32,
    s8,
    s16,
    s32,
    f16,
    f32,
    unorm8,
    unorm16,
    snorm8,
    snorm16,
    srgb8
  };

  Address address{};
  Channel channel = Channel::f32;
  std::uint8_t channels = 1;  // 1, 2 or 4.
  std::uint32_t width = 0;
  std::uint32_t height = 0;  // 0 in one dimension.
  std::uint32_t depth = 0;   // 0 in fewer than three.
  std::uint32_t layers = 0;  // 0 unless it is layered.
  std::uint32_t faces = 1;   // 6 for a cube map.
  std::uint32_t levels = 0;  // 0 unless it is mipmapped.
  std::uint32_t pitch = 0;   // Bytes from one row to the next; 0 if nothing lies between them.
};

struct Sampler {
  enum class Edge : std::uint8_t { wrap, mirror, clamp_ogl, clamp_to_edge, clamp_to_border };
  enum class Filter : std::uint8_t { nearest, linear };
  enum class Coordinates : std::uint8_t { texels, normalized };

  // Unless coordinates are normalised, wrap and mirror act as clamp_to_edge.
  std::array<Edge, 3> edges{Edge::clamp_to_edge, Edge::clamp_to_edge, Edge::clamp_to_edge};
  Filter filter = Filter::nearest;  // Integers are never filtered.
  Coordinates coordinates = Coordinates::texels;
  Filter level_filter = Filter::nearest;
  float level_bias = 0;
  float min_level = 0;
  float max_level = 32;
  std::array<float, 4> border{};  // For an image of integers, their bits.
  std::uint32_t anisotropy = 1;   // It bears only on tex.grad, which is not implemented for more than 1.
};

// All of these throw Error if the image contradicts itself. Its memory is checked when a kernel reaches it.

PTXEMU_API std::size_t texel_bytes(const Image& image);
PTXEMU_API std::size_t image_bytes(const Image& image);
PTXEMU_API Image mipmap_level(const Image& image, unsigned level);

// An object. Pass it to a kernel as you would a buffer: its address is its handle.
PTXEMU_API Memory make_texture(const Device& device, const Image& image, const Sampler& sampler = {},
                               const HostSite& origin = {});
PTXEMU_API Memory make_surface(const Device& device, const Image& image, const HostSite& origin = {});
// For texmode_independent. Coordinates are normalised only if both the texture and the sampler say so.
PTXEMU_API Memory make_sampler(const Device& device, const Sampler& sampler);

// What a variable of a module is, or an object.
enum class Opaque : std::uint8_t { none, texture, sampler, surface };
PTXEMU_API Opaque opaque_kind(const Memory& memory);

// Sets a .texref, .samplerref or .surfref variable, or changes an object. Each takes the parts that it has.
PTXEMU_API void bind_reference(const Memory& reference, const Image& image, const Sampler& sampler = {});

}  // namespace ptxemu
