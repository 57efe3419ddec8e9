#include "runtime/copies.hpp"

#include "runtime/arrays.hpp"
#include "runtime/registry.hpp"

namespace ptxemu::runtime {
namespace {

CopyEnd end_of(const BoxEnd& end, bool on_device) {
  // An end that is said to be on the host may be anywhere, as addresses are unified.
  const MemoryType type = end.array   ? MemoryType::array
                          : on_device ? MemoryType::device
                                      : MemoryType::unified;
  return {.x_bytes = bytes_along_row(end.array, end.position.x),
          .y = end.position.y,
          .z = end.position.z,
          .type = type,
          .device = end.pointer.address,
          .array = end.array,
          .pitch = end.pointer.pitch,
          .height = end.pointer.height};
}

Copy copy_of_rows(Address to, std::size_t to_pitch, Address from, std::size_t from_pitch, std::size_t width,
                  std::size_t height, Direction direction) {
  require(height == 1 || (width <= to_pitch && width <= from_pitch), invalid_pitch,
          "the rows of the copy are wider than their pitch");
  const BoxCopy box{
      {.pointer = {from, from_pitch}}, {.pointer = {to, to_pitch}}, {width, height, 1}, direction};
  return box_copy(&box);
}

Address inside_symbol(const void* symbol, std::size_t bytes, std::size_t offset) {
  const Variable variable = variable_of(symbol, Act::copy);
  require(offset <= variable.bytes && bytes <= variable.bytes - offset, Status::invalid_value,
          "the copy runs past the end of the variable");
  return variable.address + static_cast<std::int64_t>(offset);
}

// The copy that `describe` makes of its arguments, in a stream.
template <auto describe>
struct InStream;
template <class... Parameters, Copy (*describe)(Parameters...)>
struct InStream<describe> {
  static Status call(Parameters... arguments, Stream* stream) {
    return enter(Act::copy, [&] {
      const Copy copy = describe(arguments...);
      return cuMemcpy3DAsync_v2(&copy, stream);
    });
  }
};

Copy copy_between_peers(Address to, int to_device, Address from, int from_device, std::size_t bytes) {
  for (int ordinal : {to_device, from_device}) check(cuDeviceGet(&ordinal, ordinal));
  return linear_copy(to, from, bytes, Direction::device_to_device);
}

struct PeerBox {
  BoxEnd from;
  int from_device;
  BoxEnd to;
  int to_device;
  Extent extent;
};

Copy box_between_peers(const PeerBox* given) {
  for (int ordinal : {in(given).to_device, given->from_device}) check(cuDeviceGet(&ordinal, ordinal));
  const BoxCopy box{given->from, given->to, given->extent, Direction::device_to_device};
  return box_copy(&box);
}

BoxEnd box_end_of(const CopyEnd& end, std::size_t width) {
  Array* const array = end.type == MemoryType::array ? end.array : nullptr;
  const PitchedPointer pointer{end.type == MemoryType::host ? address_of(end.host) : end.device, end.pitch,
                               width, end.height};
  return {array, {end.x_bytes / bytes_along_row(array, 1), end.y, end.z}, array ? PitchedPointer{} : pointer};
}

}  // namespace

Copy box_copy(const BoxCopy* box) {
  using enum Direction;
  const Direction direction = in(box).direction;
  require(direction >= host_to_host && direction <= inferred, invalid_direction);
  return {end_of(box->from, direction == device_to_host || direction == device_to_device),
          end_of(box->to, direction == host_to_device || direction == device_to_device),
          bytes_along_row(box->to.array ? box->to.array : box->from.array, box->extent.x), box->extent.y,
          box->extent.z};
}

BoxCopy box_of(const Copy& copy) {
  const auto is_on_device = [](const CopyEnd& end) {
    return end.type == MemoryType::device || end.type == MemoryType::array;
  };
  const int direction = 2 * is_on_device(copy.from) + is_on_device(copy.to);
  BoxCopy box{box_end_of(copy.from, copy.width_bytes),
              box_end_of(copy.to, copy.width_bytes),
              {},
              direction != 0 ? Direction{direction} : Direction::inferred};
  box.extent = {copy.width_bytes / bytes_along_row(box.to.array ? box.to.array : box.from.array, 1),
                copy.height, copy.depth};
  return box;
}

Copy linear_copy(Address to, Address from, std::size_t bytes, Direction direction) {
  return copy_of_rows(to, bytes, from, bytes, bytes, 1, direction);
}

Copy copy_to_symbol(const void* symbol, Address from, std::size_t bytes, std::size_t offset,
                    Direction direction) {
  require(direction != Direction::host_to_host && direction != Direction::device_to_host, invalid_direction);
  return linear_copy(inside_symbol(symbol, bytes, offset), from, bytes, direction);
}

Copy copy_from_symbol(Address to, const void* symbol, std::size_t bytes, std::size_t offset,
                      Direction direction) {
  require(direction != Direction::host_to_host && direction != Direction::host_to_device, invalid_direction);
  return linear_copy(to, inside_symbol(symbol, bytes, offset), bytes, direction);
}

PTXEMU_EXPORT_AS(cudaMemcpyAsync, InStream<linear_copy>::call);
PTXEMU_EXPORT_AS(cudaMemcpy2DAsync, InStream<copy_of_rows>::call);
PTXEMU_EXPORT_AS(cudaMemcpy3DAsync, InStream<box_copy>::call);
PTXEMU_EXPORT_AS(cudaMemcpyToSymbolAsync, InStream<copy_to_symbol>::call);
PTXEMU_EXPORT_AS(cudaMemcpyFromSymbolAsync, InStream<copy_from_symbol>::call);
PTXEMU_EXPORT_AS(cudaMemcpyPeerAsync, InStream<copy_between_peers>::call);
PTXEMU_EXPORT_AS(cudaMemcpy3DPeerAsync, InStream<box_between_peers>::call);
PTXEMU_EXPORT_BLOCKING(cudaMemcpy3DPeer, cudaMemcpy3DPeerAsync);
PTXEMU_FORWARD_PTSZ(cudaMemcpyWithAttributesAsync, cuMemcpyWithAttributesAsync);
PTXEMU_FORWARD_PTSZ(cudaMemcpy3DWithAttributesAsync, cuMemcpy3DWithAttributesAsync);
PTXEMU_EXPORT_BLOCKING(cudaMemcpy, cudaMemcpyAsync);
PTXEMU_EXPORT_BLOCKING(cudaMemcpy2D, cudaMemcpy2DAsync);
PTXEMU_EXPORT_BLOCKING(cudaMemcpy3D, cudaMemcpy3DAsync);
PTXEMU_EXPORT_BLOCKING(cudaMemcpyToSymbol, cudaMemcpyToSymbolAsync);
PTXEMU_EXPORT_BLOCKING(cudaMemcpyFromSymbol, cudaMemcpyFromSymbolAsync);
PTXEMU_EXPORT_AS(cudaMemcpyPeer, Blocking<cudaMemcpyPeerAsync, false>::call);

PTXEMU_ENTRY Status cudaMemset2DAsync(Address to, std::size_t pitch, int value, std::size_t width,
                                      std::size_t height, Stream* stream) {
  return enter(Act::copy, [&] {
    return cuMemsetD2D8Async(to, pitch, static_cast<std::uint8_t>(value), width, height, stream);
  });
}
PTXEMU_EXPORT_BLOCKING(cudaMemset2D, cudaMemset2DAsync);

PTXEMU_ENTRY Status cudaMemsetAsync(Address to, int value, std::size_t bytes, Stream* stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}
PTXEMU_EXPORT_BLOCKING(cudaMemset, cudaMemsetAsync);

PTXEMU_ENTRY Status cudaMemset3DAsync(PitchedPointer to, int value, Extent extent, Stream* stream) {
  if (extent.x == 0 || extent.y == 0) return Status::success;
  Status result = extent.z > 1 && (extent.y > to.height || extent.x > to.pitch)
                      ? refuse(Act::copy, Status::invalid_value,
                               "the box of the memset is larger than its pitch or its height")
                      : Status::success;
  for (std::size_t z = 0; z < extent.z && result == Status::success; ++z) {
    const Address slice = to.address + static_cast<std::int64_t>(z * to.height * to.pitch);
    result = cudaMemset2DAsync(slice, to.pitch, value, extent.x, extent.y, stream);
  }
  return result;
}
PTXEMU_EXPORT_BLOCKING(cudaMemset3D, cudaMemset3DAsync);

}  // namespace ptxemu::runtime
