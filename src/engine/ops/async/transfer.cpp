#include "engine/ops/async/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/access/indivisible.hpp"
#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

void combine(const Reduction& reduction, const Bytes& to, const std::byte* from) {
  if (reduction.function == nullptr) {
    std::memmove(to.host, from, to.request.bytes);
    return;
  }
  for (std::uint64_t offset = 0; offset < to.request.bytes; offset += reduction.element_bytes) {
    std::uint64_t element = 0;
    std::memcpy(&element, from + offset, reduction.element_bytes);
    update_indivisibly(to.host + offset, reduction.element_bytes, reduction.function, element);
  }
}

}  // namespace

void require_shared(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t generic_address) {
  const isa::Space space = resolve(cta, isa::Space::generic, generic_address).space;
  if (space == isa::Space::shared) return;
  fail(cta, op, thread, Finding::Kind::out_of_bounds, "access outside shared memory",
       {fmt::format("the instruction needs shared memory, and the generic address {:#x} is one of {} memory",
                    generic_address, isa::name(space))});
}

Mask copying_threads(const Cta& cta, const Op& op) {
  if (cta.watch || cta.active().threads < warp_size || op.step->effects().writes != isa::Space::global ||
      op.operation().has("reduce"))
    return cta.active();
  Mask threads;
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    const std::uint32_t lanes = cta.active().lanes[warp];
    const auto is_agreed = [&](Slot slot) { return cta.registers.is_alike(slot, warp, lanes); };
    threads.add(warp, lanes == all_lanes && std::ranges::all_of(op.step->sources, is_agreed) ? 1 : lanes);
  });
  return threads;
}

void Transfer::join_bulk_group() {
  if (!cta.watch) return;
  until = open_group(cta, thread, &AsyncState::Groups::bulk_writes);
  reading_until = open_group(cta, thread, &AsyncState::Groups::bulk_reads);
}

void Transfer::move(const Bytes& to, const Bytes& from, const std::byte* data) const {
  if (tells)
    cta.watch->copy(op, thread, to.request, from.request, data, until, reading_until ? reading_until : until);
  combine(reduction, to, data);
  cta.pace.progressed = true;
}

void Transfer::put(const Bytes& to, const std::byte* from) const {
  if (tells) cta.watch->access(op, thread, to.request, until, from);
  combine(reduction, to, from);
  cta.pace.progressed = true;
}

}  // namespace ptxemu::engine
