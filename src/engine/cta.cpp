#include "engine/cta.hpp"

#include <cstring>

#include "engine/hangs.hpp"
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
    if (input.kind == lower::Input::Kind::parameter) {
      cta.registers.replace(input.slot, {parameter_value(input, launch.parameters)});
    }
  }
  for (const auto& [slot, special] : launch.code.specials) {
    if (special.varies == Special::Varies::by_launch) {
      cta.registers.replace(slot, {special.value(cta, special.component)});
    } else if (special.varies == Special::Varies::by_thread) {
      for (std::uint32_t thread = 0; thread < cta.geometry->all.threads; ++thread) {
        cta.registers.set(slot, thread, special.value(cta, thread));
      }
    } else if (special.varies == Special::Varies::by_tid && special.component < 3) {
      Affine tid;
      tid.step[special.component] = cta.geometry->last[special.component] != 0 ? 1 : 0;
      cta.registers.replace(slot, tid);
    }
  }
}

}  // namespace

void Cta::configure(const Launch& of, const Geometry& shape, Supervisor& by) {
  launch = &of;
  geometry = &shape;
  supervisor = &by;
  observer = of.observer != nullptr ? of.observer->observe_ctas() : nullptr;
  const lower::Storage& storage = of.code.program.storage;
  registers.configure(of.code.program, shape, of.code.mode.instructions);
  regions.assign(of.code.cache_entries, {});
  rows.assign(of.code.cache_entries / 2, {});
  set_launch_inputs(*this);

  shared_bytes = storage.shared.back().offset + of.config.shared;
  if (shared.data() == nullptr || shared.size() < shared_bytes) shared = memory::Pages(shared_bytes + 1);
  // An odd number of cache lines spreads the threads over the cache's sets.
  local_stride = memory::align_up(storage.local.back().offset + storage.stack_bytes(of.stack_bytes), 16);
  if (local_stride % 128 == 0 && local_stride != 0) local_stride += 16;
  const std::size_t local_bytes = local_stride * shape.warp_count * warp_size;
  if (local.size() < local_bytes) local = memory::Pages(local_bytes);
  saved.resize(storage.has_stack ? shape.all.threads : 0);
}

void Cta::begin(std::uint64_t cluster_number, Dim3 at) {
  const Executable& code = launch->code;
  cluster_index = cluster_number;
  position = at;
  index = index_of(at, launch->config.grid);
  for (const auto& [slot, special] : code.specials) {
    if (special.varies == Special::Varies::by_cta)
      registers.replace(slot, {special.value(*this, special.component)});
  }
  const Schedule::Policy policy{.lockstep = launch->module().target < 70,
                                .warp_at_a_time = code.mode.plain || launch->schedule.has_value(),
                                .seed = launch->schedule};
  schedule.begin(code.ops, code.entry(), geometry->all, policy, index);
  waits.clear();
  if (code.is_asynchronous) async = {};
  executed = idle_time = 0;
  budget = trips_per_checkpoint;
  checkpoints = 0;
  polled = false;
  // What an earlier CTA left there would make results depend on the number of host threads.
  if (shared_bytes != 0) std::memset(shared.data(), 0, shared_bytes);
  for (auto& stack : saved) stack.clear();
  output.clear();
  error_output.clear();
  if (observer) observer->begin(*this);
}

void Cta::run_round() {
  while (const Op* op = schedule.resume()) {
    do {
      executed += std::uint64_t{op->weight} * schedule.active.threads;
      op = op->run(*this, op);
    } while (op < schedule.limit());
    if (op != schedule.stop()) schedule.park(op, schedule.active);
    if (!waits.empty()) waits.settle(*this);
  }
  if (finished()) {
    if (observer) observer->end(*this);
  } else if (!schedule.wake_yielded()) {
    fail_blocked(*this);
  }
}

}  // namespace ptxemu::engine
