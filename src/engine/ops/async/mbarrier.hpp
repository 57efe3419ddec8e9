// An mbarrier in the shared memory of a CTA of the cluster, as one thread reaches it.
#pragma once

#include <cstdint>

#include "engine/state/cta.hpp"
#include "engine/watch/footprint.hpp"
#include "semantics/async/mbarrier.hpp"

namespace ptxemu::engine {

class MbarrierAt {
 public:
  enum class Reach : std::uint8_t { own_cta, cluster };

  // Throws Fault unless the address is one that an mbarrier can have. The op must touch memory.
  // The thread may stand for `others` of its warp's lanes.
  MbarrierAt(Cta& cta, const Op& op, std::uint32_t thread, isa::Space space, std::uint64_t address,
             Reach reach, std::uint32_t others = 0);

  void initialise(std::uint64_t count) const;
  void invalidate() const;

  // These throw Fault unless it has been initialised.
  semantics::Mbarrier value() const;
  // True if it ends the phase.
  bool apply(const semantics::Mbarrier::Change& change) const;
  // The same, and the thread's earlier accesses are ordered before the end of the phase.
  void signal(const semantics::Mbarrier::Change& change) const {
    release(1U << thread_ % warp_size, apply(change));
  }
  // What an asynchronous operation does as it ends.
  void complete(std::uint64_t bytes) const { signal({.bytes = -static_cast<std::int64_t>(bytes)}); }

  // Orders those lanes' earlier accesses before the end of the phase that they have just changed.
  void release(std::uint32_t lanes, bool has_ended) const;

  Phase phase() const { return {host_, count().ended}; }
  bool has_ended_a_phase() const { return count().ended != count().ended_before_init; }
  const std::byte* host() const { return host_; }

 private:
  AsyncState::PhaseCount& count() const { return owner_->async.phases[host_]; }
  void store(std::uint64_t bits) const;

  Cta& cta_;
  const Op& op_;
  std::uint32_t thread_;
  Cta* owner_ = nullptr;
  std::byte* host_ = nullptr;
};

}  // namespace ptxemu::engine
