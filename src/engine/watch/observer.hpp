// What a checker is: an observer of a launch, and one of each CTA. Adding one changes no instruction.
//
// Handlers tell the observers through Cta::watch, from the plans by which they move the bytes. A launch that
// nobody watches pays one test for that.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/watch/footprint.hpp"
#include "ptxemu/launch.hpp"

namespace ptxemu::engine {

class Team;

// Some lanes of a warp, about to initialise an mbarrier, to invalidate it or to use it.
struct MbarrierUse {
  const Op* op = nullptr;
  std::uint32_t op_index = 0, warp = 0, lanes = 0;
  const Area* area = nullptr;  // It may be another CTA's.
  const std::byte* host = nullptr;
};

// Its part in one CTA after another.
class CtaObserver {
 public:
  explicit CtaObserver(Cta& watched) : cta(watched) {}
  virtual ~CtaObserver() = default;
  CtaObserver(const CtaObserver&) = delete;
  CtaObserver& operator=(const CtaObserver&) = delete;

  virtual void begin() {}
  // Once all of its threads have exited.
  virtual void end() {}

  // In this order for each op, with the op itself before `after`. Unless an observer is `alert`, only
  // barriers, fences, waits for groups, and the calls and returns of functions with a frame have a
  // `before` and an `after`.
  virtual void before(const Op& /*op*/) {}
  // Every access to global, shared or local memory, before it is made. An mbarrier has its own event.
  virtual void touch(const Footprint& /*footprint*/) {}
  // The same for tensor memory, whose area has a word for each column of each strip of lanes.
  virtual void touch_tensor(const Footprint& /*footprint*/) {}
  virtual void use_mbarrier(const MbarrierUse& /*use*/) {}
  // Whether it need not hear that a thread's product reads what the other's, of the same group, just has.
  virtual bool can_spare_reads(std::uint32_t /*thread*/, std::uint32_t /*other*/) { return true; }
  // Whether it need hear only of lane 0's bulk store, where all lanes of the warp are about to make the same.
  virtual bool can_spare_lanes(std::uint32_t /*warp*/) { return true; }
  // It then lasts until `joint`, which is over for whoever has acquired each lane's own phase.
  virtual void join_phases(Phase /*joint*/, const PerLane<Phase>& /*own*/) {}
  virtual void after(const Op& /*op*/, const Op* /*next*/) {}

  // The warp has run a tcgen05.ld or .st, whose address was that of the cell.
  virtual void moved_tensor(const Op& /*op*/, std::uint32_t /*warp*/,
                            const semantics::matrix::TensorMove& /*move*/,
                            semantics::matrix::Cell /*origin*/) {}

  // Those threads have run a matrix, texture or surface instruction. To learn what depends on what, an
  // observer may change its data and `repeat` it, unseen, and then has to put everything back.
  virtual void ran_opaque(const Op& /*op*/, const Mask& /*threads*/,
                          const std::function<void()>& /*repeat*/) {}
  // The thread's load is out of bounds, which the user allows. It gives zeros.
  virtual void load_astray(const Op& /*op*/, std::uint32_t /*thread*/) {}

  // What those lanes have done and seen is ordered before what threads do after they acquire that phase, or
  // a later one of its object. They may be of any CTA of the cluster.
  virtual void release(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, Phase /*into*/) {}
  virtual void acquire(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, Phase /*from*/) {}
  // The same, but writes are passed on only by a fence: one of that scope before, and one after.
  virtual void release_relaxed(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, Phase /*into*/,
                               isa::Scope /*scope*/) {}
  virtual void acquire_relaxed(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, Phase /*from*/) {}
  // Whoever acquires `into` acquires `from` too, as far as that has come by now.
  virtual void forward(Phase /*from*/, Phase /*into*/) {}
  // The CTA's own barriers, unless all threads pass in one step.
  virtual void arrive_at_barrier(std::uint32_t /*name*/, std::uint32_t /*warp*/) {}
  virtual void leave_barrier(std::uint32_t /*name*/, const Mask& /*threads*/, bool /*is_whole_cta*/) {}
  // The live lanes of each of those warps have waited for each other.
  virtual void sync_warps(std::uint32_t /*warps*/) {}
  // Just before the team's operation runs. Whole warps are told only to one that is alert or minds details.
  virtual void meet(const Team& /*team*/) {}

  Cta& cta;
  bool alert = false;
  bool minds_settled_loads = true;  // Those of memory that is all written, and read-only.
  // It needs each thread's asynchronous operations and phases by themselves.
  bool minds_details = false;
};

// Its part in a launch.
class Observer {
 public:
  Observer() = default;
  virtual ~Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  // It is called under a lock. CTAs that have different supervisors run at the same time.
  virtual std::unique_ptr<CtaObserver> watch(Cta& cta) = 0;
  virtual void finish(LaunchResult& /*result*/) {}
};

}  // namespace ptxemu::engine
