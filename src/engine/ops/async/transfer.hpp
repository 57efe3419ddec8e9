// Moves checked ranges of bytes for one thread's asynchronous operation, and tells the observer.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/access/locate.hpp"
#include "engine/ops/async/async.hpp"
#include "semantics/atomic.hpp"

namespace ptxemu::engine {

// A request that has passed locate().
struct Bytes {
  Bytes part(std::uint64_t offset, std::uint64_t bytes) const {
    return {{request.space, request.address + offset, bytes, 1, request.intent}, host + offset};
  }

  Request request;
  std::byte* host = nullptr;
};

inline Bytes locate_bytes(Cta& cta, const Op& op, std::uint32_t thread, Request request) {
  request.address &= address_mask(request.space);
  return {request, locate(cta, op, thread, request)};
}

void require_shared(const Cta& cta, const Op& op, std::uint32_t thread, std::uint64_t generic_address);

// The same, and a generic address must be one of shared memory.
inline Bytes locate_shared(Cta& cta, const Op& op, std::uint32_t thread, const Request& request) {
  if (request.space == isa::Space::generic) require_shared(cta, op, thread, request.address);
  return locate_bytes(cta, op, thread, request);
}

// How elements are combined with what the target holds. Without a function, they replace it.
struct Reduction {
  semantics::AtomicFunction function = nullptr;
  unsigned element_bytes = 0;

  Intent intent() const { return function != nullptr ? Intent::update : Intent::write; }
};

struct Transfer {
  // It has read and written once the thread's open bulk group has.
  void join_bulk_group();

  void move(const Bytes& to, const Bytes& from) const { move(to, from, from.host); }
  // `data` is what the source's bytes become on their way.
  void move(const Bytes& to, const Bytes& from, const std::byte* data) const;
  // From bytes that are in no memory of the device.
  void put(const Bytes& to, const std::byte* from) const;

  Cta& cta;
  const Op& op;
  std::uint32_t thread = 0;
  Reduction reduction;
  // When it is over, if there is an observer. Reading may be over sooner.
  std::optional<Phase> until;
  std::optional<Phase> reading_until;
  bool is_joint = false;  // It stands for those of the warp's other lanes too.
  bool tells = cta.watch != nullptr;
};

// Whether lane 0's copy does for its warp, since all lanes store the same bytes to the same place in global
// memory, as in CUTLASS's epilogues.
bool stores_as_one(const Cta& cta, const Op& op, std::uint32_t warp);

// Calls `copy` with a Transfer for each copy that has to be made.
template <class Copy>
void for_each_transfer(Cta& cta, const Op& op, Copy copy) {
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    const bool is_joint = cta.active().lanes[warp] == all_lanes && stores_as_one(cta, op, warp);
    for_each_bit(is_joint ? 1 : cta.active().lanes[warp], [&](std::uint32_t lane) {
      copy(Transfer{.cta = cta, .op = op, .thread = warp * warp_size + lane, .is_joint = is_joint});
    });
  });
}

// Calls `deliver` with the addresses of the target and of the mbarrier: those given, or with a mask, their
// likes in each CTA that it names.
template <class Deliver>
void multicast(std::optional<std::uint64_t> mask, std::uint64_t target, std::uint64_t barrier,
               Deliver deliver) {
  if (!mask) return deliver(target, barrier);
  for_each_bit(*mask & UINT16_MAX, [&](std::uint32_t rank) {
    deliver(address_in_rank(target, rank), address_in_rank(barrier, rank));
  });
}

}  // namespace ptxemu::engine
