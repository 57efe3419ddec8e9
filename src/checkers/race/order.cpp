#include "checkers/race/order.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ptxemu::checkers {
namespace {

using engine::for_each_bit;
using engine::warp_size;

// An agent is a CTA, and below that one of its threads, warps or queues, or all of it.
constexpr std::uint64_t first_warp_agent = engine::max_threads;
constexpr std::uint64_t whole_cta_agent = first_warp_agent + engine::max_warps;
constexpr std::uint64_t first_meeting_agent = whole_cta_agent + 1;  // The shuffles of each whole warp.
constexpr std::uint64_t first_queue_agent = 2 * std::uint64_t{engine::max_threads};

constexpr std::uint64_t agent(std::uint64_t cta, std::uint64_t part) { return cta << 20 | part; }

constexpr std::size_t most_phases = 16;

constexpr std::size_t levels_within(Scope scope) { return static_cast<std::size_t>(scope); }

// What an agent tells of its own accesses.
Knowledge deeds(std::uint64_t agent, std::uint32_t time, std::uint32_t settled) {
  Knowledge::Times times{};
  times[static_cast<std::size_t>(Sense::ordered)] = times[static_cast<std::size_t>(Sense::released)] = time;
  times[static_cast<std::size_t>(Sense::settled)] = settled;
  return {agent, times};
}

template <class Visit>
void for_each_word(const StrongAccess& access, Visit visit) {
  for (std::uint32_t offset = 0; offset < access.bytes; offset += 4) visit(access.host + offset);
}

}  // namespace

void Clocks::join(const Clocks& other) {
  known.join(other.known);
  finished.join(other.finished);
  // Most fences are of the widest scope, which leaves the same tree at each level.
  const auto join_levels = [](ByScope& mine, const ByScope& theirs) {
    Knowledge before;
    for (std::size_t level = 0; level < mine.size(); ++level) {
      if (level != 0 && mine[level] == before && theirs[level] == theirs[level - 1]) {
        mine[level] = mine[level - 1];
      } else {
        before = mine[level];
        mine[level].join(theirs[level]);
      }
    }
  };
  join_levels(fenced, other.fenced);
  join_levels(seen, other.seen);
}

Clocks& Phases::open(std::uint64_t number) {
  if (!phases_.empty() && number < phases_.back().first) {
    before_ = phases_.back().second;
    phases_.clear();
  }
  if (phases_.empty() || number != phases_.back().first) phases_.emplace_back(number, Clocks(up_to(number)));
  if (phases_.size() > most_phases) {
    before_ = phases_.front().second;
    phases_.erase(phases_.begin());
  }
  return phases_.back().second;
}

const Clocks& Phases::up_to(std::uint64_t number) const {
  const auto phase =
      std::find_if(phases_.rbegin(), phases_.rend(), [&](const auto& kept) { return kept.first <= number; });
  return phase != phases_.rend() ? phase->second : before_;
}

void Order::begin(std::uint64_t number, std::shared_ptr<ClusterOrder> cluster) {
  number_ = number;
  cluster_ = std::move(cluster);
  time_ = 1;
  floor_ = 1;
  if (launch_.is_fine) meetings_.assign(engine::max_threads, {});
  warp_floors_ = settled_ = {};
  fenced_floor_ = 0;
  map_fences_.clear();
  common_ = {};
  forget_own();
  if (!releases_.empty()) releases_.clear();
  if (!barriers_.empty()) barriers_.clear();
  if (!queues_.empty()) queues_.clear();
  joint_queues_ = 0;
}

bool Order::holds(const Knowledge& knowledge, const Stamp& access, Sense sense) {
  const auto knows = [&](std::uint64_t part, std::uint64_t count = 1) {
    return knowledge.time_of(agent(access.cta, part), sense, count) > access.time;
  };
  if (access.queue != 0) return knows(first_queue_agent + access.queue, access.is_joint() ? warp_size : 1);
  return knows(first_warp_agent + access.thread / warp_size) || knows(whole_cta_agent) ||
         knows(access.thread);
}

std::uint32_t Order::fenced_floor(std::uint32_t thread) const {
  if (!has_own(thread)) return fenced_floor_;
  return std::max(fenced_floor_,
                  own_[thread].known.time_of(agent(number_, whole_cta_agent), Sense::fenced_shared));
}

bool Order::is_settled(const Stamp& access, std::uint32_t thread) const {
  const std::uint32_t warp = thread / warp_size;
  return precedes_all(access) || knows(access, thread, Sense::settled) ||
         (access.cta == number_ && access.thread / warp_size == warp && access.time < settled_[warp]);
}

bool Order::has_acquired_map(const Stamp& write, std::uint32_t thread, std::uint64_t address) const {
  return std::any_of(map_fences_.lower_bound({address, 0}), map_fences_.lower_bound({address + 1, 0}),
                     [&](const auto& entry) {
                       const auto& [key, fence] = entry;
                       return precedes({.cta = number_, .time = fence.time, .thread = key.second}, thread) &&
                              holds(fence.known, write, Sense::fenced_maps);
                     });
}

std::uint32_t Order::first_lane_under_way(const Stamp& access, std::uint32_t thread, Sense sense) const {
  const auto is_over = [&](const Clocks& clocks, std::uint32_t lane) {
    return clocks.known.time_of(agent(access.cta, first_queue_agent + access.queue + lane), sense) >
           access.time;
  };
  std::uint32_t lane = 0;
  while (lane < warp_size && (is_over(common_, lane) || (has_own(thread) && is_over(own_[thread], lane))))
    ++lane;
  return lane;
}

bool Order::lacks_only_acquire(const Stamp& access, std::uint32_t thread) const {
  const auto has_seen = [&](const Clocks& clocks) {
    return std::ranges::any_of(clocks.seen,
                               [&](const Knowledge& seen) { return holds(seen, access, Sense::released); });
  };
  return has_seen(common_) || (has_own(thread) && has_seen(own_[thread]));
}

bool Order::is_over_for(const Stamp& access, bool ends_at_shuffle, std::uint32_t thread) const {
  if (!launch_.is_fine || access.queue != 0) return false;
  const Meeting meeting = meetings_[thread];
  if (ends_at_shuffle && access.cta == number_ && access.thread / warp_size == thread / warp_size &&
      access.time < meeting.time && (meeting.lanes >> access.thread % warp_size & 1) != 0) {
    return true;
  }
  const auto shows_it = [&](const Knowledge& knowledge) {
    const auto knows = [&](std::uint64_t part) {
      return knowledge.time_of(agent(access.cta, part)) > access.time;
    };
    const std::uint32_t warp = access.thread / warp_size;
    return knows(whole_cta_agent) || knows(first_warp_agent + warp) ||
           (ends_at_shuffle && knows(first_meeting_agent + warp)) ||
           (access.manner.scope() != Scope::plain && knows(access.thread));
  };
  return shows_it(common_.finished) || (has_own(thread) && shows_it(own_[thread].finished)) ||
         lacks_only_acquire(access, thread);
}

bool Order::knows_start_of(std::uint64_t other_cta, std::uint32_t thread) const {
  const std::uint64_t other = agent(other_cta, whole_cta_agent);
  return common_.known.time_of(other) != 0 || (has_own(thread) && own_[thread].known.time_of(other) != 0);
}

bool Order::knows_as_much(std::uint32_t thread, std::uint32_t other) const {
  return !has_own(other) || (has_own(thread) && own_[thread].known.includes(own_[other].known));
}

bool Order::know_alike(std::uint32_t warp) const {
  const std::uint32_t first = warp * warp_size;
  return std::ranges::all_of(std::views::iota(first + 1, first + warp_size), [&](std::uint32_t thread) {
    return knows_as_much(thread, first) && knows_as_much(first, thread);
  });
}

Knowledge Order::known_to_any() const {
  Knowledge known = common_.known;
  for_each_bit(warps_with_own_,
               [&](std::uint32_t warp) { known.join(gather(warp, engine::all_lanes).known); });
  return known;
}

Clocks& Order::own(std::uint32_t thread) {
  own_.resize(std::size_t{cta_.geometry->warp_count} * warp_size);
  warps_with_own_ |= 1U << thread / warp_size;
  return own_[thread];
}

void Order::forget_own() {
  for_each_bit(std::exchange(warps_with_own_, 0), [&](std::uint32_t warp) {
    std::fill_n(&own_[std::size_t{warp} * warp_size], warp_size, Clocks{});
  });
}

// Once the clock has run out, accesses keep the time before its last, and so count as ordered.
std::uint32_t Order::tick() {
  if (time_ < UINT32_MAX - 1) return ++time_;
  return UINT32_MAX;
}

Clocks Order::gather(std::uint32_t warp, std::uint32_t lanes) const {
  Clocks clocks;
  if (!has_own(warp * warp_size)) return clocks;
  const Clocks* last = nullptr;
  for_each_bit(lanes, [&](std::uint32_t lane) {
    const Clocks& next = own_[warp * warp_size + lane];
    if (last == nullptr || next != *last) clocks.join(next);
    last = &next;
  });
  return clocks;
}

Clocks Order::snapshot(std::uint32_t warp, std::uint32_t lanes) {
  const std::uint32_t now = tick();
  const bool is_whole = lanes == cta_.geometry->all.lanes[warp];
  if (launch_.publishes) {
    auto& exposures = launch_.exposures[number_];
    if (exposures.empty() || exposures.back().first != floor_) exposures.emplace_back(floor_, now);
    exposures.back().second = now;
  }
  Knowledge done = deeds(agent(number_, whole_cta_agent), floor_, floor_);
  done.join(
      deeds(agent(number_, first_warp_agent + warp), is_whole ? now : warp_floors_[warp], settled_[warp]));
  for_each_bit(is_whole ? 0 : lanes, [&](std::uint32_t lane) {
    done.join(deeds(agent(number_, warp * warp_size + lane), now, 0));
  });
  Clocks clocks = gather(warp, lanes);
  clocks.join(common_);
  clocks.known.join(done);
  return clocks;
}

void Order::teach(std::uint32_t warp, std::uint32_t lanes, const Clocks& clocks) {
  if (clocks == Clocks{}) return;
  Clocks before, after = clocks;
  for_each_bit(lanes, [&](std::uint32_t lane) {
    Clocks& pupil = own(warp * warp_size + lane);
    if (pupil != before) {
      after = before = pupil;
      after.join(clocks);
    }
    pupil = after;
  });
}

// It leaves them the same trees, which makes their later joins one.
void Order::pool(std::uint32_t warp, std::uint32_t lanes) {
  if (!has_own(warp * warp_size)) return;
  const Clocks all = gather(warp, lanes);
  for_each_bit(lanes, [&](std::uint32_t lane) {
    if (Clocks& clocks = own_[warp * warp_size + lane]; clocks != all) clocks = all;
  });
}

void Order::sync_cta() {
  floor_ = tick();
  if (warps_with_own_ == 0) return;
  for_each_bit(warps_with_own_, [&](std::uint32_t warp) { common_.join(gather(warp, engine::all_lanes)); });
  forget_own();
  fenced_floor_ = common_.known.time_of(agent(number_, whole_cta_agent), Sense::fenced_shared);
}

void Order::sync_lanes(std::uint32_t warp, std::uint32_t lanes) {
  if (lanes != cta_.geometry->all.lanes[warp]) return teach(warp, lanes, snapshot(warp, lanes));
  warp_floors_[warp] = tick();
  pool(warp, engine::all_lanes);
}

// What a lane has acquired holds for the others too, since they go on only after it. Its own writes do not.
void Order::exchange_values(std::uint32_t warp, std::uint32_t lanes) {
  const Meeting meeting{tick(), lanes};
  for_each_bit(lanes, [&](std::uint32_t lane) { meetings_[warp * warp_size + lane] = meeting; });
  pool(warp, lanes);
}

// A warp arrives only when each of its lanes has come or exited.
void Order::arrive(std::uint32_t barrier, std::uint32_t warp) {
  settle(1U << warp);
  barriers_[barrier].join(snapshot(warp, cta_.geometry->all.lanes[warp]));
}

void Order::leave(std::uint32_t barrier, const engine::Mask& threads, bool is_whole_cta) {
  const Clocks arrived = std::exchange(barriers_[barrier], {});
  if (is_whole_cta) return sync_cta();
  for_each_bit(threads.warps, [&](std::uint32_t warp) { teach(warp, threads.lanes[warp], arrived); });
}

void Order::fence(std::uint32_t warp, std::uint32_t lanes, Scope scope, bool acquires, bool releases) {
  if (lanes != cta_.schedule.live().lanes[warp] && !std::has_single_bit(lanes)) {
    return for_each_bit(lanes,
                        [&](std::uint32_t lane) { fence(warp, 1U << lane, scope, acquires, releases); });
  }
  Clocks all = snapshot(warp, lanes), gained;
  for (std::size_t level = 0; acquires && level < levels_within(scope); ++level)
    gained.known.join(all.seen[level]);
  all.known.join(gained.known);
  if (releases) std::fill_n(gained.fenced.begin(), levels_within(scope), all.known);
  teach(warp, lanes, gained);
}

// It orders no lane after another.
void Order::fence_proxy(std::uint32_t warp, std::uint32_t lanes, Sense sense) {
  const std::uint32_t now = tick();
  const bool is_whole = lanes == cta_.geometry->all.lanes[warp];
  Knowledge fenced = common_.known;
  fenced.extend(sense);
  fenced.join({agent(number_, whole_cta_agent), floor_, sense});
  fenced.join({agent(number_, first_warp_agent + warp), is_whole ? now : warp_floors_[warp], sense});
  for_each_bit(is_whole ? 0 : lanes, [&](std::uint32_t lane) {
    fenced.join({agent(number_, warp * warp_size + lane), now, sense});
  });
  Knowledge before, after = fenced;
  for_each_bit(lanes, [&](std::uint32_t lane) {
    Knowledge& known = own(warp * warp_size + lane).known;
    if (known != before) {
      after = before = known;
      after.extend(sense);
      after.join(fenced);
    }
    known = after;
  });
}

// It counts for the warp's later ones too, as CUTLASS's kernels for sm_100 need.
void Order::fence_inits(std::uint32_t warp, std::uint32_t lanes) {
  teach(warp, lanes, {.known = {agent(number_, first_warp_agent + warp), UINT32_MAX, Sense::fenced_inits}});
}

void Order::acquire_map(std::uint32_t thread, std::uint64_t address) {
  MapFence& fence = map_fences_[{address, thread}] = {time_, common_.known};
  if (has_own(thread)) fence.known.join(own_[thread].known);
}

void Order::settle(std::uint32_t warps) {
  const std::uint32_t now = tick();
  for_each_bit(warps, [&](std::uint32_t warp) { settled_[warp] = now; });
}

void Order::read(std::uint32_t thread, const StrongAccess& access) {
  if (launch_.is_fine) {
    const Releases& at = finished(access.scope);
    if (const auto told = at.find(access.host); told != at.end()) own(thread).finished.join(told->second);
  }
  for (std::size_t level = 0; level < levels_within(access.scope); ++level) {
    const Releases& at = releases(level);
    for_each_word(access, [&](const std::byte* word) {
      if (const auto released = at.find(word); released != at.end())
        (access.orders ? own(thread).known : own(thread).seen[level]).join(released->second);
    });
  }
}

void Order::tell_finished(std::uint32_t thread, const StrongAccess& access) {
  const std::uint32_t warp = thread / warp_size;
  Knowledge over(agent(number_, thread), tick());
  over.join({agent(number_, whole_cta_agent), floor_});
  over.join({agent(number_, first_warp_agent + warp), warp_floors_[warp]});
  if (meetings_[thread].lanes == cta_.geometry->all.lanes[warp])
    over.join({agent(number_, first_meeting_agent + warp), meetings_[thread].time});
  over.join(common_.finished);
  if (has_own(thread)) over.join(own_[thread].finished);
  finished(access.scope)[access.host].join(over);
}

void Order::write(std::uint32_t thread, const StrongAccess& access) {
  if (launch_.is_fine) tell_finished(thread, access);
  const Knowledge all =
      access.orders ? snapshot(thread / warp_size, 1U << thread % warp_size).known : Knowledge{};
  for (std::size_t level = 0; level < levels_within(access.scope); ++level) {
    Knowledge released = all;
    released.join(common_.fenced[level]);
    if (has_own(thread)) released.join(own_[thread].fenced[level]);
    if (released.empty()) continue;
    for_each_word(access, [&](const std::byte* word) { releases(level)[word].join(released); });
  }
}

void Order::release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into) {
  cluster_->objects[into.object].open(into.number).join(snapshot(warp, lanes));
}

void Order::acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) {
  teach(warp, lanes, cluster_->objects[from.object].up_to(from.number));
}

void Order::release_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase into, Scope scope) {
  Clocks clocks = snapshot(warp, lanes);
  clocks.known.forget(Sense::released);
  clocks.known.join(clocks.fenced[levels_within(scope) - 1]);
  cluster_->objects[into.object].open(into.number).join(clocks);
}

void Order::acquire_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) {
  Clocks clocks = cluster_->objects[from.object].up_to(from.number);
  clocks.seen[0].join(clocks.known);
  clocks.known.forget(Sense::released);
  teach(warp, lanes, clocks);
}

void Order::end_loads_with(std::uint32_t warp, engine::Phase phase) {
  cluster_->objects[phase.object]
      .open(phase.number)
      .known.join({agent(number_, first_warp_agent + warp), tick(), Sense::loaded});
}

void Order::forward(engine::Phase from, engine::Phase into) {
  const Clocks clocks = cluster_->objects[from.object].up_to(from.number);
  cluster_->objects[into.object].open(into.number).join(clocks);
}

void Order::end_with(engine::Phase phase, std::uint32_t queue) {
  Knowledge::Times times;  // It needs no proxy fence, so none need spend time on it.
  times.fill(tick());
  cluster_->objects[phase.object]
      .open(phase.number)
      .known.join({agent(number_, first_queue_agent + queue), times});
}

void Order::join_queues(engine::Phase joint, const engine::PerLane<engine::Phase>& own) {
  const auto [entry, is_new] = queues_.try_emplace(joint.object);
  Queue& queue = entry->second;
  if (is_new) queue.number = Stamp::first_joint_queue + joint_queues_++ * warp_size;
  queue = {queue.number, time_, joint.number};
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) end_with(own[lane], queue.number + lane);
}

void Order::enqueue(Stamp& access, engine::Phase until) {
  const auto [entry, is_new] = queues_.try_emplace(until.object);
  Queue& queue = entry->second;
  if (is_new) queue.number = queues_.size() % (Stamp::first_joint_queue - 1) + 1;
  if (is_new || queue.phase != until.number) {
    queue = {queue.number, time_, until.number};
    end_with(until, queue.number);
  }
  access.queue = queue.number;
  access.time = queue.time;
}

}  // namespace ptxemu::checkers
