// The whole state of a running CTA. It is plain data, so a CTA can be put aside while it waits for another,
// and the same object serves one CTA after another.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/lanes/matrix_loops.hpp"
#include "engine/state/async.hpp"
#include "engine/state/launch.hpp"
#include "engine/state/registers.hpp"
#include "engine/state/schedule.hpp"
#include "engine/state/waits.hpp"
#include "queue/task.hpp"

namespace ptxemu::engine {

class CtaWatch;

// Whoever runs CTAs. Long loops call it now and then.
class Supervisor {
 public:
  // May throw, to end the CTA.
  virtual void checkpoint(Cta& cta, const Op* op) = 0;

  // Returns once all clusters before the CTA's have finished. May throw, too.
  virtual void await_turn(const Cta& cta) = 0;

  // Takes a cluster that has not started out of the launch, and gives its index.
  virtual std::optional<std::uint64_t> cancel_cluster() = 0;

  unsigned number = 0;  // Among those of the launch.
  queue::Budget ops_left = queue::unlimited;

 protected:
  ~Supervisor() = default;
};

// The region that an op last touched.
struct CachedRegion {
  Region region;
  isa::Space space = isa::Space::generic;
};

// All that the runs of an affine address depend on.
struct RowsKey {
  std::array<std::uint64_t, 3> step{};
  std::uint64_t width_mask = 0, thread_stride = 0;
  std::uint32_t bytes = 0, alignment = 0, copy_shift = 0, ctas = 0;
  Dim3 block;

  bool operator==(const RowsKey&) const = default;
};

// How an op's affine address last lay in that region. Its steps seldom change; only its base does. The runs
// last from launch to launch.
struct CachedRows {
  std::uint64_t region = 0;  // Its address.
  // All threads are within the region if thread 0's offset is one of `count` from `lowest` on.
  std::uint64_t lowest = 0;
  std::uint64_t count = 0;
  RowsKey key;
  Affine short_steps;      // The same steps with their signs,
  std::uint64_t span = 0;  // and how many bytes they span; 0 if they make no rows.

  std::uint64_t last_cta = 0;  // The last CTA to run the op, and its first offset.
  std::uint64_t last_offset = 0;
  std::uint32_t tries_to_skip = 0;  // Of looking for runs, since it found none.
  Rows rows;
  std::vector<Run> runs;
};

// What a plan was made of, from an address that has no shape. Unrolled code uses one register with many
// offsets, and the plan serves them all.
struct PlanOrigin {
  const std::byte* lanes = nullptr;  // Register::storage
  const std::byte* host = nullptr;   // Of the region.
  std::uint64_t start = 0;           // The region's address, less the op's offset.
  std::uint64_t width_mask = 0;
  std::uint32_t bytes = 0, alignment = 0;
  Mask threads;
};

struct FoundRows {
  PlanOrigin origin;
  Rows rows;
  RunList runs;
};

// Where a CTA stands in the launch.
struct CtaPlace {
  Dim3 position;
  std::uint64_t index = 0;    // In grid order.
  std::uint32_t batched = 1;  // The last batch of a row of the grid may lack some CTAs.
  std::uint64_t cluster_index = 0;
  std::uint32_t rank = 0;
  std::span<const std::unique_ptr<Cta>> cluster;  // By rank. They all run on one host thread.
};

// How it gets on, for whoever runs it.
struct CtaPace {
  // Trips of a loop between two checkpoints, and what looking at memory that others may change counts for.
  static constexpr std::int32_t trips_per_checkpoint = 256;
  static constexpr std::int32_t poll_cost = 64;

  std::uint64_t executed = 0;  // Thread-instructions.
  std::int32_t budget = trips_per_checkpoint;
  bool polled = false;
  // It has changed memory that others can read, or anything else outside its slots and local memory.
  // Without that, coming back to the same values means that it is stuck.
  bool progressed = false;
  const Op* paused_at = nullptr;  // Where the active threads go on.
  std::uint32_t checkpoints = 0;
  std::uint64_t idle_time = 0;  // What the clock has gained besides instructions.
};

struct CtaStorage {
  memory::Pages shared;
  std::size_t shared_bytes = 0;  // From one CTA of a batch to the next.
  memory::Pages local;
  std::size_t local_stride = 0;                   // From one thread's to the next.
  std::vector<std::vector<std::uint64_t>> saved;  // The slots of each thread's outer recursive calls.
};

// What access/ remembers, and its room for the op that is running.
struct AccessCache {
  std::vector<CachedRegion> regions;
  std::vector<CachedRows> rows;  // One for each two of those.
  std::uint32_t lookups = 0;     // Counts the accesses that lay outside their op's cached region.
  std::uint32_t preloaded = 0;   // A bit for each Access::preload that has loaded its values.
  std::array<FoundRows, 4> found;
  std::uint32_t last_found = 0;
  PlanOrigin scatter_origin;
  std::byte* scatter_base = nullptr;  // As it was planned.
  Scatter scatter;
};

// Each warp's A, as the last product made it ready. Products in a row often have the same.
struct KeptFactors {
  const isa::Operation* operation = nullptr;
  std::uint32_t warps = 0;
  std::vector<Plane> planes;
};

struct Printed {
  std::string output;
  std::string error_output;
};

struct Cta {
  // Once for each launch, and then once for each CTA.
  void configure(const Launch& of, const Geometry& shape, Supervisor& by);
  void begin(std::uint64_t cluster_number);
  // Runs until every thread has exited, waits or has yielded. Throws Fault if that leaves them all waiting.
  // False if it has paused, for want of a budget, and then the next call goes on with the same round.
  bool run_round();
  bool finished() const { return schedule.live().empty(); }

  const Mask& active() const { return schedule.active; }

  // Where the thread's CTA lies in the grid.
  Dim3 block_of(std::uint32_t thread) const {
    return geometry->ctas == 1 ? place.position
                               : position_of(place.index + geometry->cta_of(thread), launch->config.grid);
  }

  // Sets the slot for the active threads. What other threads hold survives only if they need it.
  void assign(Slot slot, const Affine& value) {
    if (schedule.is_needed(slot)) {
      registers.blend(slot, value, active());
    } else {
      registers.replace(slot, value);
    }
  }
  // The same for a vector: write the active warps' lanes at `begin_write`, and then call `end_write`.
  // Until then the slot still reads as before, in the warps that have not been written.
  std::byte* begin_write(Slot slot, std::size_t scratch = 0) const {
    return schedule.is_needed(slot) ? registers.scratch(scratch) : registers[slot].storage;
  }
  void end_write(Slot slot, const std::byte* written) {
    if (written == registers[slot].storage) {
      registers.adopt_storage(slot);
    } else {
      registers.blend(slot, {written, warp_bytes(registers[slot].bank)}, active());
    }
  }

  // The active threads looked at something that another thread may change. A loop that does so soon yields.
  void poll() {
    pace.polled = true;
    pace.budget -= CtaPace::poll_cost;
  }
  // The active threads try the op again once the others have had their turn. The step must be `may_wait`.
  const Op* retry(const Op* op) { return schedule.yield(op); }

  RegisterFile registers;
  Schedule schedule;
  CtaPace pace;

  const Launch* launch = nullptr;
  const Geometry* geometry = nullptr;
  Supervisor* supervisor = nullptr;
  CtaWatch* watch = nullptr;                           // Null unless observers look on.
  std::vector<Executable::SpecialInput> own_specials;  // Those that differ between this launch's CTAs.

  CtaPlace place;
  AccessCache cache;
  CtaStorage storage;
  Printed printed;
  Waits waits;
  AsyncState async;
  TensorMemory tensor;
  std::shared_ptr<struct Fault> first_fault;  // Of a batch whose earlier CTAs still run.

  KeptFactors kept_a;
  std::vector<Plane> planes;  // Room for the operands of a matrix product,
  Mask taken;                 // and for a branch.
};

}  // namespace ptxemu::engine
