// Arrays, and their copies.

#include "runtime/arrays.hpp"

#include "runtime/copies.hpp"

namespace ptxemu::runtime {
namespace {

constexpr Status invalid_channel_descriptor{20};

struct ChannelType {
  ArrayFormat type;
  ChannelLayout::Kind kind;
  int bits;
};

constexpr auto channel_types = [] {
  using enum ArrayFormat;
  using enum ChannelLayout::Kind;
  // clang-format off
  return std::to_array<ChannelType>({
      {u8, unsigned_integer, 8}, {u16, unsigned_integer, 16}, {u32, unsigned_integer, 32},
      {s8, signed_integer, 8}, {s16, signed_integer, 16}, {s32, signed_integer, 32},
      {f16, floating, 16}, {f32, floating, 32},
      {unorm8, none, 8}, {unorm16, none, 16}, {snorm8, none, 8}, {snorm16, none, 16}});
  // clang-format on
}();

constexpr int normalized_format_less_kind =
    static_cast<int>(ArrayFormat::unorm8) - static_cast<int>(ChannelLayout::Kind::first_normalized);

// One end of a copy, in an array or not.
struct Corner {
  Array* array = nullptr;
  std::size_t x_bytes = 0, y = 0;
  Address address{};
  std::size_t pitch = 0;
};

Status copy_rectangle(const Corner& to, const Corner& from, std::size_t width_bytes, std::size_t height,
                      Direction direction, Stream* stream) {
  return enter(Act::copy, [&] {
    using enum Direction;
    require(!to.array || (direction != host_to_host && direction != device_to_host), invalid_direction);
    require(!from.array || (direction != host_to_host && direction != host_to_device), invalid_direction);
    // NVIDIA's own samples copy a single row with a pitch of 0.
    require(
        height == 1 || ((to.array || width_bytes <= to.pitch) && (from.array || width_bytes <= from.pitch)),
        invalid_pitch);
    const BoxCopy box{{from.array, {0, from.y}, {from.address, from.pitch}},
                      {to.array, {0, to.y}, {to.address, to.pitch}},
                      {0, height, 1},
                      direction};
    Copy copy = box_copy(&box);
    copy.from.x_bytes = from.x_bytes;
    copy.to.x_bytes = to.x_bytes;
    copy.width_bytes = width_bytes;
    return cuMemcpy3DAsync_v2(&copy, stream);
  });
}

// The old calls take an array as one run of bytes, which goes on from the end of a row to the next.
class Run {
 public:
  Run(const Corner& start, std::size_t bytes) : at(start) {
    if (!at.array) return;
    const ArrayShape shape = shape_of(at.array);
    const std::size_t rows = std::max<std::size_t>(shape.height, 1);
    row_bytes_ = bytes_along_row(at.array, shape.width);
    require(at.x_bytes < row_bytes_ && at.y < rows && bytes <= (rows - at.y) * row_bytes_ - at.x_bytes,
            Status::invalid_value, "the copy runs past the end of its array");
  }

  std::size_t left_in_row() const { return row_bytes_ - at.x_bytes; }
  void advance(std::size_t bytes) {
    at.x_bytes += bytes;
    at.y += at.x_bytes / row_bytes_;
    at.x_bytes %= row_bytes_;
  }

  Corner at;

 private:
  std::size_t row_bytes_ = SIZE_MAX;
};

Status copy_run(const Corner& to_start, const Corner& from_start, std::size_t bytes, Direction direction,
                Stream* stream) {
  return enter(Act::copy, [&] {
    Run to(to_start, bytes), from(from_start, bytes);
    while (bytes != 0) {
      const std::size_t part = std::min({bytes, to.left_in_row(), from.left_in_row()});
      check_told(copy_rectangle(to.at, from.at, part, 1, direction, stream));
      to.advance(part);
      from.advance(part);
      bytes -= part;
    }
    return Status::success;
  });
}

Status copy_rectangle_between(Array* to, std::size_t to_x, std::size_t to_y, Array* from, std::size_t from_x,
                              std::size_t from_y, std::size_t width_bytes, std::size_t height,
                              Direction direction, Stream* stream) {
  return copy_rectangle({to, to_x, to_y}, {from, from_x, from_y}, width_bytes, height, direction, stream);
}

Status copy_run_between(Array* to, std::size_t to_x, std::size_t to_y, Array* from, std::size_t from_x,
                        std::size_t from_y, std::size_t bytes, Direction direction, Stream* stream) {
  return copy_run({to, to_x, to_y}, {from, from_x, from_y}, bytes, direction, stream);
}

ArrayShape requested_shape(const ChannelLayout* layout, Extent extent, unsigned flags) {
  return {extent.x, extent.y, extent.z, texel_format(in(layout)), flags};
}

}  // namespace

TexelFormat texel_format(const ChannelLayout& layout) {
  using enum ChannelLayout::Kind;
  const auto channels = static_cast<unsigned>(std::ranges::find(layout.bits, 0) - layout.bits.begin());
  const auto* plain = std::ranges::find_if(channel_types, [&](const ChannelType& type) {
    return type.kind == layout.kind && type.kind != none && type.bits == layout.bits[0];
  });
  TexelFormat format{plain != channel_types.end() ? plain->type : ArrayFormat{}, channels};
  if (layout.kind > none) {
    format.type = static_cast<ArrayFormat>(static_cast<unsigned>(layout.kind) + normalized_format_less_kind);
    // The driver refuses the compressed and planar ones, by name.
    if (!format.is_normalized()) return format;
  }
  require(channels != 3 && channel_layout(format).bits == layout.bits, invalid_channel_descriptor);
  return format;
}

ChannelLayout channel_layout(TexelFormat format) {
  const auto* type = std::ranges::find(channel_types, format.family(), &ChannelType::type);
  require(type != channel_types.end(), invalid_channel_descriptor);
  ChannelLayout layout{.kind = type->kind};
  if (format.is_normalized())
    layout.kind =
        static_cast<ChannelLayout::Kind>(static_cast<int>(format.type) - normalized_format_less_kind);
  std::fill_n(layout.bits.begin(), format.channels, type->bits);
  return layout;
}

ArrayShape shape_of(Array* array) {
  ArrayShape shape{};
  check(cuArray3DGetDescriptor_v2(&shape, array));
  return shape;
}

std::size_t bytes_along_row(Array* array, std::size_t count) {
  if (!array) return count;
  const TexelFormat format = shape_of(array).format;
  require(count <= UINT32_MAX);
  return count * format.channels * static_cast<std::size_t>(channel_layout(format).bits[0] / 8);
}

PTXEMU_ENTRY ChannelLayout cudaCreateChannelDesc(int x, int y, int z, int w, ChannelLayout::Kind kind) {
  return {{x, y, z, w}, kind};
}

PTXEMU_ENTRY Status cudaMalloc3DArray(Array** array, const ChannelLayout* layout, Extent extent,
                                      unsigned flags) {
  return enter([&] {
    const ArrayShape shape = requested_shape(layout, extent, flags);
    return cuArray3DCreate_v2(array, &shape);
  });
}

PTXEMU_ENTRY Status cudaMallocArray(Array** array, const ChannelLayout* layout, std::size_t width,
                                    std::size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, layout, {width, height, 0}, flags);
}

PTXEMU_ENTRY Status cudaMallocMipmappedArray(MipmappedArray** array, const ChannelLayout* layout,
                                             Extent extent, unsigned levels, unsigned flags) {
  return enter([&] {
    const ArrayShape shape = requested_shape(layout, extent, flags);
    return cuMipmappedArrayCreate(array, &shape, levels);
  });
}

PTXEMU_ENTRY Status cudaFreeArray(Array* array) {
  return enter([&] { return array ? cuArrayDestroy(array) : Status::success; });
}

PTXEMU_ENTRY Status cudaFreeMipmappedArray(MipmappedArray* array) {
  return enter([&] { return array ? cuMipmappedArrayDestroy(array) : Status::success; });
}

PTXEMU_FORWARD(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel);

PTXEMU_ENTRY Status cudaArrayGetInfo(ChannelLayout* layout, Extent* extent, unsigned* flags, Array* array) {
  return enter([&] {
    const ArrayShape shape = shape_of(array);
    give(layout, channel_layout(shape.format));
    give(extent, {shape.width, shape.height, shape.depth});
    give(flags, shape.flags);
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGetChannelDesc(ChannelLayout* layout, Array* array) {
  return layout ? cudaArrayGetInfo(layout, nullptr, nullptr, array) : remember(Status::invalid_value);
}

PTXEMU_ENTRY Status cudaMemcpy2DToArrayAsync(Array* to, std::size_t x_bytes, std::size_t y, Address from,
                                             std::size_t pitch, std::size_t width_bytes, std::size_t height,
                                             Direction direction, Stream* stream) {
  return copy_rectangle({to, x_bytes, y}, {.address = from, .pitch = pitch}, width_bytes, height, direction,
                        stream);
}
PTXEMU_EXPORT_BLOCKING(cudaMemcpy2DToArray, cudaMemcpy2DToArrayAsync);

PTXEMU_ENTRY Status cudaMemcpy2DFromArrayAsync(Address to, std::size_t pitch, Array* from,
                                               std::size_t x_bytes, std::size_t y, std::size_t width_bytes,
                                               std::size_t height, Direction direction, Stream* stream) {
  return copy_rectangle({.address = to, .pitch = pitch}, {from, x_bytes, y}, width_bytes, height, direction,
                        stream);
}
PTXEMU_EXPORT_BLOCKING(cudaMemcpy2DFromArray, cudaMemcpy2DFromArrayAsync);

PTXEMU_ENTRY Status cudaMemcpyToArrayAsync(Array* to, std::size_t x_bytes, std::size_t y, Address from,
                                           std::size_t bytes, Direction direction, Stream* stream) {
  return copy_run({to, x_bytes, y}, {.address = from, .pitch = bytes}, bytes, direction, stream);
}
PTXEMU_EXPORT_BLOCKING(cudaMemcpyToArray, cudaMemcpyToArrayAsync);

PTXEMU_ENTRY Status cudaMemcpyFromArrayAsync(Address to, Array* from, std::size_t x_bytes, std::size_t y,
                                             std::size_t bytes, Direction direction, Stream* stream) {
  return copy_run({.address = to, .pitch = bytes}, {from, x_bytes, y}, bytes, direction, stream);
}
PTXEMU_EXPORT_BLOCKING(cudaMemcpyFromArray, cudaMemcpyFromArrayAsync);

PTXEMU_EXPORT_STREAMLESS(cudaMemcpy2DArrayToArray, copy_rectangle_between);
PTXEMU_EXPORT_STREAMLESS(cudaMemcpyArrayToArray, copy_run_between);

PTXEMU_FORWARD(cudaArrayGetSparseProperties, cuArrayGetSparseProperties);
PTXEMU_FORWARD(cudaArrayGetMemoryRequirements, cuArrayGetMemoryRequirements);
PTXEMU_FORWARD(cudaArrayGetPlane, cuArrayGetPlane);
PTXEMU_FORWARD(cudaMipmappedArrayGetSparseProperties, cuMipmappedArrayGetSparseProperties);
PTXEMU_FORWARD(cudaMipmappedArrayGetMemoryRequirements, cuMipmappedArrayGetMemoryRequirements);

}  // namespace ptxemu::runtime
