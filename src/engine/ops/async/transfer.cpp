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

bool stores_as_one(const Cta& cta, const Op& op, std::uint32_t warp) {
  const auto is_agreed = [&](Slot slot) { return cta.registers.is_alike(slot, warp, all_lanes); };
  return op.step->effects().writes == isa::Space::global && !op.operation().has("reduce") &&
         std::ranges::all_of(op.step->sources, is_agreed) &&
         (!cta.watch || cta.watch->all_agree(&CtaObserver::can_spare_lanes, warp));
}

void Transfer::join_bulk_group() {
  if (!cta.watch) return;
  const auto join = [&](std::uint64_t AsyncState::Groups::* list) {
    if (!is_joint) return open_group(cta, thread, list);
    PerLane<Phase> own;
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) own[lane] = open_group(cta, thread + lane, list);
    const Phase joint{static_cast<const std::byte*>(own[0].object) + 1};  // An address that names no other.
    cta.watch->tell(&CtaObserver::join_phases, joint, own);
    return joint;
  };
  until = join(&AsyncState::Groups::bulk_writes);
  reading_until = join(&AsyncState::Groups::bulk_reads);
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
