#include "driver/textures/arrays.hpp"

#include <fmt/format.h>

#include <bit>

#include "driver/core/devices.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {
namespace {

bool within_limits(const ArrayShape& shape, Attribute first) {
  int next = 0;
  // The limits of a cube map leave out its height.
  const std::size_t height = (shape.flags & ArrayShape::cube) != 0 ? 0 : shape.height;
  const std::size_t depth = first == Attribute::texture_cube ? 0 : shape.depth;
  return std::ranges::all_of(std::array{shape.width, height, depth}, [&](std::size_t size) {
    return size == 0 || size <= texture_limit(first, next++);
  });
}

bool fits_device(const ArrayShape& shape) {
  using enum Attribute;
  const bool layered = (shape.flags & ArrayShape::layered) != 0;
  if ((shape.flags & ArrayShape::cube) != 0)
    return within_limits(shape, layered ? texture_cube_layered : texture_cube);
  if (layered) return within_limits(shape, shape.height != 0 ? texture_2d_layered : texture_1d_layered);
  if (shape.depth != 0) return within_limits(shape, texture_3d) || within_limits(shape, texture_3d_alternate);
  return within_limits(shape, shape.height != 0 ? texture_2d : texture_1d);
}

Image image_of(const ArrayShape& shape) {
  constexpr unsigned known =
      ArrayShape::layered | ArrayShape::for_surfaces | ArrayShape::cube | ArrayShape::for_gathers;
  if ((shape.flags & ~known) != 0)
    fail(Status::not_supported, "sparse, deferred, depth, colour and video arrays are not implemented");
  const bool layered = (shape.flags & ArrayShape::layered) != 0;
  Image image = image_of(shape.format);
  image.faces = (shape.flags & ArrayShape::cube) != 0 ? 6 : 1;
  require(layered ? shape.depth != 0 && shape.depth % image.faces == 0
                  : image.faces == 1 || shape.depth == 6);
  require((shape.flags & ArrayShape::for_gathers) == 0 || (shape.height != 0 && shape.depth == 0));
  require(fits_device(shape));
  image.width = static_cast<std::uint32_t>(shape.width);
  image.height = static_cast<std::uint32_t>(shape.height);
  if (layered) {
    image.layers = static_cast<std::uint32_t>(shape.depth / image.faces);
  } else if (image.faces == 1) {
    image.depth = static_cast<std::uint32_t>(shape.depth);
  }
  return image;
}

template <class Kind>
Kind* allocate_array(Context& context, const ArrayShape& shape, std::uint32_t levels,
                     const HostSite& origin) {
  forbid_while_capturing(context);
  Image image = image_of(shape);
  image.levels =
      std::min<std::uint32_t>(levels, std::bit_width(std::max({image.width, image.height, image.depth})));
  const Memory memory = device().allocate_bytes(image_bytes(image), "array", origin);
  image.address = memory.address();
  Kind* array = context.make<Kind>();
  static_cast<Texels&>(*array) = {shape, image, memory};
  return array;
}

template <class Kind>
Status destroy_array(Kind* array) {
  return enter_to_destroy(array, status::invalid_handle, [&](Context& context) {
    checked(array);
    wait_for(all_work_of(context));
    if (checked(array).memory) array->destroy();
  });
}

// Those are only for arrays that are sparse, planar or mapped later, which the device says it lacks.
template <class Kind, class... Rest>
Status refuse_to_describe(void*, Kind* array, Rest...) {
  return query([&] {
    checked(array, Status::invalid_value);
    fail(Status::invalid_value);
  });
}

CopyEnd row_of(Array* array, std::size_t offset) {
  return {.x_bytes = offset, .type = MemoryType::array, .array = array};
}
CopyEnd row_of(Address address) { return {.type = MemoryType::device, .device = address}; }
CopyEnd row_of(const void* host) { return {.type = MemoryType::host, .host = host}; }

Status copy_row(const CopyEnd& to, const CopyEnd& from, std::size_t bytes, Stream* stream) {
  const Copy copy{from, to, bytes, 1, 1};
  return cuMemcpy3DAsync_v2(&copy, stream);
}

template <class Pointer>
Status copy_into_row(Array* to, std::size_t offset, Pointer from, std::size_t bytes, Stream* stream) {
  return copy_row(row_of(to, offset), row_of(from), bytes, stream);
}

template <class Pointer>
Status copy_out_of_row(Pointer to, Array* from, std::size_t offset, std::size_t bytes, Stream* stream) {
  return copy_row(row_of(to), row_of(from, offset), bytes, stream);
}

Status copy_between_rows(Array* to, std::size_t to_offset, Array* from, std::size_t from_offset,
                         std::size_t bytes, Stream* stream) {
  return copy_row(row_of(to, to_offset), row_of(from, from_offset), bytes, stream);
}

}  // namespace

Image image_of(TexelFormat format) {
  using enum ArrayFormat;
  // In the order of Image::Channel.
  constexpr std::array types{u8, u16, u32, s8, s16, s32, f16, f32, unorm8, unorm16, snorm8, snorm16};
  const auto* type = std::ranges::find(types, format.family());
  const auto number = static_cast<unsigned>(format.type);
  if (type == types.end()) {
    require(format.type > f32);
    fail(Status::not_supported, fmt::format("the array format {:#x} is not implemented", number));
  }
  require(format.is_normalized() ? format.channels == 1U << number % 3
                                 : format.channels <= 4 && std::has_single_bit(format.channels));
  return {.channel = static_cast<Image::Channel>(type - types.begin()),
          .channels = static_cast<std::uint8_t>(format.channels),
          .width = 1};
}

std::size_t texture_limit(Attribute attribute, int after) {
  return device_attribute(static_cast<Attribute>(static_cast<int>(attribute) + after));
}

CopyEnd as_device_memory(const CopyEnd& end, const Copy& copy, std::string_view role) {
  const Array& array = checked(end.array);
  const std::array start{end.x_bytes, end.y, end.z}, size{copy.width_bytes, copy.height, copy.depth};
  const std::array bounds{array.shape.width * texel_bytes(array.image),
                          std::max<std::size_t>(array.shape.height, 1),
                          std::max<std::size_t>(array.shape.depth, 1)};
  require(end.level == 0);
  for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
    if (start[axis] <= bounds[axis] && size[axis] <= bounds[axis] - start[axis]) continue;
    fail(Status::invalid_value,
         fmt::format("the {} leaves its array: {} at ({}) in {}, where x counts bytes", role,
                     fmt::join(size, " x "), fmt::join(start, ","), fmt::join(bounds, " x ")));
  }
  CopyEnd plain = end;
  plain.type = MemoryType::device;
  plain.device = array.image.address;
  plain.pitch = bounds[0];
  plain.height = bounds[1];
  return plain;
}

PTXEMU_ENTRY Status cuArray3DCreate_v2(Array** array, const ArrayShape* shape) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(array != nullptr);
    *array = allocate_array<Array>(context, in(shape), 0, origin);
  });
}

PTXEMU_ENTRY Status cuArrayCreate_v2(Array** array, const ArrayShape2D* flat) {
  if (!flat) return cuArray3DCreate_v2(array, nullptr);
  const ArrayShape shape{flat->width, flat->height, 0, flat->format, 0};
  return cuArray3DCreate_v2(array, &shape);
}

PTXEMU_ENTRY Status cuArray3DGetDescriptor_v2(ArrayShape* shape, Array* array) {
  return query([&] { out(shape) = checked(array).shape; });
}

PTXEMU_ENTRY Status cuArrayGetDescriptor_v2(ArrayShape2D* flat, Array* array) {
  return query([&] {
    const ArrayShape& shape = checked(array).shape;
    require(shape.depth == 0);
    out(flat) = {shape.width, shape.height, shape.format};
  });
}

// A level lives for as long as its mipmapped array.
PTXEMU_EXPORT_AS(cuArrayDestroy, destroy_array<Array>);

PTXEMU_ENTRY Status cuMipmappedArrayCreate(MipmappedArray** array, const ArrayShape* shape, unsigned levels) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(array != nullptr);
    auto* made = allocate_array<MipmappedArray>(context, in(shape), std::max(levels, 1U), origin);
    for (unsigned index = 0; index < made->image.levels; ++index) {
      Array& level = *made->levels.emplace_back(made->make<Array>());
      level.image = mipmap_level(made->image, index);
      level.shape = {level.image.width, level.image.height,
                     level.image.depth != 0 ? level.image.depth : shape->depth, shape->format, shape->flags};
    }
    *array = made;
  });
}

PTXEMU_ENTRY Status cuMipmappedArrayGetLevel(Array** level, MipmappedArray* array, unsigned index) {
  return query([&] {
    require(index < checked(array).levels.size());
    out(level) = array->levels[index];
  });
}

PTXEMU_EXPORT_AS(cuMipmappedArrayDestroy, destroy_array<MipmappedArray>);

PTXEMU_EXPORT_AS(cuArrayGetSparseProperties, refuse_to_describe<Array>);
PTXEMU_EXPORT_AS(cuArrayGetMemoryRequirements, refuse_to_describe<Array, int>);
PTXEMU_EXPORT_AS(cuArrayGetPlane, refuse_to_describe<Array, unsigned>);
PTXEMU_EXPORT_AS(cuMipmappedArrayGetSparseProperties, refuse_to_describe<MipmappedArray>);
PTXEMU_EXPORT_AS(cuMipmappedArrayGetMemoryRequirements, refuse_to_describe<MipmappedArray, int>);

PTXEMU_EXPORT_AS(cuMemcpyHtoAAsync_v2, copy_into_row<const void*>);
PTXEMU_EXPORT_AS(cuMemcpyAtoHAsync_v2, copy_out_of_row<void*>);
PTXEMU_EXPORT_BLOCKING(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2);
PTXEMU_EXPORT_BLOCKING(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2);
PTXEMU_EXPORT_STREAMLESS(cuMemcpyDtoA_v2, copy_into_row<Address>);
PTXEMU_EXPORT_STREAMLESS(cuMemcpyAtoD_v2, copy_out_of_row<Address>);
PTXEMU_EXPORT_STREAMLESS(cuMemcpyAtoA_v2, copy_between_rows);

}  // namespace ptxemu::driver
