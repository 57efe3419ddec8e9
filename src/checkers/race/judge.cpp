#include "checkers/race/judge.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace ptxemu::checkers {
namespace {

using engine::warp_size;
using StepKind = lower::Step::Kind;

// How many unordered accesses of one manner a cell keeps by itself. Where only whole CTAs synchronise, two
// that lie as far apart as possible show every race that the others would. Elsewhere the rest join a crowd.
constexpr unsigned witnesses_among_ctas = 2;
constexpr unsigned witnesses_among_warps = 8;

constexpr Manner plain_write = Manner::of(true);

Shadow& shadow_of(const Area& area) { return static_cast<Shadow&>(*area.history); }
[[gnu::noinline]] void add_shadow(Area& area) { area.history = std::make_unique<Shadow>(area.bytes); }

// Whether all that would conflict with the earlier access conflicts with the later one too.
bool subsumes(Manner later, Manner earlier) { return later == earlier || later == plain_write; }

bool takes_over(const Stamp& later, std::uint32_t thread, const Stamp& earlier) {
  // Whoever has waited for the later of a queue has waited for the earlier.
  return earlier.thread == thread && earlier.cta == later.cta && earlier.width == later.width &&
         earlier.queue == later.queue && (later.queue == 0 || !later.manner.writes()) &&
         subsumes(later.manner, earlier.manner);
}

}  // namespace

[[gnu::flatten]] void Judge::record(Area& area, const engine::Spread& spread, const Stamp& stamp) {
  spread.for_each_run([&](std::uint32_t thread, std::uint32_t count, std::uint64_t offset) {
    record(area, offset, std::uint64_t{count} * spread.bytes, stamp, thread);
  });
}

void Judge::record(Area& area, std::uint64_t offset, std::uint64_t bytes, const Stamp& stamp,
                   std::uint32_t first_thread) {
  if (!area.history) [[unlikely]]
    add_shadow(area);
  shadow_of(area).for_each_cell(offset, bytes, [&](Cell& cell, std::uint64_t at, std::uint64_t size) {
    const std::uint32_t thread = first_thread + stamp.threads_before(at - offset);
    if (cell.next != nullptr || !(is_stale(area, cell.stamp) || takes_over(stamp, thread, cell.stamp)))
      return compare({area, stamp.of(thread), at, size}, cell);
    cell.stamp = stamp;
    cell.stamp.thread = thread;
  });
}

// Whether nothing can race with it any more. Shared memory's shadow serves one cluster after another.
bool Judge::is_stale(const Area& area, const Stamp& stamp) const {
  if (stamp.time == 0) return true;
  if (area.space == isa::Space::global) return false;
  return stamp.cta - (order_.number() - cta_.place.rank) >= launch_.cluster_size ||
         (launch_.cluster_size == 1 && order_.precedes_all(stamp) &&
          (!launch_.has_async_path || !stamp.manner.writes() || stamp.time < order_.fenced_floor()));
}

// `ordered` only if the earlier precedes the later in all of the cell.
Judge::Verdict Judge::judge(const Site& site, const Stamp& earlier, bool reports) {
  const bool demands = reports && demand_ != Demand::nothing;
  if (order_.precedes_all(earlier) && (!demands || earlier.time < fenced_floor_)) return Verdict::ordered;
  const Stamp& later = site.stamp;
  // The threads of a warpgroup read the same tiles, and whoever waits for the later has waited for both.
  if (earlier.queue != 0 && earlier.queue == later.queue && earlier.cta == later.cta &&
      earlier.time <= later.time && !earlier.manner.writes() && !later.manner.writes())
    return Verdict::ordered;
  // One copy or product has left its stamp on many cells, which another then goes through.
  const bool is_one_pair = reports && earlier.width == Stamp::whole_cell &&
                           later.width == Stamp::whole_cell && demand_ != Demand::map_fences &&
                           site.area.space != isa::Space::tensor;
  const Cleared pair{earlier.cta,    later.cta,     earlier.time, earlier.op,
                     earlier.thread, earlier.queue, later.thread, later.is_joint(),
                     earlier.manner, demand_,       &site.area};
  Cleared& cleared = cleared_[earlier.manner.writes() ? 0 : 1 + earlier.queue % (cleared_.size() - 1)];
  if (is_one_pair && cleared == pair) return Verdict::ordered;
  const bool conflicts = reports && conflict(earlier, later, launch_.cluster_size);
  const std::uint64_t stride = std::min(site.bytes, std::uint64_t{1} << std::min(earlier.width, later.width));
  Verdict verdict = Verdict::ordered;
  for (std::uint64_t part = 0; part < site.bytes; part += stride) {
    const Stamp one = earlier.at(part);
    // The lanes of a joint access differ only in that each knows its own past.
    const Stamp other =
        later.is_joint() && one.thread == later.thread ? later.of(later.thread + 1) : later.at(part);
    const bool is_tensor = site.area.space == isa::Space::tensor;
    const bool precedes = order_.precedes(one, other.thread) || (is_tensor && is_piped_before(one, other));
    // The fence that another path demands does for a release too.
    const bool is_unreleased =
        precedes && demand_ == Demand::nothing && !is_tensor && order_.is_unreleased(one, other.thread);
    if (precedes && !is_unreleased) {
      if (!demands || meets_demand(site.area, one, other.thread)) continue;
      report({one, other, site.area, site.offset + part, demand_});
      verdict = Verdict::race;
      continue;
    }
    if (!conflicts) return Verdict::unordered;
    verdict = std::max(verdict, Verdict::unordered);
    if (is_harmless(site, one, other, site.offset + part, stride)) continue;
    report({.earlier = one,
            .later = other,
            .area = site.area,
            .offset = site.offset + part,
            .is_unreleased = is_unreleased});
    verdict = Verdict::race;
  }
  if (is_one_pair && verdict == Verdict::ordered) cleared = pair;
  return verdict;
}

bool Judge::is_piped_before(Stamp earlier, const Stamp& later) const {
  const std::vector<engine::Op>& ops = cta_.launch->code.ops;
  earlier.queue = 0;
  return is_pipelined(*ops[earlier.op].step) && is_pipelined(*ops[later.op].step) &&
         order_.precedes(earlier, later.thread);
}

bool Judge::meets_demand(const Area& area, const Stamp& earlier, std::uint32_t thread) const {
  if (!earlier.manner.writes() && demand_ != Demand::settling) return true;
  if (demand_ == Demand::no_write) return false;
  if (earlier.queue != 0) return true;
  if (demand_ == Demand::map_fences)
    return order_.has_acquired_map(earlier, thread, area.allocation.address + running_->first);
  return order_.knows(earlier, thread,
                      area.space == isa::Space::global ? Sense::fenced_global : Sense::fenced_shared) ||
         (demand_ == Demand::settling && order_.is_settled(earlier, thread));
}

bool Judge::is_harmless(const Site& site, const Stamp& earlier, const Stamp& later, std::uint64_t at,
                        std::uint64_t size) const {
  if (launch_.warps_are_threads && share_warp(earlier, later) &&
      (earlier.thread % warp_size == 0 || later.thread % warp_size == 0))
    return true;
  if (site.area.space == isa::Space::tensor) return false;
  if (!later.manner.writes()) return follows_an_equal_store(earlier, later.thread);
  if (site.area.space == isa::Space::shared && !earlier.manner.writes() && earlier.queue == 0 &&
      order_.knows(earlier, later.thread, Sense::loaded))
    return true;
  if (earlier.manner.writes() && writes_the_same(site.area, earlier, later, at, size)) return true;
  const bool needs_no_fence =
      earlier.manner.scope() == Scope::plain ? !earlier.manner.writes() : later.manner == plain_write;
  // Shared memory serves a warp's accesses in their order, so there the lanes need only have met since.
  // So it is where the lane that stores took part in the load, since its store must wait for that.
  const lower::Step& step = *cta_.launch->code.ops[earlier.op].step;
  const bool is_own_load =
      step.kind == StepKind::load && !launch_.has_parted[earlier.op] && share_warp(earlier, later);
  const bool ends_at_shuffle =
      site.area.space == isa::Space::shared || is_own_load || step.access.is_shuffled;
  return needs_no_fence && order_.is_over_for(earlier, ends_at_shuffle, later.thread);
}

// Where all lanes of a warp store one value, a load that comes after any of them gets that value.
bool Judge::follows_an_equal_store(const Stamp& store, std::uint32_t thread) const {
  if (demand_ != Demand::nothing || launch_.has_parted[store.op] ||
      cta_.launch->code.ops[store.op].step->kind != StepKind::store)
    return false;
  const std::uint32_t first = store.thread / warp_size * warp_size;
  return std::ranges::any_of(std::views::iota(first, first + warp_size), [&](std::uint32_t lane) {
    return order_.precedes(store.of(lane), thread) && !order_.is_unreleased(store.of(lane), thread);
  });
}

// Stores of the same value do not race.
bool Judge::writes_the_same(const Area& area, const Stamp& earlier, const Stamp& later, std::uint64_t at,
                            std::uint64_t size) const {
  if (running_ == nullptr || running_->intent != engine::Intent::write) return false;
  const engine::Op& op = *running_->op;
  const lower::Step& step = *cta_.launch->code.ops[earlier.op].step;
  if (step.kind == StepKind::atomic || (step.kind != StepKind::store && earlier.manner != plain_write))
    return false;
  // Memory does not yet hold what an earlier thread of the same step stores.
  const bool is_in_same_step =
      step.kind == StepKind::store && earlier.cta == later.cta && earlier.op == later.op &&
      earlier.thread < later.thread &&
      (cta_.active().lanes[earlier.thread / warp_size] >> earlier.thread % warp_size & 1) != 0 &&
      cta_.registers.get(op.sources[0], earlier.thread) == cta_.registers.get(op.sources[0], later.thread);
  const std::uint64_t first = running_->offset(later.thread);
  if (running_->data != nullptr) return std::memcmp(area.host + at, running_->data + (at - first), size) == 0;
  const auto stores_what_is_there = [&](std::uint32_t thread) {
    for (std::uint64_t offset = at; offset < at + size; ++offset) {
      const std::byte there =
          is_in_same_step ? stored_byte(cta_, *running_, earlier.thread, offset - first) : area.host[offset];
      if (there != stored_byte(cta_, *running_, thread, offset - first)) return false;
    }
    return true;
  };
  // The lanes of one reduction differ only by rounding, so any of them may stand for the later one.
  const std::uint32_t butterfly = earlier.op == later.op ? step.access.butterfly : 0;
  for (std::uint32_t flipped = butterfly; flipped != 0; flipped = (flipped - 1) & butterfly) {
    if (stores_what_is_there(later.thread ^ flipped)) return true;
  }
  return stores_what_is_there(later.thread);
}

void Judge::report(Race race) {
  const Stamp &earlier = race.earlier, &later = race.later;
  using Count = engine::FindingLog::Count;
  const std::vector<engine::Op>& ops = cta_.launch->code.ops;
  const std::uint32_t warp = later.thread / warp_size,
                      uncounted = ~raced_.lanes[warp] & 1U << later.thread % warp_size;
  const auto describe = [&] {
    if (earlier.is_joint())
      race.earlier.thread += order_.first_lane_under_way(earlier, later.thread) % warp_size;
    race.lacks_only_acquire = order_.lacks_only_acquire(earlier, later.thread);
    return describe_race(cta_, race);
  };
  if (!cta_.launch->log->add(cta_, Finding::Kind::race, ops[later.op], ops[earlier.op], describe,
                             uncounted != 0 ? Count::once_more : Count::not_again))
    return;
  raced_.add(warp, uncounted);
  launch_.doubts.needs_fine_order |= launch_.has_finer_order && race.unmet == Demand::nothing;
  for (const std::uint32_t op : {earlier.op, later.op}) {
    if (ops[op].step->kind == StepKind::load) launch_.doubts.loads.insert(op);
  }
}

// The stamps that the new one makes needless go. If too many of its manner remain, so does the nearest.
[[gnu::noinline]] void Judge::compare(const Site& site, Cell& head) {
  const Stamp& stamp = site.stamp;
  Shadow& shadow = shadow_of(site.area);
  Cell *vacant = nullptr, *nearest = nullptr, *crowd = nullptr;
  unsigned alike = 0, alike_in_warp = 0;
  const auto closeness = [&](const Stamp& other) {
    return share_warp(other, stamp) ? 2 : other.cta == stamp.cta ? 1 : 0;
  };
  for (Cell *cell = &head, *previous = nullptr; cell != nullptr; previous = cell, cell = cell->next) {
    const Stamp& other = cell->stamp;
    bool is_needless = false;
    if (other.is_crowd) {
      consult(site, shadow.crowd_of(other), other.manner);
      is_needless = shadow.crowd_of(other).parties.empty();
      if (is_needless) shadow.remove_crowd(other);
      if (!is_needless && other.manner == stamp.manner) crowd = cell;
    } else {
      // To keep another warp's read costs less than to find out whether this one follows it.
      const bool is_kept = launch_.orders_parts && !stamp.manner.writes() && !other.manner.writes() &&
                           (other.queue != stamp.queue || (stamp.queue == 0 && !share_warp(other, stamp))) &&
                           !order_.precedes_all(other);
      is_needless = is_stale(site.area, other) || (!is_kept && judge(site, other) == Verdict::ordered &&
                                                   subsumes(stamp.manner, other.manner));
    }
    if (is_needless && vacant == nullptr) {
      vacant = cell;
    } else if (is_needless) {
      shadow.remove_next(*previous);
      cell = previous;
    } else if (other.manner == stamp.manner && !other.is_crowd) {
      ++alike;
      alike_in_warp += closeness(other) == 2 ? 1 : 0;
      if (nearest == nullptr || closeness(other) >= closeness(nearest->stamp)) nearest = cell;
    }
  }
  if (alike >= (launch_.orders_parts ? witnesses_among_warps : witnesses_among_ctas) || alike_in_warp >= 2) {
    if (vacant != nullptr) vacant->stamp = {};
    vacant = nearest;
    if (launch_.orders_parts) join_crowd(site, head, crowd, nearest->stamp);
  }
  if (vacant != nullptr) {
    vacant->stamp = stamp;
  } else {
    shadow.append(head, stamp);
  }
}

// It stops at the first race, so that a crowd costs a racy kernel little.
void Judge::consult(const Site& site, Crowd& crowd, Manner manner) {
  const Stamp& later = site.stamp;
  if (crowd.parties.empty()) return;
  // The worst case: a lane of the same warp, or one of another cluster.
  const Stamp near{.cta = later.cta, .thread = later.thread, .manner = manner},
      far{.cta = later.cta + launch_.cluster_size, .manner = manner};
  if (!conflict(near, later, launch_.cluster_size) &&
      (crowd.only_cta == later.cta || !conflict(far, later, launch_.cluster_size)))
    return;
  const bool takes_their_place = subsumes(later.manner, manner);
  if (crowd.passed_by == later.cta && !takes_their_place && demand_ == Demand::nothing) return;
  // All of them have stored what the cell holds, or have raced already.
  const Stamp& last = crowd.parties.back().stamp;
  if (manner == plain_write && later.manner == plain_write && crowd.parties.size() > warp_size &&
      writes_the_same(site.area, last.of(later.thread), later, site.offset,
                      std::min(site.bytes, std::uint64_t{1} << later.width))) {
    return;
  }
  bool is_passed = true;
  for (std::size_t index = crowd.parties.size(); index-- > 0;) {
    Crowd::Party& party = crowd.parties[index];
    if (is_stale(site.area, party.stamp)) party.lanes = 0;
    for (std::uint32_t lanes = party.lanes; lanes != 0; lanes &= lanes - 1) {
      const Stamp earlier = party.of_lane(engine::lowest_bit(lanes));
      const Verdict verdict = judge(site, earlier);
      if (verdict == Verdict::race) return std::swap(party, crowd.parties.back());
      if (verdict == Verdict::ordered && takes_their_place) party.lanes &= ~(lanes & -lanes);
      is_passed = is_passed && !takes_their_place && order_.is_known_to_all(earlier) &&
                  order_.is_known_to_all(earlier.at(site.bytes - 1));
    }
  }
  crowd.settle();
  if (is_passed) crowd.passed_by = later.cta;
}

void Judge::join_crowd(const Site& site, Cell& head, Cell* crowd, Stamp stamp) {
  Shadow& shadow = shadow_of(site.area);
  if (crowd == nullptr) {
    shadow.append(head, shadow.add_crowd(stamp.manner));
    crowd = head.next;
  }
  Crowd& all = shadow.crowd_of(crowd->stamp);
  if (!all.add(stamp)) return;
  all.thin(
      [&](const Stamp& earlier) {
        return is_stale(site.area, earlier) || judge(site, earlier, false) == Verdict::ordered;
      },
      [&](const Stamp& earlier) { return prospect_of(earlier); });
}

Crowd::Prospect Judge::prospect_of(const Stamp& stamp) const {
  using enum Crowd::Prospect;
  if (launch_.order.is_fine) return open;
  const std::uint64_t first = stamp.cta - stamp.cta % launch_.cluster_size;
  const auto peer = launch_.running.lower_bound(first);
  const bool is_gone = peer == launch_.running.end() || peer->first >= first + launch_.cluster_size;
  // An access of narrower scope conflicts with some CTAs and not with others.
  const bool can_stand_for_all =
      is_gone && (stamp.manner.scope() == Scope::plain || stamp.manner.scope() == Scope::device);
  if (!launch_.order.publishes) return can_stand_for_all ? hopeless : open;
  if (stamp.queue != 0) return open;
  std::span<const LaunchOrder::Exposure> later;
  if (const auto all = launch_.order.exposures.find(stamp.cta); all != launch_.order.exposures.end())
    later = {std::ranges::upper_bound(all->second, stamp.time, {}, &LaunchOrder::Exposure::second),
             all->second.end()};
  if (later.empty() && can_stand_for_all) return hopeless;
  const auto own = launch_.running.find(stamp.cta);
  const bool is_closed = own == launch_.running.end() || stamp.time < own->second->floor();
  return is_closed && (later.empty() || later[0].first > stamp.time) ? sealed : open;
}

}  // namespace ptxemu::checkers
