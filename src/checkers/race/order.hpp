// Happens-before: which accesses are ordered before what a CTA's threads do next.
//
// A CTA has one clock, which ticks at each of its synchronisations. A barrier of the whole CTA or of a whole
// warp only notes the time. Everything else goes by Knowledge.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "checkers/race/knowledge.hpp"
#include "checkers/race/stamp.hpp"
#include "engine/state/cta.hpp"
#include "engine/watch/footprint.hpp"

namespace ptxemu::checkers {

// By scope, from the CTA's on.
using ByScope = std::array<Knowledge, 3>;

// What a thread has learnt from others.
struct Clocks {
  Knowledge known;
  ByScope fenced;      // What its next strong write will release.
  ByScope seen;        // What its next fence will acquire.
  Knowledge finished;  // Loads and atomics that are over, by flags that it has seen. Only in fine order.

  void join(const Clocks& other);
  bool operator==(const Clocks&) const = default;
};

// What has been released at each word of memory, within one scope.
using Releases = std::unordered_map<const std::byte*, Knowledge>;

// What has been released into an object's last phases. Each holds all before it too.
class Phases {
 public:
  Clocks& open(std::uint64_t number);
  const Clocks& up_to(std::uint64_t number) const;

 private:
  Clocks before_;
  boost::container::small_vector<std::pair<std::uint64_t, Clocks>, 2> phases_;
};

struct ClusterOrder {
  Releases releases;
  Releases finished;
  std::unordered_map<const void*, Phases> objects;
};

struct LaunchOrder {
  // Within an interval between barriers of a whole CTA: from its start to a time up to which some threads'
  // accesses were made known, and not all.
  using Exposure = std::pair<std::uint32_t, std::uint32_t>;

  bool publishes = false;  // Whether a strong access can carry any order.
  bool has_relaxed_barriers = false;
  // Also follows the order that shuffles and flags give with no fence. That is costly, and only clears
  // idioms.
  bool is_fine = false;
  Releases releases;
  Releases finished;
  std::unordered_map<std::uint64_t, std::vector<Exposure>> exposures;  // By CTA, if it publishes.
};

// A strong access, as far as it synchronises.
struct StrongAccess {
  const std::byte* host = nullptr;
  std::uint32_t bytes = 0;
  Scope scope = Scope::device;
  bool orders = false;  // It acquires or releases by itself, without a fence.
};

class Order {
 public:
  Order(const engine::Cta& cta, LaunchOrder& launch) : cta_(cta), launch_(launch) {}

  void begin(std::uint64_t number, std::shared_ptr<ClusterOrder> cluster);
  std::uint64_t number() const { return number_; }
  std::uint32_t time() const { return time_; }
  std::uint32_t floor() const { return floor_; }

  // Whether it is ordered before all that the CTA does from now on.
  bool precedes_all(const Stamp& access) const {
    return access.cta == number_ && access.time < floor_ && access.queue == 0;
  }
  bool is_known_to_all(const Stamp& access) const {
    return precedes_all(access) || holds(common_.known, access);
  }
  bool precedes(const Stamp& access, std::uint32_t thread, Sense sense = Sense::ordered) const {
    if (access.cta == number_ && access.queue == 0) {
      const std::uint32_t warp = thread / engine::warp_size;
      if (access.time < floor_ || access.thread == thread) return true;
      if (access.thread / engine::warp_size == warp && access.time < warp_floors_[warp]) return true;
    }
    return knows(access, thread, sense);
  }
  // For an access that precedes what the thread does: whether it is a write that the thread need not see.
  bool is_unreleased(const Stamp& access, std::uint32_t thread) const {
    return launch_.has_relaxed_barriers && access.manner.writes() &&
           !precedes(access, thread, Sense::released);
  }
  // Of a joint access, as far as the thread knows; 32 if there is none.
  std::uint32_t first_lane_under_way(const Stamp& access, std::uint32_t thread,
                                     Sense sense = Sense::ordered) const;
  // Whether a fence of that thread would make it so.
  bool lacks_only_acquire(const Stamp& access, std::uint32_t thread) const;
  // In fine order, whether the load or strong access is over, so that the thread can overwrite it with no
  // fence.
  bool is_over_for(const Stamp& access, bool ends_at_shuffle, std::uint32_t thread) const;
  bool knows_start_of(std::uint64_t other_cta, std::uint32_t thread) const;
  // Whether the thread has learnt all that the other has, proxy fences included.
  bool knows_as_much(std::uint32_t thread, std::uint32_t other) const;
  // Whether each lane of the warp has learnt what the others have, and no more.
  bool know_alike(std::uint32_t warp) const;
  // All that any of its threads knows.
  Knowledge known_to_any() const;
  static bool holds(const Knowledge& knowledge, const Stamp& access, Sense sense = Sense::ordered);
  bool knows(const Stamp& access, std::uint32_t thread, Sense sense) const {
    return (has_own(thread) && holds(own_[thread].known, access, sense)) ||
           (!common_.known.empty() && holds(common_.known, access, sense)) ||
           (access.is_joint() && first_lane_under_way(access, thread, sense) == engine::warp_size);
  }
  // These two are for a plain access that precedes what the thread does.
  bool is_settled(const Stamp& access, std::uint32_t thread) const;
  bool has_acquired_map(const Stamp& write, std::uint32_t thread, std::uint64_t address) const;
  // The time before which all of the CTA's accesses are known to all as `fenced_shared`.
  std::uint32_t fenced_floor() const { return fenced_floor_; }
  // The same, to that thread.
  std::uint32_t fenced_floor(std::uint32_t thread) const;

  void sync_cta();
  // Lanes that have exited are among them if the others have waited for that.
  void sync_lanes(std::uint32_t warp, std::uint32_t lanes);
  void exchange_values(std::uint32_t warp, std::uint32_t lanes);
  void arrive(std::uint32_t barrier, std::uint32_t warp);
  void leave(std::uint32_t barrier, const engine::Mask& threads, bool is_whole_cta);

  void fence(std::uint32_t warp, std::uint32_t lanes, Scope scope, bool acquires, bool releases);
  void fence_proxy(std::uint32_t warp, std::uint32_t lanes, Sense sense);
  void fence_inits(std::uint32_t warp, std::uint32_t lanes);
  void acquire_map(std::uint32_t thread, std::uint64_t address);
  void settle(std::uint32_t warps);
  void read(std::uint32_t thread, const StrongAccess& access);
  void write(std::uint32_t thread, const StrongAccess& access);

  void release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into);
  void acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from);
  void release_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase into, Scope scope);
  void acquire_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase from);
  // Whoever acquires the phase knows that the warp's loads of shared memory so far are over.
  void end_loads_with(std::uint32_t warp, engine::Phase phase);
  void forward(engine::Phase from, engine::Phase into);
  // The accesses that will be enqueued for `joint` are those of each lane, until its own phase.
  void join_queues(engine::Phase joint, const engine::PerLane<engine::Phase>& own);
  // Makes it an access that is under way until that phase is acquired.
  void enqueue(Stamp& access, engine::Phase until);

 private:
  // A shuffle or a vote.
  struct Meeting {
    std::uint32_t time = 0;
    std::uint32_t lanes = 0;
  };
  struct Queue {
    std::uint16_t number = 0;
    std::uint32_t time = 0;  // Of the accesses of `phase`.
    std::uint64_t phase = 0;
  };
  // A fence that acquires a tensor map.
  struct MapFence {
    std::uint32_t time = 0;
    Knowledge known;
  };

  bool has_own(std::uint32_t thread) const {
    return (warps_with_own_ >> thread / engine::warp_size & 1) != 0;
  }
  Clocks& own(std::uint32_t thread);
  Releases& releases(std::size_t level) {
    return level == 0 ? releases_ : level == 1 ? cluster_->releases : launch_.releases;
  }
  Releases& finished(Scope scope) { return scope == Scope::device ? launch_.finished : cluster_->finished; }
  std::uint32_t tick();
  void end_with(engine::Phase phase, std::uint32_t queue);
  // All that those lanes have learnt, apart from what the whole CTA has.
  Clocks gather(std::uint32_t warp, std::uint32_t lanes) const;
  // All that they have learnt and done.
  Clocks snapshot(std::uint32_t warp, std::uint32_t lanes);
  void teach(std::uint32_t warp, std::uint32_t lanes, const Clocks& clocks);
  // Each of them learns what the others have.
  void pool(std::uint32_t warp, std::uint32_t lanes);
  void forget_own();
  void tell_finished(std::uint32_t thread, const StrongAccess& access);

  const engine::Cta& cta_;
  LaunchOrder& launch_;
  std::shared_ptr<ClusterOrder> cluster_;
  Releases releases_;

  std::uint64_t number_ = 0;
  std::uint32_t time_ = 1;
  std::uint32_t floor_ = 1;  // Of the last barrier of the whole CTA, or of its start.
  std::array<std::uint32_t, engine::max_warps> warp_floors_{};
  std::array<std::uint32_t, engine::max_warps> settled_{};
  std::uint32_t fenced_floor_ = 0;
  // The last, by address and thread.
  std::map<std::pair<std::uint64_t, std::uint16_t>, MapFence> map_fences_;
  std::vector<Meeting> meetings_;  // The last of each thread, in fine order.
  Clocks common_;
  std::vector<Clocks> own_;  // Of each thread, since that barrier.
  std::uint32_t warps_with_own_ = 0;
  std::unordered_map<std::uint32_t, Clocks> barriers_;
  std::unordered_map<const void*, Queue> queues_;
  std::uint16_t joint_queues_ = 0;
};

}  // namespace ptxemu::checkers
