// Copies and memsets, in one to three dimensions, and when they make the host wait.

#include "driver/memory/allocations.hpp"
#include "driver/memory/transfer.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// In the legacy stream, a copy between devices comes between the earlier and the later work of them all.
std::vector<Context*> contexts_held_up(const Stream& stream, const Transfer& transfer) {
  Context* const own = &stream.context();
  std::vector<Context*> all{own, transfer.from.owner, transfer.to.owner};
  std::erase(all, nullptr);
  const bool crosses =
      std::ranges::any_of(all, [&](const Context* each) { return each->ordinal != own->ordinal; });
  return stream.legacy && crosses ? all : std::vector<Context*>();
}

bool has_to_sync(const Stream& stream, Address address) {
  constexpr unsigned syncs_all = 0x80;
  const Allocation* const allocation = allocation_at(address);
  return (stream.context().flags & syncs_all) != 0 || (allocation && allocation->syncs);
}

// As "API synchronization behavior" has it. A copy to pageable memory always waits, as on a GPU.
void copy_in_stream(Stream* handle, const Caller& caller, const Copy& copy) {
  using enum Rows::Place;
  if (stream_of(handle).capture || is_empty(copy)) return submit(stream_of(handle), caller, copy);
  const auto transfer = std::make_shared<Transfer>(copy);
  const Rows::Place from = transfer->from.place, to = transfer->to.place;
  if (is_implied(handle) && from == pageable) synchronize(stream_of(handle));
  Stream& stream = stream_of(handle);
  in_order(stream, caller, [&](const Turn& turn) {
    const std::vector<Context*> held_up = contexts_held_up(stream, *transfer);
    for (Context* each : held_up) turn.queue.wait(all_work_of(*each));
    Transfer::enqueue(turn, transfer);
    for (Context* each : held_up) each->barrier = turn.queue.record();
  });
  const bool is_of_host = from == pageable && to == shared;
  if (to == pageable || is_of_host ||
      (is_implied(handle) && (from == shared || to == shared || has_to_sync(stream, transfer->from.first) ||
                              has_to_sync(stream, transfer->to.first))))
    return synchronize(stream);
  transfer->stage_if_pending();
  if (is_implied(handle) && from == pageable) state().staged_copy = stream.last;
}

Status submit_copy(const Copy* copy, Stream* handle) {
  return enter_stream(Act::copy, handle,
                      [&](Stream&, const Caller& caller) { copy_in_stream(handle, caller, in(copy)); });
}

CopyEnd line_at(MemoryType type, Address address) {
  return {.type = type, .host = pointer_to(address), .device = address};
}

Status copy_line(MemoryType to_type, Address to, MemoryType from_type, Address from, std::size_t bytes,
                 Stream* stream) {
  const Copy copy{line_at(from_type, from), line_at(to_type, to), bytes, 1, 1};
  return submit_copy(&copy, stream);
}

CopyEnd as_3d(const CopyEnd2D& end) {
  return {.x_bytes = end.x_bytes,
          .y = end.y,
          .type = end.type,
          .host = end.host,
          .device = end.device,
          .array = end.array,
          .pitch = end.pitch};
}

template <class Element>
Status fill_rows(Address to, std::size_t pitch, Element value, std::size_t width, std::size_t height,
                 Stream* handle) {
  return enter_stream(Act::copy, handle, [&](Stream& stream, const Caller& caller) {
    submit(stream, caller, Fill{to, pitch, value, sizeof value, width, height});
    if (is_implied(handle) && !stream.capture &&
        (device().find(to).value_or(AllocationInfo{}).host || has_to_sync(stream, to)))
      synchronize(stream);
  });
}

template <class Element>
Status fill_line(Address to, Element value, std::size_t count, Stream* stream) {
  return fill_rows(to, 0, value, count, 1, stream);
}

}  // namespace

PTXEMU_ENTRY Status cuMemcpyAsync(Address to, Address from, std::size_t bytes, Stream* stream) {
  return copy_line(MemoryType::unified, to, MemoryType::unified, from, bytes, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpy, cuMemcpyAsync);

PTXEMU_ENTRY Status cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t bytes, Stream* stream) {
  return copy_line(MemoryType::device, to, MemoryType::host, address_of(from), bytes, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2);

PTXEMU_ENTRY Status cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t bytes, Stream* stream) {
  return copy_line(MemoryType::host, address_of(to), MemoryType::device, from, bytes, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2);

PTXEMU_ENTRY Status cuMemcpyDtoDAsync_v2(Address to, Address from, std::size_t bytes, Stream* stream) {
  return copy_line(MemoryType::device, to, MemoryType::device, from, bytes, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2);

PTXEMU_ENTRY Status cuMemcpy3DPeerAsync(const Copy* copy, Stream* handle) {
  return enter_stream(Act::copy, handle, [&](Stream&, const Caller& caller) {
    for (Context* peer : {in(copy).from.context, in(copy).to.context}) {
      if (peer) live_context(peer);
    }
    copy_in_stream(handle, caller, *copy);
  });
}
PTXEMU_EXPORT_BLOCKING(cuMemcpy3DPeer, cuMemcpy3DPeerAsync);

PTXEMU_ENTRY Status cuMemcpyPeerAsync(Address to, Context* to_context, Address from, Context* from_context,
                                      std::size_t bytes, Stream* stream) {
  Copy copy{line_at(MemoryType::device, from), line_at(MemoryType::device, to), bytes, 1, 1};
  copy.from.context = from_context;
  copy.to.context = to_context;
  return cuMemcpy3DPeerAsync(&copy, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpyPeer, cuMemcpyPeerAsync);

PTXEMU_ENTRY Status cuMemcpy2DAsync_v2(const Copy2D* rows, Stream* stream) {
  if (!rows) return submit_copy(nullptr, stream);
  const Copy copy{as_3d(rows->from), as_3d(rows->to), rows->width_bytes, rows->height, 1};
  return submit_copy(&copy, stream);
}
PTXEMU_EXPORT_BLOCKING(cuMemcpy2D_v2, cuMemcpy2DAsync_v2);
PTXEMU_EXPORT_STREAMLESS(cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2);

PTXEMU_ENTRY Status cuMemcpy3DAsync_v2(const Copy* copy, Stream* stream) { return submit_copy(copy, stream); }
PTXEMU_EXPORT_BLOCKING(cuMemcpy3D_v2, cuMemcpy3DAsync_v2);

PTXEMU_EXPORT_AS(cuMemsetD8Async, fill_line<std::uint8_t>);
PTXEMU_EXPORT_AS(cuMemsetD16Async, fill_line<std::uint16_t>);
PTXEMU_EXPORT_AS(cuMemsetD32Async, fill_line<std::uint32_t>);
PTXEMU_EXPORT_AS(cuMemsetD2D8Async, fill_rows<std::uint8_t>);
PTXEMU_EXPORT_AS(cuMemsetD2D16Async, fill_rows<std::uint16_t>);
PTXEMU_EXPORT_AS(cuMemsetD2D32Async, fill_rows<std::uint32_t>);
PTXEMU_EXPORT_BLOCKING(cuMemsetD8_v2, cuMemsetD8Async);
PTXEMU_EXPORT_BLOCKING(cuMemsetD16_v2, cuMemsetD16Async);
PTXEMU_EXPORT_BLOCKING(cuMemsetD32_v2, cuMemsetD32Async);
PTXEMU_EXPORT_BLOCKING(cuMemsetD2D8_v2, cuMemsetD2D8Async);
PTXEMU_EXPORT_BLOCKING(cuMemsetD2D16_v2, cuMemsetD2D16Async);
PTXEMU_EXPORT_BLOCKING(cuMemsetD2D32_v2, cuMemsetD2D32Async);

}  // namespace ptxemu::driver
