#include "checkers/taint/follower.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "semantics/warp.hpp"

namespace ptxemu::checkers {
namespace {

using engine::for_each_bit;
using engine::Op;
using engine::warp_size;
using StepKind = lower::Step::Kind;

auto* source_lane_function(const isa::Operation& shuffle) {
  using semantics::warp::Shuffle;
  using semantics::warp::shuffle_source;
  if (shuffle.has("up")) return shuffle_source<Shuffle::up>;
  if (shuffle.has("down")) return shuffle_source<Shuffle::down>;
  return shuffle.has("bfly") ? shuffle_source<Shuffle::bfly> : shuffle_source<Shuffle::idx>;
}

template <class Visit>
void for_each_member(const engine::Team& team, Visit visit) {
  for (const engine::Wait& part : team.parts())
    for_each_bit(part.lanes, [&](std::uint32_t lane) { visit(*part.op, lane); });
}

}  // namespace

TaintFollower::TaintFollower(engine::Cta& watched, TaintRules& rules)
    : CtaObserver(watched), code(watched.launch->code), taints(code.program.banks.size()), rules_(rules) {
  minds_settled_loads = false;
}

void TaintFollower::begin() {
  taints.clear();
  saved_.clear();
  alert = false;
}

void TaintFollower::clear_results(const Op& op, const engine::Mask& threads) {
  if (!alert) return;
  for (const lower::Slot result : op.step->results) {
    if (taints.any(result))
      for_each_bit(threads.warps,
                   [&](std::uint32_t warp) { taints.clear(result, warp, threads.lanes[warp]); });
  }
}

Taint TaintFollower::stored_taint(const Op& store, unsigned element, std::uint32_t thread) const {
  return taints.get(store.step->sources[1 + element], thread).within(store.step->access.element_bytes);
}

void TaintFollower::before(const Op& op) {
  if (!alert) return;
  const lower::Step& step = *op.step;
  if (engine::is_opaque(step) || step.is(isa::Family::tensor_move) || step.is(isa::Family::tensor_allocation))
    return follow_opaque(op);
  if (step.effects().collective) return;
  if (step.kind != StepKind::restore && !lower::is_call(step) &&
      std::ranges::none_of(step.sources, [&](lower::Slot slot) { return taints.any(slot); })) {
    clear_results(op, cta.active());
    return update_alert();
  }
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    const std::uint32_t active = cta.active().lanes[warp];
    std::uint32_t tainted = step.kind == StepKind::restore ? active : 0;
    for (const lower::Slot source : step.sources) tainted |= taints.lanes(source, warp) & active;
    for_each_bit(tainted, [&](std::uint32_t lane) { follow(op, warp * warp_size + lane); });
    if (lower::is_call(step)) return;  // The slots of its results still hold its arguments.
    for (const lower::Slot result : step.results) taints.clear(result, warp, active & ~tainted);
  });
  update_alert();
}

// Its results are left for `ran_opaque` or `moved_tensor`.
void TaintFollower::follow_opaque(const Op& op) {
  const auto& sources = op.step->sources;
  if (std::ranges::none_of(sources, [&](lower::Slot slot) { return taints.any(slot); })) return;
  const std::vector<bool> is_data = engine::data_sources(*op.step);
  // Only some lanes' addresses of a matrix count, and only some lanes' metadata.
  const bool has_idle_lanes = op.step->is(isa::Family::matrix_move) || op.step->is(isa::Family::product);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const bool is_metadata = op.step->is(isa::Family::warpgroup_product) &&
                             code.program.banks[sources[index]] == lower::Bank::narrow;
    if (!taints.any(sources[index]) || (!is_data[index] && (has_idle_lanes || is_metadata))) continue;
    cta.active().for_each([&](std::uint32_t thread) {
      if (const Taint taint = taints.get(sources[index], thread))
        use(op, thread, index, taint, is_data[index] ? Sink::opaque_data : Sink::address);
    });
  }
}

void TaintFollower::follow(const Op& op, std::uint32_t thread) {
  const lower::Step& step = *op.step;
  const auto sink_of = [&](std::size_t source) -> std::optional<Sink> {
    switch (step.kind) {
      case StepKind::branch:
      case StepKind::branch_table:
        return Sink::branch;
      case StepKind::call_indirect:
        return source == 0 ? std::optional(Sink::branch) : std::nullopt;
      case StepKind::load:
      case StepKind::store:
        return source == 0 ? std::optional(Sink::address) : std::nullopt;
      case StepKind::atomic:
        return source == 0 ? Sink::address : Sink::atomic;
      case StepKind::service:
      case StepKind::reserve:
        return Sink::runtime;
      default:
        if (step.is(isa::Family::barrier)) return Sink::barrier;
        return step.effects().touches_memory() ? std::optional(Sink::runtime) : std::nullopt;
    }
  };
  boost::container::small_vector<Taint, 8> sources, results(step.results.size());
  for (const lower::Slot source : step.sources) {
    Taint taint = taints.get(source, thread);
    if (step.kind == StepKind::atomic && !sources.empty()) taint = taint.within(step.access.element_bytes);
    if (taint && !still_matters(taint)) taint = {};
    if (const auto sink = sink_of(sources.size()); sink && taint)
      use(op, thread, sources.size(), taint, *sink);
    sources.push_back(taint);
  }
  if (lower::is_call(step)) return;
  if (step.kind == StepKind::move) {
    results[0] = sources[0];
  } else if (step.kind == StepKind::instruction) {
    boost::container::small_vector<std::uint64_t, 8> values;
    for (const lower::Slot source : step.sources) values.push_back(cta.registers.get(source, thread));
    rules_.of(op).apply({values.data(), values.size()}, {sources.data(), sources.size()},
                        {results.data(), results.size()},
                        [this](std::uint32_t one, std::uint32_t other) { return join(one, other); });
  } else if (step.kind == StepKind::save) {
    for (std::size_t index = 0; index < sources.size(); ++index) {
      if (sources[index]) saved_[{thread, cta.storage.saved[thread].size() + index}] = sources[index];
    }
  } else if (step.kind == StepKind::restore) {
    for (std::size_t index = 0; index < results.size(); ++index) {
      const auto saved = saved_.extract({thread, cta.storage.saved[thread].size() - results.size() + index});
      if (saved) results[index] = saved.mapped();
    }
  }
  for (std::size_t index = 0; index < results.size(); ++index)
    taints.set(step.results[index], thread, results[index]);
}

engine::PerLane<Taint> TaintFollower::shuffled(const engine::Team& team,
                                               const engine::PerLane<Taint>& offered) const {
  auto* const source_of = source_lane_function(team.op.operation());
  engine::PerLane<Taint> taken{};
  for_each_member(team, [&](const Op& op, std::uint32_t lane) {
    const std::uint32_t thread = team.warp * warp_size + lane;
    const std::uint32_t from =
        source_of(lane, cta.registers.get(op.sources[1], thread), cta.registers.get(op.sources[2], thread))
            .lane;
    if (const Taint selector = taints.get(op.sources[1], thread)) {
      taken[lane] = {UINT32_MAX, selector.origin, Taint::Use::computed};
    } else {
      taken[lane] = (team.lanes >> from & 1) != 0 ? offered[from] : from_absent_lane(op);
    }
  });
  return taken;
}

void TaintFollower::meet(const engine::Team& team) {
  using enum isa::Family;
  const lower::Step& step = *team.op.step;
  if ((!alert && team.lanes == engine::all_lanes) || engine::is_opaque(step)) return;
  engine::PerLane<Taint> taken{};
  if (step.is(shuffle) || step.is(vote) || step.is(match) || step.is(reduction))
    for_each_member(team, [&](const Op& op, std::uint32_t lane) {
      taken[lane] = taints.get(op.sources[0], team.warp * warp_size + lane);
    });
  if (step.is(shuffle)) {
    taken = shuffled(team, taken);
  } else {
    // A ballot has a bit for each lane.
    const bool is_ballot = step.is(vote) && code.program.banks[team.op.result] != lower::Bank::predicate;
    Taint pooled{.use = Taint::Use::computed};
    for_each_bit(team.lanes, [&](std::uint32_t lane) {
      if (!taken[lane]) return;
      pooled.origin = pooled ? join(pooled.origin, taken[lane].origin) : taken[lane].origin;
      pooled.bits |= is_ballot ? 1U << lane : UINT32_MAX;
    });
    taken.fill(pooled);
  }
  for_each_member(team, [&](const Op& op, std::uint32_t lane) {
    for (const lower::Slot result : op.step->results)
      taints.set(result, team.warp * warp_size + lane, result == op.result ? taken[lane] : Taint{});
  });
  update_alert();
}

}  // namespace ptxemu::checkers
