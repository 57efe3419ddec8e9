#include "checkers/race/mbarrier_lives.hpp"

#include <algorithm>
#include <ranges>

namespace ptxemu::checkers {

void MbarrierLives::note(const engine::MbarrierUse& use, const Order& order, std::uint32_t threads,
                         std::uint32_t cluster_size, Judge& judge) {
  using engine::for_each_bit;
  const bool renews = use.op->step->is(isa::Family::mbarrier) && !use.op->step->effects().reads;
  const Stamp now{.cta = order.number(),
                  .time = order.time(),
                  .op = use.op_index,
                  .thread = static_cast<std::uint16_t>(use.warp * engine::warp_size),
                  .manner = Manner::of(renews)};
  Life& life = lives_[use.host];
  if (life.start.cta / cluster_size != now.cta / cluster_size) life = {};
  const auto require_after = [&](const Stamp& earlier) {
    if (earlier.time == 0 || order.is_known_to_all(earlier)) return;
    for_each_bit(use.lanes, [&](std::uint32_t lane) {
      const Stamp later = now.of(now.thread + lane);
      if (!order.precedes(earlier, later.thread))
        judge.report({.earlier = earlier,
                      .later = later,
                      .area = *use.area,
                      .offset = static_cast<std::uint64_t>(use.host - use.area->host),
                      .is_of_mbarrier = true});
    });
  };
  judge.begin_access(nullptr);
  if (renews) {
    const Stamp renewal = now.of(now.thread + engine::lowest_bit(use.lanes));
    for (const Use& old : life.uses) {
      // One lane may sign off for its warp, as in the destructor of cuda::pipeline.
      const auto signs_off = [&](std::uint32_t lane) {
        return order.precedes(old.of_warp.of(old.of_warp.thread + lane), renewal.thread);
      };
      const auto lanes = std::views::iota(0U, std::min(engine::warp_size, threads - old.of_warp.thread));
      if (std::ranges::none_of(lanes, signs_off))
        require_after(old.of_warp.of(old.of_warp.thread + engine::lowest_bit(old.lanes)));
    }
    life = {renewal};
    return;
  }
  require_after(life.start);

  std::uint32_t lanes = use.lanes;
  for (Use& old : life.uses) {
    if (old.of_warp.cta != now.cta || old.of_warp.thread != now.thread) continue;
    if (old.of_warp.time == now.time && old.of_warp.op == now.op) lanes |= old.lanes;
    old.lanes &= ~lanes;
  }
  std::erase_if(life.uses, [](const Use& old) { return old.lanes == 0; });
  life.uses.push_back({now, lanes});
}

}  // namespace ptxemu::checkers
