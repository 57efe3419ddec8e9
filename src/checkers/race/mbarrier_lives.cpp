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
  const Stamp own = now.of(now.thread + engine::lowest_bit(use.lanes));
  Life& life = lives_[use.host];
  if (life.start.cta / cluster_size != now.cta / cluster_size) life = {};
  const auto require_after = [&](const Stamp& earlier) {
    const auto is_unreleased = [&](std::uint32_t thread) {
      return order.is_unreleased(earlier, thread) && !order.knows(earlier, thread, Sense::fenced_inits);
    };
    if (earlier.time == 0 || (order.is_known_to_all(earlier) && !is_unreleased(own.thread))) return;
    for_each_bit(use.lanes, [&](std::uint32_t lane) {
      const Stamp later = now.of(now.thread + lane);
      const bool precedes = order.precedes(earlier, later.thread);
      if (!precedes || is_unreleased(later.thread))
        judge.report({.earlier = earlier,
                      .later = later,
                      .area = *use.area,
                      .offset = static_cast<std::uint64_t>(use.host - use.area->host),
                      .is_of_mbarrier = true,
                      .is_unreleased = precedes});
    });
  };
  judge.begin_access(nullptr);
  const auto first_thread_of = [](const Stamp& stamp) {
    return stamp.thread / engine::warp_size * engine::warp_size;
  };
  if (renews) {
    for (const Stamp& old : life.uses) {
      // One lane may sign off for its warp, as in the destructor of cuda::pipeline.
      const auto signs_off = [&](std::uint32_t thread) { return order.precedes(old.of(thread), own.thread); };
      const std::uint32_t first = first_thread_of(old);
      if (std::ranges::none_of(std::views::iota(first, std::min(first + engine::warp_size, threads)),
                               signs_off))
        require_after(old);
    }
    life = {own};
    return;
  }
  require_after(life.start);

  const auto is_of_this_warp = [&](const Stamp& old) {
    return old.cta == now.cta && first_thread_of(old) == now.thread;
  };
  const auto known = std::find_if(life.uses.rbegin(), life.uses.rend(), is_of_this_warp);
  if (known == life.uses.rend()) return life.uses.push_back(own);
  *known = life.uses.back();
  life.uses.back() = own;
}

}  // namespace ptxemu::checkers
