// Several copies in one call. They have no order among themselves.

#include "driver/memory/transfer.hpp"
#include "driver/streams/streams.hpp"
#include "driver/textures/arrays.hpp"

namespace ptxemu::driver {
namespace {

struct Item {
  Copy copy;
  SourceOrder order;
};

Status submit_batch(Stream* handle, const std::function<std::vector<Item>()>& describe) {
  static const auto& label = *new auto(std::make_shared<const StreamLabel>(
      StreamLabel{"a batch of copies", "an order, which the copies of one batch do not have"}));
  return enter_stream(Act::copy, handle, [&](Stream& stream, const Caller& caller) {
    require(!stream.legacy, Status::invalid_value, "a batch of copies cannot be in the legacy stream");
    if (stream.capture)
      invalidate(*stream.capture, status::capture_unsupported, "it was given a batch of copies");
    std::vector<std::pair<std::shared_ptr<Transfer>, SourceOrder>> transfers;
    for (const auto& [copy, order] : describe()) {
      require(order >= SourceOrder::stream && order <= SourceOrder::any);
      if (!is_empty(copy)) transfers.emplace_back(std::make_shared<Transfer>(copy), order);
    }
    bool waits = false;
    in_order(stream, caller, [&](const Turn& turn) {
      const std::array start{turn.queue.record()};
      for (const auto& [transfer, order] : transfers) {
        const Queue queue = turn.queue.branch(start, label);
        Transfer::enqueue({turn.context, queue, caller}, transfer);
        turn.queue.wait(queue.record());
        if (order != SourceOrder::stream) transfer->stage_if_pending();
        waits |= order == SourceOrder::during_call && transfer->from.place == Rows::Place::shared;
      }
    });
    if (waits) synchronize(stream);
  });
}

// In a batch, `x` counts elements: an array's texels, or else bytes.
CopyEnd end_of(const BatchOperand& operand, const BatchCopy& whole, std::size_t element_bytes) {
  const auto [x, y, z] = operand.numbers;
  if (operand.is_array())
    return {.x_bytes = x * element_bytes,
            .y = y,
            .z = z,
            .type = MemoryType::array,
            .array = reinterpret_cast<Array*>(operand.place)};
  require(operand.type == 1);
  return {.type = MemoryType::unified,
          .device = operand.place,
          .pitch = (x != 0 ? x : whole.extent[0]) * element_bytes,
          .height = y != 0 ? y : whole.extent[1]};
}

Item item_of(const BatchCopy& given) {
  const BatchOperand& sizer = given.from.is_array() ? given.from : given.to;
  const std::size_t bytes =
      sizer.is_array() ? texel_bytes(checked(reinterpret_cast<Array*>(sizer.place)).image) : 1;
  const auto [width, height, depth] = given.extent;
  require(width != 0 && height != 0 && depth != 0);
  return {{end_of(given.from, given, bytes), end_of(given.to, given, bytes), width * bytes, height, depth},
          given.order};
}

}  // namespace

// Each of the attributes holds from its index on.
PTXEMU_ENTRY Status cuMemcpyBatchAsync_v2(const Address* to, const Address* from, const std::size_t* bytes,
                                          std::size_t count, const CopyAttributes* attributes,
                                          const std::size_t* firsts, std::size_t attribute_count,
                                          Stream* stream) {
  return submit_batch(stream, [&] {
    require(to && from && bytes && attributes && firsts && attribute_count > 0 && attribute_count <= count &&
            firsts[0] == 0);
    require(std::is_sorted(firsts, firsts + attribute_count) && firsts[attribute_count - 1] < count);
    std::vector<Item> items;
    for (std::size_t i = 0; i < count; ++i) {
      items.push_back({{{.type = MemoryType::unified, .device = from[i]},
                        {.type = MemoryType::unified, .device = to[i]},
                        bytes[i],
                        1,
                        1},
                       attributes[std::upper_bound(firsts, firsts + attribute_count, i) - firsts - 1].order});
    }
    return items;
  });
}
PTXEMU_EXPORT_PTSZ(cuMemcpyBatchAsync_v2);

PTXEMU_ENTRY Status cuMemcpy3DBatchAsync_v2(std::size_t count, const BatchCopy* copies, std::uint64_t flags,
                                            Stream* stream) {
  return submit_batch(stream, [&] {
    require(count > 0 && flags == 0);
    std::vector<Item> items;
    std::ranges::transform(std::span(&in(copies), count), std::back_inserter(items), item_of);
    return items;
  });
}
PTXEMU_EXPORT_PTSZ(cuMemcpy3DBatchAsync_v2);

PTXEMU_ENTRY Status cuMemcpyWithAttributesAsync(Address to, Address from, std::size_t bytes,
                                                const CopyAttributes* attributes, Stream* stream) {
  constexpr std::size_t first = 0;
  return cuMemcpyBatchAsync_v2(&to, &from, &bytes, 1, attributes, &first, 1, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemcpyWithAttributesAsync);

PTXEMU_ENTRY Status cuMemcpy3DWithAttributesAsync(const BatchCopy* copy, std::uint64_t flags,
                                                  Stream* stream) {
  return cuMemcpy3DBatchAsync_v2(1, copy, flags, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemcpy3DWithAttributesAsync);

// In CUDA 12 these may say which copy has failed.

PTXEMU_ENTRY Status cuMemcpyBatchAsync(const Address* to, const Address* from, const std::size_t* bytes,
                                       std::size_t count, const CopyAttributes* attributes,
                                       const std::size_t* firsts, std::size_t attribute_count,
                                       std::size_t* failed, Stream* stream) {
  give(failed, SIZE_MAX);
  return cuMemcpyBatchAsync_v2(to, from, bytes, count, attributes, firsts, attribute_count, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemcpyBatchAsync);

PTXEMU_ENTRY Status cuMemcpy3DBatchAsync(std::size_t count, const BatchCopy* copies, std::size_t* failed,
                                         std::uint64_t flags, Stream* stream) {
  give(failed, SIZE_MAX);
  return cuMemcpy3DBatchAsync_v2(count, copies, flags, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemcpy3DBatchAsync);

}  // namespace ptxemu::driver
