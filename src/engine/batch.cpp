#include "engine/batch.hpp"

#include <algorithm>
#include <bit>

#include "engine/team.hpp"

namespace ptxemu::engine {
namespace {

// A loop is likely to have many vectors alive, which should stay in the first-level cache.
constexpr std::uint64_t threads_with_loops = 512;
constexpr std::uint64_t most_batch_shared = 64 << 10;
constexpr std::uint64_t fewest_batches = 32;  // So that many cores still have work.

bool is_constant(const lower::Program& program, Slot slot, std::uint64_t bits) {
  return std::ranges::any_of(program.inputs, [&](const lower::Input& input) {
    return input.slot == slot && input.kind == lower::Input::Kind::constant && input.bits == bits;
  });
}

bool knows_of_members(const lower::Program& program, const Op& op) {
  using Kind = lower::Step::Kind;
  const lower::Step& step = *op.step;
  if (step.kind != Kind::instruction) {
    return step.kind != Kind::clock && step.kind != Kind::service && step.kind != Kind::branch_table &&
           step.kind != Kind::call_indirect && step.kind != Kind::reserve;
  }
  const isa::Operation& operation = op.operation();
  if (op.run == meet) return !operation.has("sync") || is_constant(program, step.sources.back(), all_lanes);
  if (step.may_wait)
    return operation.has("sync") && step.sources.size() == 1 && is_constant(program, step.sources[0], 0);
  // Only arithmetic has an inner handler.
  return op.inner != nullptr || operation.opcode == "trap" || operation.opcode == "membar" ||
         operation.opcode == "fence";
}

void keep_warps(Cta& cta, std::uint32_t warps) {
  cta.schedule.keep(warps);
  std::erase_if(cta.waits.list, [&](const Wait& wait) { return (warps >> wait.warp & 1) == 0; });
}

}  // namespace

bool can_run_in_batches(const Executable& code) {
  const auto differs_by_member = [](const Executable::SpecialInput& input) {
    return input.special.varies == Special::Varies::by_cta;
  };
  return !code.mode.plain && !code.may_poll && !code.is_asynchronous && code.unimplemented.empty() &&
         std::ranges::none_of(code.specials, differs_by_member) &&
         std::ranges::all_of(code.ops, [&](const Op& op) { return knows_of_members(code.program, op); });
}

std::uint32_t batch_size(const Launch& launch) {
  const LaunchConfig& config = launch.config;
  const std::uint64_t threads = config.block.count();
  if (!launch.code.runs_in_batches || launch.observer != nullptr || launch.schedule ||
      launch.explicit_cluster || config.blocks || config.block.z != 1 || threads < warp_size ||
      !std::has_single_bit(threads)) {
    return 1;
  }
  const std::uint64_t shared = launch.code.program.storage.shared.back().offset + config.shared;
  const std::uint64_t members = std::min(
      {(launch.code.has_loops ? threads_with_loops : max_threads) / threads, std::uint64_t{barrier_count},
       most_batch_shared / (shared + 1), std::uint64_t{config.grid.x}, config.grid.count() / fewest_batches});
  return std::bit_floor(std::max<std::uint64_t>(members, 1));
}

void keep_member_of(Cta& cta, const Mask& threads) {
  keep_warps(cta, cta.geometry->warps_of_member(cta.geometry->member_of(threads.first_thread())));
}

const Op* go_on_after(Cta& cta, const Fault& fault, const Op* op) {
  const std::uint32_t member = fault.finding.block.x - cta.position.x;
  keep_warps(cta, (1U << lowest_bit(cta.geometry->warps_of_member(member))) - 1);
  // An access takes its warps in order, so it is done for those that are left.
  return op == nullptr || cta.active().empty() ? cta.schedule.stop() : op + 1;
}

}  // namespace ptxemu::engine
