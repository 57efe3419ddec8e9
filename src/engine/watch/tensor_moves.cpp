#include "engine/watch/tensor_moves.hpp"

#include <algorithm>

#include "engine/watch/watch.hpp"

namespace ptxemu::engine {

void TensorMoves::begin() {
  loading_warps_ = 0;
  for (Warp& warp : warps_) {
    warp.loads.awaited = warp.loads.issued;
    warp.stores.awaited = warp.stores.issued;
  }
}

Phase TensorMoves::issue(const lower::Step& step, std::uint32_t warp) {
  warps_.resize(max_warps);
  Warp& own = warps_[warp];
  if (step.results.empty()) return {&own.stores, own.stores.issued++};
  loading_warps_ |= 1U << warp;
  own.load_of_slot.resize(cta_.launch->code.program.banks.size());
  for (const Slot slot : step.results) own.load_of_slot[slot] = own.loads.issued + 1;
  return {&own.loads, own.loads.issued++};
}

void TensorMoves::await_all(bool loads, std::uint32_t warp) {
  if (warps_.empty()) return;
  Queue& queue = loads ? warps_[warp].loads : warps_[warp].stores;
  await(queue, warp, queue.issued);
}

void TensorMoves::await(Queue& queue, std::uint32_t warp, std::uint64_t count) {
  if (count <= queue.awaited) return;
  queue.awaited = count;
  cta_.watch->tell(&CtaObserver::acquire, warp, cta_.schedule.live().lanes[warp], Phase{&queue, count - 1});
  if (const Queue& loads = warps_[warp].loads; loads.awaited == loads.issued) loading_warps_ &= ~(1U << warp);
}

// A move is no use: compilers put them anywhere, and ptxas removes them.
void TensorMoves::follow(const lower::Step& step) {
  const bool moves = step.kind == lower::Step::Kind::move || step.is(isa::Family::move);
  for_each_bit(loading_warps_ & cta_.active().warps, [&](std::uint32_t warp) {
    Warp& own = warps_[warp];
    std::uint64_t load = 0;
    for (const Slot slot : step.sources) load = std::max(load, own.load_of_slot[slot]);
    if (!moves) await(own.loads, warp, load);
    const bool is_whole = cta_.active().lanes[warp] == cta_.schedule.live().lanes[warp];
    for (const Slot slot : step.results)
      own.load_of_slot[slot] = is_whole ? load : std::max(load, own.load_of_slot[slot]);
  });
}

}  // namespace ptxemu::engine
