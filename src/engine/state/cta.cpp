#include "engine/state/cta.hpp"

#include <cstring>
#include <utility>

#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/run/hangs.hpp"
#include "engine/state/batch.hpp"
#include "engine/watch/watch.hpp"
#include "memory/windows.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::engine {
namespace {

std::uint64_t parameter_value(const lower::Input& input, std::span<const std::byte> parameters) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &parameters[input.bits], isa::bytes(input.type));
  return semantics::extend(bits, isa::bits(input.type), semantics::is_signed(input.type));
}

void set_launch_inputs(Cta& cta) {
  const Launch& launch = *cta.launch;
  for (const lower::Input& input : launch.code.program.inputs) {
    if (input.kind == lower::Input::Kind::constant) cta.registers.replace(input.slot, {input.bits});
    if (input.kind == lower::Input::Kind::rank) cta.registers.replace(input.slot, {cta.place.rank});
    if (input.kind == lower::Input::Kind::parameter) {
      cta.registers.replace(input.slot, {parameter_value(input, launch.parameters)});
    }
  }
  const Dim3 grid = launch.config.grid;
  const std::array<std::uint32_t, 4> extents{grid.x, grid.y, grid.z, 1};
  cta.own_specials.clear();
  for (const auto& [slot, special] : launch.code.specials) {
    if (special.varies == Special::Varies::by_cta ||
        (special.varies == Special::Varies::by_ctaid && extents[special.component] > 1)) {
      cta.own_specials.push_back({slot, special});
    } else if (special.varies == Special::Varies::by_launch) {
      cta.registers.replace(slot, {special.value(cta, special.component)});
    } else if (special.varies == Special::Varies::by_thread) {
      cta.geometry->all.for_each([&, to = slot, value = special.value](std::uint32_t thread) {
        cta.registers.set(to, thread, value(cta, thread));
      });
    } else if (special.varies == Special::Varies::by_tid && special.component < 3) {
      Affine tid;
      tid.step[special.component] = special.value(cta, special.component) > 1 ? 1 : 0;
      cta.registers.replace(slot, tid);
    }
  }
}

// Of the special registers, only %ctaid differs between the CTAs of a batch.
void place_batch(Cta& cta) {
  const LaunchConfig& config = cta.launch->config;
  const std::uint64_t row = batched_row(config),
                      before = row == config.grid.x ? cta.place.position.x : cta.place.index;
  const std::uint32_t count = cta.place.batched = std::min<std::uint64_t>(cta.geometry->ctas, row - before);
  const auto axes = [](Dim3 position) { return std::array{position.x, position.y, position.z, 0U}; };
  const auto first = axes(cta.place.position),
             last = row == config.grid.x ? axes({first[0] + count - 1, first[1], first[2]})
                                         : axes(position_of(cta.place.index + count - 1, config.grid));
  // Whether one axis goes up with each CTA, while the others stand still.
  std::uint64_t way = 0, moving_axes = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    way += last[axis] - first[axis];
    moving_axes += last[axis] != first[axis] ? 1 : 0;
  }
  const bool is_straight = moving_axes <= 1 && way == count - 1;
  for (const auto& [slot, special] : cta.own_specials) {
    const std::uint32_t axis = special.component;
    if (is_straight) {
      cta.registers.replace(slot, {first[axis], {0, 0, last[axis] != first[axis] ? 1U : 0U}});
      continue;
    }
    std::byte* const lanes = cta.registers.modify(slot);
    for_each_bit(cta.geometry->all.warps, [&, bank = cta.registers[slot].bank](std::uint32_t warp) {
      const std::uint32_t value = axes(cta.block_of(warp * warp_size))[axis];
      for (std::uint32_t lane = 0; lane < warp_size; ++lane)
        RegisterFile::write_lane(lanes, bank, warp * warp_size + lane, value);
    });
  }
}

// Runs from `op` on, until no thread is ready or the budget is spent. If that throws, `op` is the one that
// did, or null.
template <bool IsWatchedOrLimited>
void run_groups(Cta& cta, const Op*& op) {
  Schedule& schedule = cta.schedule;
  for (; op != nullptr; op = schedule.resume()) {
    for (const Op* next = op; next < schedule.limit(); op = next) {
      if (IsWatchedOrLimited && cta.supervisor->ops_left-- == 0) {
        cta.pace.paused_at = next;
        return;
      }
      cta.pace.executed += std::uint64_t{next->weight} * schedule.active.threads;
      next = IsWatchedOrLimited && cta.watch != nullptr ? cta.watch->run(next) : next->run(cta, next);
    }
    if (op != schedule.stop()) schedule.park(op, schedule.active);
    op = nullptr;
    if (!cta.waits.empty()) cta.waits.settle(cta);
  }
  if (!cta.finished() && !schedule.wake_yielded()) fail_blocked(cta);
}

}  // namespace

void Cta::configure(const Launch& of, const Geometry& shape, Supervisor& by) {
  launch = &of;
  geometry = &shape;
  supervisor = &by;

  const lower::Storage& layout = of.code.program.storage;
  registers.configure(of.code.program, shape, of.code.mode.instructions);
  cache.regions.assign(of.code.cache_entries, {});
  cache.rows.resize(of.code.cache_entries / 2);
  for (CachedRows& cached : cache.rows) {
    cached.region = UINT64_MAX;
    cached.tries_to_skip = 0;
  }
  kept_a.warps = 0;
  set_launch_inputs(*this);
  schedule.configure(of.code.ops, {.lockstep = of.module().target < 70,
                                   .warp_at_a_time = of.code.mode.plain || of.schedule.has_value(),
                                   .seed = of.schedule});

  storage.shared_bytes = memory::align_up(layout.shared.back().offset + of.config.shared, 64);
  const std::size_t all_shared = storage.shared_bytes * shape.ctas + 1;
  if (storage.shared.size() < all_shared) storage.shared = memory::Pages(all_shared);
  // An odd number of cache lines spreads the threads over the cache's sets.
  storage.local_stride =
      memory::align_up(layout.local.back().offset + layout.stack_bytes(of.stack_bytes), 16);
  if (storage.local_stride % 128 == 0 && storage.local_stride != 0) storage.local_stride += 16;
  const std::size_t local_bytes = storage.local_stride * shape.warp_count * warp_size;
  if (storage.local.size() < local_bytes) storage.local = memory::Pages(local_bytes);
  storage.saved.resize(layout.has_stack ? shape.warp_count * warp_size : 0);
}

void Cta::begin(std::uint64_t cluster_number) {
  const Executable& code = launch->code;
  place.cluster_index = cluster_number;
  place.position = cta_position(*launch, cluster_number, place.rank);
  place.index = launch->explicit_cluster ? index_of(place.position, launch->config.grid) : cluster_number;
  if (geometry->ctas == 1) {
    place.batched = 1;
    for (const auto& [slot, special] : own_specials)
      registers.replace(slot, {special.value(*this, special.component)});
  } else {
    place_batch(*this);
  }
  schedule.begin(code.entry(), geometry->all, place.index);
  if (place.batched < geometry->ctas) schedule.keep(geometry->warps_before_cta(place.batched));
  waits.clear();
  first_fault.reset();
  if (code.is_asynchronous || !async.tensor.allocations.empty()) async = {};
  pace = {};
  // What an earlier CTA left there would make results depend on the number of host threads.
  if (storage.shared_bytes != 0) std::memset(storage.shared.data(), 0, storage.shared_bytes * geometry->ctas);
  for (auto& stack : storage.saved) stack.clear();
  printed.output.clear();
  printed.error_output.clear();
  if (watch != nullptr) watch->begin();
}

bool Cta::run_round() {
  const Op* op = pace.paused_at != nullptr ? std::exchange(pace.paused_at, nullptr) : schedule.resume();
  while (true) {
    try {
      (watch == nullptr && supervisor->ops_left == queue::unlimited ? run_groups<false>
                                                                    : run_groups<true>)(*this, op);
      break;
    } catch (Fault& thrown) {
      if (geometry->ctas == 1) throw;
      op = go_on_after(*this, thrown, op);
      first_fault = std::make_shared<Fault>(std::move(thrown));
    }
  }
  if (!finished()) return pace.paused_at == nullptr;
  if (first_fault) throw Fault(*std::exchange(first_fault, nullptr));
  if (!async.tensor.allocations.empty()) fail_tensor_leak(*this);
  notify(*this, &CtaObserver::end);
  return true;
}

}  // namespace ptxemu::engine
