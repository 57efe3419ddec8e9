// barrier.cluster, mapa and getctarank.
#include <fmt/core.h>

#include <algorithm>

#include "engine/access/locate.hpp"
#include "engine/ops/async/async.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/state/fault.hpp"
#include "engine/state/lane_values.hpp"
#include "engine/watch/watch.hpp"
#include "memory/windows.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

Mask without(const Mask& threads, const Mask& others) {
  Mask rest;
  for_each_bit(threads.warps,
               [&](std::uint32_t warp) { rest.add(warp, threads.lanes[warp] & ~others.lanes[warp]); });
  return rest;
}

Mask absent_threads(const Cta& cta) { return without(cta.schedule.live(), cta.async.arrived); }

// An exit can end the phase too, so whoever comes to the barrier looks first.
void end_phase_if_full(Cta& cta) {
  const auto is_there = [](const auto& member) { return absent_threads(*member).empty(); };
  if (!std::ranges::all_of(cta.place.cluster, is_there)) return;
  for (const auto& member : cta.place.cluster) {
    member->async.may_pass = std::exchange(member->async.arrived, {});
    ++member->async.cluster_phase;
  }
  cta.pace.progressed = true;
}

const Op* arrive_at_cluster(Cta& cta, const Op* op) {
  AsyncState& state = cta.async;
  end_phase_if_full(cta);
  if (const Mask again = without(cta.active(), absent_threads(cta)); !again.empty()) {
    fail(cta, *op, again.first_thread(), Finding::Kind::barrier, "second arrival at the cluster's barrier",
         {"a thread must wait for the barrier before it arrives again"});
  }
  state.arrived.add(cta.active());
  state.may_pass = without(state.may_pass, cta.active());
  cta.pace.progressed = true;
  if (cta.watch) {
    for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
      // The barrier waits for the exits of the others.
      const std::uint32_t active = cta.active().lanes[warp];
      const std::uint32_t lanes =
          active == cta.schedule.live().lanes[warp] ? cta.geometry->all.lanes[warp] : active;
      const Phase of_all{cta.place.cluster.data(), state.cluster_phase};
      if (op->step->effects().releases) return cta.watch->tell(&CtaObserver::release, warp, lanes, of_all);
      cta.watch->tell(&CtaObserver::release_relaxed, warp, lanes, of_all, isa::Scope::cluster);
      // Shipped code uses a relaxed one in place of the block's own barrier too.
      cta.watch->tell(&CtaObserver::release, warp, lanes, Phase{&state.cluster_phase, state.cluster_phase});
    });
  }
  return op + 1;
}

const Op* wait_for_cluster(Cta& cta, const Op* op) {
  AsyncState& state = cta.async;
  end_phase_if_full(cta);
  const Mask held = without(cta.active(), state.may_pass), passing = without(cta.active(), held);
  state.may_pass.remove(passing);
  cta.pace.progressed |= !passing.empty();
  if (cta.watch) {
    for_each_bit(passing.warps, [&](std::uint32_t warp) {
      for (const void* object :
           std::initializer_list<const void*>{cta.place.cluster.data(), &state.cluster_phase})
        cta.watch->tell(&CtaObserver::acquire, warp, passing.lanes[warp],
                        Phase{object, state.cluster_phase - 1});
    });
  }
  return hold_back(cta, op, held);
}

// 0 unless the op's addresses are generic.
std::uint64_t shared_window(const Cta& cta, const Op& op) {
  const bool is_generic = op.operation().space() == isa::Space::generic;
  return is_generic ? memory::window(isa::Space::shared, cta.launch->module().address_bits) : 0;
}

// What is no shared address, or names no CTA, gives an address that no access passes by.
const Op* map_address(Cta& cta, const Op* op) {
  const std::uint64_t window = shared_window(cta, *op);
  const LaneValues addresses(cta, op->sources[0]), ranks(cta, op->sources[1]);
  cta.active().for_each([&](std::uint32_t thread) {
    const std::uint64_t address = addresses[thread] - window;
    const bool is_shared = window == 0 || address < memory::window_size(isa::Space::shared);
    cta.registers.set(op->result, thread,
                      window + address_in_rank(address, is_shared ? ranks[thread] : UINT32_MAX));
  });
  return op + 1;
}

const Op* rank_of_address(Cta& cta, const Op* op) {
  const std::uint64_t window = shared_window(cta, *op);
  const LaneValues addresses(cta, op->sources[0]);
  cta.active().for_each([&](std::uint32_t thread) {
    const std::uint32_t tag =
        static_cast<std::uint32_t>(addresses[thread] - window) >> memory::shared_offset_bits;
    cta.registers.set(op->result, thread, tag == 0 ? cta.place.rank : tag - memory::first_rank_tag);
  });
  return op + 1;
}

}  // namespace

std::uint64_t address_in_rank(std::uint64_t shared_address, std::uint64_t rank) {
  constexpr std::uint64_t offsets = std::uint64_t{1} << memory::shared_offset_bits;
  constexpr std::uint64_t ranks = memory::window_size(isa::Space::shared) / offsets - memory::first_rank_tag;
  const std::uint64_t tag = rank < ranks ? memory::first_rank_tag + rank : memory::first_rank_tag - 1;
  return tag * offsets + shared_address % offsets;
}

std::string describe_cluster_wait(const Cta& cta, const Group& group) {
  const lower::Step& step = *group.at->step;
  if (step.is(isa::Family::tensor_allocation)) return describe_allocation_wait(cta, group);
  if (!step.effects().acquires) return {};
  if (step.is(isa::Family::product_group)) return "waiting for the rest of the warpgroup";
  if (!step.is(isa::Family::cluster_barrier)) return {};
  std::string text = "waiting at the cluster's barrier, which lacks";
  for (const auto& member : cta.place.cluster) {
    if (const Mask absent = absent_threads(*member); !absent.empty()) {
      text += fmt::format("{} {} of block {}", text.ends_with(')') ? "," : "",
                          counted(absent.threads, "thread"), to_text(member->place.position));
    }
  }
  return text;
}

Handler* bind_address_map(Op& /*op*/, Binding& /*binding*/) { return map_address; }
Handler* bind_cta_rank(Op& /*op*/, Binding& /*binding*/) { return rank_of_address; }

Handler* bind_cluster_barrier(Op& op, Binding& binding) {
  binding.polls();
  return op.operation().effects.acquires ? wait_for_cluster : arrive_at_cluster;
}

}  // namespace ptxemu::engine
