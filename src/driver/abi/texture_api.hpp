// The driver API's types for arrays, textures and surfaces, and the calls that the runtime and the tests
// make.
#pragma once

#include "driver/abi/exports.hpp"

namespace ptxemu::driver {

struct MipmappedArray;
struct Reference;

// Each of the normalised formats is the first of three, which have 1, 2 and 4 channels.
// clang-format off
enum class ArrayFormat : unsigned {
  u8 = 1, u16, u32, s8 = 8, s16, s32, f16 = 0x10, f32 = 0x20,
  unorm8 = 0xc0, unorm16 = 0xc3, snorm8 = 0xc6, snorm16 = 0xc9, last_normalized = 0xcb,
};
// clang-format on

struct TexelFormat {
  ArrayFormat type;
  unsigned channels;

  bool is_normalized() const { return type >= ArrayFormat::unorm8 && type <= ArrayFormat::last_normalized; }
  // The first of its three, if it is normalised.
  ArrayFormat family() const {
    return is_normalized() ? ArrayFormat{static_cast<unsigned>(type) / 3 * 3} : type;
  }
};

struct ArrayShape2D {
  std::size_t width, height;
  TexelFormat format;
};

// A layered array has its layers for a depth, and a cube map its faces.
struct ArrayShape {
  static constexpr unsigned layered = 1, for_surfaces = 2, cube = 4, for_gathers = 8;

  std::size_t width, height, depth;
  TexelFormat format;
  unsigned flags;
};

struct Resource {
  enum class Type { array, mipmapped_array, linear, pitched };

  Type type;
  Address place;  // Or the array's handle.
  TexelFormat format;
  std::size_t width;  // Of linear memory, in bytes.
  std::size_t height, pitch;
  std::array<std::byte, 88> unused;
  unsigned flags;
};

struct TextureSettings {
  static constexpr unsigned read_as_integer = 1, normalized_coordinates = 2, srgb = 0x10,
                            exact_trilinear = 0x20, seamless = 0x40;

  std::array<unsigned, 3> edges;  // Wrap, clamp, mirror, border.
  unsigned filter;                // Point, linear.
  unsigned flags;
  unsigned anisotropy;
  unsigned level_filter;
  float level_bias, min_level, max_level;
  std::array<float, 4> border;
};

// How a texture sees an array. The runtime's is the same.
struct ResourceView {
  // Each of these has formats of 1, 2 and 4 channels. 0 is the array's own, and compressed blocks follow.
  static constexpr std::array types{ArrayFormat::u8,  ArrayFormat::s8,  ArrayFormat::u16, ArrayFormat::s16,
                                    ArrayFormat::u32, ArrayFormat::s32, ArrayFormat::f16, ArrayFormat::f32};
  static constexpr unsigned last_compressed = 0x22;

  bool has_plain_format() const { return format != 0 && format <= 3 * types.size(); }
  TexelFormat texel_format() const { return {types[(format - 1) / 3], 1U << (format - 1) % 3}; }

  unsigned format;
  std::size_t width, height, depth;
  unsigned first_level, last_level, first_layer, last_layer;
};

#pragma GCC visibility push(default)
extern "C" {

// arrays.cpp
Status cuArray3DCreate_v2(Array** array, const ArrayShape* shape);
Status cuArray3DGetDescriptor_v2(ArrayShape* shape, Array* array);
Status cuArrayDestroy(Array* array);
Status cuArrayGetSparseProperties(void* answer, Array* array);
Status cuArrayGetMemoryRequirements(void* answer, Array* array, int ordinal);
Status cuArrayGetPlane(void* answer, Array* array, unsigned plane);
Status cuMipmappedArrayGetSparseProperties(void* answer, MipmappedArray* array);
Status cuMipmappedArrayGetMemoryRequirements(void* answer, MipmappedArray* array, int ordinal);
Status cuMipmappedArrayCreate(MipmappedArray** array, const ArrayShape* shape, unsigned levels);
Status cuMipmappedArrayGetLevel(Array** level, MipmappedArray* array, unsigned index);
Status cuMipmappedArrayDestroy(MipmappedArray* array);

// textures.cpp
Status cuTexObjectCreate(Address* texture, const Resource* resource, const TextureSettings* settings,
                         const ResourceView* view);
Status cuTexObjectDestroy(Address texture);
Status cuTexObjectGetResourceDesc(Resource* resource, Address texture);
Status cuTexObjectGetTextureDesc(TextureSettings* settings, Address texture);
Status cuTexObjectGetResourceViewDesc(ResourceView* view, Address texture);
Status cuSurfObjectCreate(Address* surface, const Resource* resource);
Status cuSurfObjectDestroy(Address surface);
Status cuSurfObjectGetResourceDesc(Resource* resource, Address surface);
Status cuDeviceGetTexture1DLinearMaxWidth(std::size_t* width, ArrayFormat type, unsigned channels,
                                          int ordinal);
}
#pragma GCC visibility pop

}  // namespace ptxemu::driver
