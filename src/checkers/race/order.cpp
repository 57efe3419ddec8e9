#include "checkers/race/order.hpp"

#include <algorithm>
#include <utility>

namespace ptxemu::checkers {
namespace {

using engine::for_each_bit;
using engine::warp_size;

// An agent is a CTA, and below that one of its threads, warps or queues, or all of it.
constexpr std::uint64_t first_warp_agent = engine::max_threads;
constexpr std::uint64_t whole_cta_agent = first_warp_agent + engine::max_warps;
constexpr std::uint64_t first_queue_agent = 2 * std::uint64_t{engine::max_threads};

constexpr std::uint64_t agent(std::uint32_t cta, std::uint64_t part) {
  return std::uint64_t{cta} << 20 | part;
}

constexpr std::size_t most_phases = 16;

constexpr std::size_t levels_within(Scope scope) { return static_cast<std::size_t>(scope); }

template <class Visit>
void for_each_word(const StrongAccess& access, Visit visit) {
  for (std::uint32_t offset = 0; offset < access.bytes; offset += 4) visit(access.host + offset);
}

}  // namespace

void Sight::join(const Sight& other) {
  known.join(other.known);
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

Sight& Phases::open(std::uint64_t number) {
  if (!phases_.empty() && number < phases_.back().first) {
    before_ = phases_.back().second;
    phases_.clear();
  }
  if (phases_.empty() || number != phases_.back().first) phases_.emplace_back(number, Sight(up_to(number)));
  if (phases_.size() > most_phases) {
    before_ = phases_.front().second;
    phases_.erase(phases_.begin());
  }
  return phases_.back().second;
}

const Sight& Phases::up_to(std::uint64_t number) const {
  const auto phase =
      std::find_if(phases_.rbegin(), phases_.rend(), [&](const auto& kept) { return kept.first <= number; });
  return phase != phases_.rend() ? phase->second : before_;
}

void Order::begin(std::uint32_t number, std::shared_ptr<ClusterOrder> cluster) {
  number_ = number;
  cluster_ = std::move(cluster);
  time_ = 1;
  floor_ = 0;
  warp_floors_ = {};
  common_ = {};
  forget_own();
  if (!releases_.empty()) releases_.clear();
  if (!barriers_.empty()) barriers_.clear();
  if (!queues_.empty()) queues_.clear();
}

bool Order::holds(const Knowledge& knowledge, const Stamp& access) {
  const auto knows = [&](std::uint64_t part) {
    return knowledge.time_of(agent(access.cta, part)) > access.time;
  };
  if (access.queue != 0) return knows(first_queue_agent + access.queue);
  return knows(whole_cta_agent) || knows(first_warp_agent + access.thread / warp_size) ||
         knows(access.thread);
}

bool Order::lacks_only_acquire(const Stamp& access, std::uint32_t thread) const {
  const auto has_seen = [&](const Sight& sight) {
    return std::ranges::any_of(sight.seen, [&](const Knowledge& seen) { return holds(seen, access); });
  };
  return has_seen(common_) || (has_own(thread) && has_seen(own_[thread]));
}

Sight& Order::own(std::uint32_t thread) {
  own_.resize(std::size_t{cta_.geometry->warp_count} * warp_size);
  warps_with_own_ |= 1U << thread / warp_size;
  return own_[thread];
}

void Order::forget_own() {
  for_each_bit(std::exchange(warps_with_own_, 0), [&](std::uint32_t warp) {
    std::fill_n(&own_[std::size_t{warp} * warp_size], warp_size, Sight{});
  });
}

// Once the clock has run out, accesses keep the time before its last, and so count as ordered.
std::uint32_t Order::tick() {
  if (time_ < UINT32_MAX - 1) return ++time_;
  return UINT32_MAX;
}

Sight Order::gather(std::uint32_t warp, std::uint32_t lanes) const {
  Sight sight;
  if (!has_own(warp * warp_size)) return sight;
  const Sight* last = nullptr;
  for_each_bit(lanes, [&](std::uint32_t lane) {
    const Sight& next = own_[warp * warp_size + lane];
    if (last == nullptr || next != *last) sight.join(next);
    last = &next;
  });
  return sight;
}

Sight Order::snapshot(std::uint32_t warp, std::uint32_t lanes) {
  const std::uint32_t now = tick();
  const bool is_whole = lanes == cta_.schedule.live().lanes[warp];
  Knowledge done(agent(number_, whole_cta_agent), floor_);
  done.join({agent(number_, first_warp_agent + warp), is_whole ? now : warp_floors_[warp]});
  for_each_bit(is_whole ? 0 : lanes,
               [&](std::uint32_t lane) { done.join({agent(number_, warp * warp_size + lane), now}); });
  Sight sight = gather(warp, lanes);
  sight.join(common_);
  sight.known.join(done);
  return sight;
}

void Order::teach(std::uint32_t warp, std::uint32_t lanes, const Sight& sight) {
  if (sight == Sight{}) return;
  Sight before, after = sight;
  for_each_bit(lanes, [&](std::uint32_t lane) {
    Sight& pupil = own(warp * warp_size + lane);
    if (pupil != before) {
      after = before = pupil;
      after.join(sight);
    }
    pupil = after;
  });
}

void Order::sync_cta() {
  floor_ = tick();
  if (warps_with_own_ == 0) return;
  for_each_bit(warps_with_own_, [&](std::uint32_t warp) { common_.join(gather(warp, engine::all_lanes)); });
  forget_own();
}

void Order::sync_lanes(std::uint32_t warp, std::uint32_t lanes) {
  if (lanes != cta_.schedule.live().lanes[warp]) return teach(warp, lanes, snapshot(warp, lanes));
  warp_floors_[warp] = tick();
  teach(warp, lanes, gather(warp, engine::all_lanes));
}

void Order::arrive(std::uint32_t barrier, std::uint32_t warp) {
  barriers_[barrier].join(snapshot(warp, cta_.schedule.live().lanes[warp]));
}

bool Order::leave(std::uint32_t barrier, const engine::Mask& threads) {
  const Sight arrived = std::exchange(barriers_[barrier], {});
  // A barrier with a count does not wait for threads that it leaves out, though they may have exited.
  const engine::Mask& all =
      cta_.waits.barriers[barrier].expected == 0 ? cta_.schedule.live() : cta_.geometry->all;
  if (threads.threads == all.threads) {
    sync_cta();
    return true;
  }
  for_each_bit(threads.warps, [&](std::uint32_t warp) { teach(warp, threads.lanes[warp], arrived); });
  return false;
}

void Order::fence(std::uint32_t warp, std::uint32_t lanes, Scope scope, bool acquires, bool releases) {
  if (lanes != cta_.schedule.live().lanes[warp] && !std::has_single_bit(lanes)) {
    return for_each_bit(lanes,
                        [&](std::uint32_t lane) { fence(warp, 1U << lane, scope, acquires, releases); });
  }
  Sight all = snapshot(warp, lanes), gained;
  for (std::size_t level = 0; acquires && level < levels_within(scope); ++level)
    gained.known.join(all.seen[level]);
  all.known.join(gained.known);
  if (releases) std::fill_n(gained.fenced.begin(), levels_within(scope), all.known);
  teach(warp, lanes, gained);
}

void Order::read(std::uint32_t thread, const StrongAccess& access) {
  for (std::size_t level = 0; level < levels_within(access.scope); ++level) {
    const Releases& at = releases(level);
    for_each_word(access, [&](const std::byte* word) {
      if (const auto released = at.find(word); released != at.end())
        (access.orders ? own(thread).known : own(thread).seen[level]).join(released->second);
    });
  }
}

void Order::write(std::uint32_t thread, const StrongAccess& access) {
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

void Order::forward(engine::Phase from, engine::Phase into) {
  const Sight sight = cluster_->objects[from.object].up_to(from.number);
  cluster_->objects[into.object].open(into.number).join(sight);
}

void Order::enqueue(Stamp& access, engine::Phase until) {
  const auto [entry, is_new] = queues_.try_emplace(until.object);
  Queue& queue = entry->second;
  if (is_new || queue.phase != until.number) {
    queue = {is_new ? static_cast<std::uint16_t>(queues_.size() % UINT16_MAX + 1) : queue.number, time_,
             until.number};
    const Knowledge done(agent(number_, first_queue_agent + queue.number), tick());
    cluster_->objects[until.object].open(until.number).known.join(done);
  }
  access.queue = queue.number;
  access.time = queue.time;
}

}  // namespace ptxemu::checkers
