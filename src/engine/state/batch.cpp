#include "engine/state/batch.hpp"

#include <algorithm>
#include <bit>

namespace ptxemu::engine {
namespace {

constexpr std::uint64_t most_batch_shared = 64 << 10;
constexpr std::uint64_t fewest_batches = 32;  // So that many cores still have work.
constexpr std::uint64_t fewest_row_lanes = 256;

void keep_warps(Cta& cta, std::uint32_t warps) {
  cta.schedule.keep(warps);
  std::erase_if(cta.waits.list, [&](const Wait& wait) { return (warps >> wait.warp & 1) == 0; });
}

}  // namespace

std::uint64_t batched_row(const LaunchConfig& config) {
  const bool is_short = config.grid.x == 1 || config.grid.x * cta_lanes(config.block) < fewest_row_lanes;
  return is_short ? config.grid.count() : config.grid.x;
}

std::uint32_t batch_size(const Launch& launch) {
  const LaunchConfig& config = launch.config;
  if (!launch.code.runs_in_batches || !launch.may_batch || launch.schedule || launch.explicit_cluster ||
      config.blocks || config.block.z != 1) {
    return 1;
  }
  const std::uint64_t shared = launch.code.program.storage.shared.back().offset + config.shared;
  const std::uint64_t ctas =
      std::min({max_threads / cta_lanes(config.block), most_batch_shared / (shared + 1), batched_row(config),
                config.grid.count() / fewest_batches});
  return std::bit_floor(std::max<std::uint64_t>(ctas, 1));
}

void keep_cta_of(Cta& cta, const Mask& threads) {
  keep_warps(cta, cta.geometry->warps_of_cta(cta.geometry->cta_of(threads.first_thread())));
}

const Op* go_on_after(Cta& cta, const Fault& fault, const Op* op) {
  const auto nth =
      static_cast<std::uint32_t>(index_of(fault.finding.block, cta.launch->config.grid) - cta.place.index);
  keep_warps(cta, cta.geometry->warps_before_cta(nth));
  // An access takes its warps in order, so it is done for those that are left.
  return op == nullptr || cta.active().empty() ? cta.schedule.stop() : op + 1;
}

}  // namespace ptxemu::engine
