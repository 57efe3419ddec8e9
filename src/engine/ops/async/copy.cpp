// cp.async, st.async and red.async: a few bytes for each thread.
#include <fmt/core.h>

#include <array>
#include <cstring>

#include "engine/access/locator.hpp"
#include "engine/ops/async/mbarrier.hpp"
#include "engine/ops/async/transfer.hpp"
#include "engine/state/fault.hpp"
#include "engine/state/lane_values.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

using isa::Space;

constexpr std::size_t widest_copy = 16;

// The op's constant says what its fourth source is.
enum SourceLimit : std::uint8_t { no_limit, limit_in_bytes, ignore_if };

std::uint64_t bytes_to_read(const Cta& cta, const Op& op, std::uint32_t thread) {
  if (op.constant == ignore_if && cta.registers.get(op.sources[3], thread) != 0) return 0;
  return cta.registers.get(op.sources[op.constant == limit_in_bytes ? 3 : 2], thread);
}

// Reads only `bytes`, and fills up with zeros.
[[gnu::noinline]] void copy_in_part(Cta& cta, const Op& op, std::uint32_t thread, const Bytes& to,
                                    std::uint64_t source, std::uint64_t bytes, bool tells) {
  static constexpr std::array<std::byte, widest_copy> zeros{};
  const std::uint64_t size = to.request.bytes;
  if (bytes > size) {
    fail(cta, op, thread, Finding::Kind::out_of_bounds,
         fmt::format("a copy of {} bytes reads {}", size, bytes),
         {"the size of the source must not exceed that of the copy"});
  }
  Transfer transfer{.cta = cta, .op = op, .thread = thread, .tells = tells};
  if (tells) transfer.until = open_group(cta, thread, &AsyncState::Groups::copies);
  if (bytes != 0)
    transfer.move(to.part(0, bytes), locate_bytes(cta, op, thread, {Space::global, source, bytes, size}));
  if (bytes != size) transfer.put(to.part(bytes, size - bytes), zeros.data());
}

// Tells of all targets at once, if nobody need hear of the sources and the threads' open groups have one
// number.
[[gnu::noinline]] bool tell_of_targets(Cta& cta, const Op& op, std::uint64_t size) {
  if (cta.watch->wants_details()) return false;
  const LaneValues sources(cta, op.sources[1]);
  const std::uint32_t first = cta.active().first_thread();
  const Phase group = open_group(cta, first, &AsyncState::Groups::copies);
  const CtaAreas::Window& window = cta.watch->areas.window_at(op, {Space::global, sources[first], 1});
  bool are_alike = window.area != nullptr && window.is_settled();
  cta.active().for_each([&](std::uint32_t thread) {
    are_alike &= cta.async.groups[thread].copies == group.number &&
                 (sources[thread] - window.region.address < window.region.bytes ||
                  bytes_to_read(cta, op, thread) == 0);
  });
  if (are_alike)
    cta.watch->access_each(op, cta.active(), op.sources[0], {Space::shared, 0, size, size, Intent::write},
                           UINT32_MAX, group);
  return are_alike;
}

// If every thread copies all of its bytes, within the regions that the op last touched.
template <std::uint64_t Size>
bool copy_by_warps(Cta& cta, const Op& op, const Locator& target, const Locator& source) {
  const Mask& active = cta.active();
  bool is_whole = true;
  if (op.constant != no_limit && cta.registers[op.sources[3]].shape == Shape::uniform) {
    is_whole = bytes_to_read(cta, op, 0) == Size;
  } else if (op.constant != no_limit) {
    active.for_each([&](std::uint32_t thread) { is_whole &= bytes_to_read(cta, op, thread) == Size; });
  }
  Scatter to, from;
  if (!is_whole || !target.plan(to, op.sources[0], active) || !source.plan(from, op.sources[1], active))
    return false;
  for_each_bit(active.warps, [&, targets = to.base, sources = from.base](std::size_t warp) {
    for_each_lane(active.lanes[warp], [&](std::size_t lane) {
      std::memcpy(targets + to.offsets[warp * warp_size + lane],
                  sources + from.offsets[warp * warp_size + lane], Size);
    });
  });
  return true;
}

template <std::uint64_t Size>
[[gnu::flatten]] const Op* copy_to_shared(Cta& cta, const Op* op) {
  const LaneValues targets(cta, op->sources[0]), sources(cta, op->sources[1]);
  const bool is_watched = cta.watch != nullptr && !tell_of_targets(cta, *op, Size);

  Locator target(cta, *op, Space::shared, Size, Intent::write),
      source(cta, *op, Space::global, Size, Intent::read);
  cta.pace.progressed = true;
  if (!is_watched && copy_by_warps<Size>(cta, *op, target, source)) return op + 1;
  cta.active().for_each([&](std::uint32_t thread) {
    std::byte* const to = target(thread, targets[thread]);
    const std::uint64_t bytes = op->constant == no_limit ? Size : bytes_to_read(cta, *op, thread);
    if (bytes != Size || is_watched) {
      return copy_in_part(cta, *op, thread, {target.request(targets[thread]), to}, sources[thread], bytes,
                          is_watched);
    }
    std::memcpy(to, source(thread, sources[thread]), Size);
  });
  return op + 1;
}

const Op* store_and_signal(Cta& cta, const Op* op) {
  const auto& sources = op->step->sources;
  const Reduction& reduction = op->kept<Reduction>();
  const Space space = op->operation().space();
  const std::size_t elements = sources.size() - 2, bytes = elements * reduction.element_bytes;
  cta.active().for_each([&](std::uint32_t thread) {
    std::array<std::byte, widest_copy> data{};
    for (std::size_t index = 0; index < elements; ++index) {
      const std::uint64_t bits = cta.registers.get(sources[1 + index], thread);
      std::memcpy(&data[index * reduction.element_bytes], &bits, reduction.element_bytes);
    }
    const Bytes to = locate_shared(
        cta, *op, thread, {space, cta.registers.get(sources[0], thread), bytes, bytes, reduction.intent()});
    const MbarrierAt barrier(cta, *op, thread, space, cta.registers.get(sources.back(), thread),
                             MbarrierAt::Reach::cluster);
    Transfer{cta, *op, thread, reduction, barrier.phase()}.put(to, data.data());
    barrier.complete(bytes);
  });
  return op + 1;
}

}  // namespace

Handler* bind_signalling_store(Op& op, Binding& binding) {
  binding.touches_memory(op);
  const isa::Operation& operation = op.operation();
  Reduction reduction{.element_bytes = isa::bytes(operation.type())};
  if (operation.opcode == "red") {
    reduction.function = semantics::atomic_function(operation, operation.type(), true);
    if (reduction.function == nullptr) return nullptr;
  }
  op.keep(reduction);
  return store_and_signal;
}

Handler* bind_copy(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();

  binding.touches_memory(op);
  const auto& operands = op.step->form->operands;
  if (operands.size() > (operation.has("L2::cache_hint") ? 4 : 3)) {
    op.constant = operands[3].values[0].type == isa::Type::pred ? ignore_if : limit_in_bytes;
  }
  const std::uint64_t size = operands[2].values[0].bits;
  return size == 4 ? copy_to_shared<4> : size == 8 ? copy_to_shared<8> : copy_to_shared<widest_copy>;
}

}  // namespace ptxemu::engine
