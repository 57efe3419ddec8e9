// Happens-before: which accesses are ordered before what a CTA's threads do next.
//
// A CTA has one clock, which ticks at each of its synchronisations. A barrier of the whole CTA or of a whole
// warp only notes the time. Everything else goes by Knowledge.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "checkers/race/knowledge.hpp"
#include "checkers/shadow.hpp"
#include "engine/cta.hpp"

namespace ptxemu::checkers {

// By scope, from the CTA's on.
using ByScope = std::array<Knowledge, 3>;

// What a thread has learnt from others.
struct Sight {
  Knowledge known;
  ByScope fenced;  // What its next strong write will release.
  ByScope seen;    // What its next fence will acquire.

  void join(const Sight& other);
  bool operator==(const Sight&) const = default;
};

// What has been released at each word of memory, within one scope.
using Releases = std::unordered_map<const std::byte*, Knowledge>;

// What has been released into an object's last phases. Each holds all before it too.
class Phases {
 public:
  Sight& open(std::uint64_t number);
  const Sight& up_to(std::uint64_t number) const;

 private:
  Sight before_;
  boost::container::small_vector<std::pair<std::uint64_t, Sight>, 2> phases_;
};

struct ClusterOrder {
  Releases releases;
  std::unordered_map<const void*, Phases> objects;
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
  Order(const engine::Cta& cta, Releases& device) : cta_(cta), device_(device) {}

  void begin(std::uint32_t number, std::shared_ptr<ClusterOrder> cluster);
  std::uint32_t number() const { return number_; }
  std::uint32_t time() const { return time_; }

  // Whether it is ordered before all that the CTA does from now on.
  bool precedes_all(const Stamp& access) const {
    return access.cta == number_ && access.time < floor_ && access.queue == 0;
  }
  bool precedes(const Stamp& access, std::uint32_t thread) const {
    if (access.cta == number_ && access.queue == 0) {
      const std::uint32_t warp = thread / engine::warp_size;
      if (access.time < floor_ || access.thread == thread) return true;
      if (access.thread / engine::warp_size == warp && access.time < warp_floors_[warp]) return true;
    }
    return (!common_.known.empty() && holds(common_.known, access)) ||
           (has_own(thread) && holds(own_[thread].known, access));
  }
  // Whether a fence of that thread would make it so.
  bool lacks_only_acquire(const Stamp& access, std::uint32_t thread) const;

  void sync_cta();
  void sync_lanes(std::uint32_t warp, std::uint32_t lanes);
  void arrive(std::uint32_t barrier, std::uint32_t warp);
  // True if it was a barrier of the whole CTA.
  bool leave(std::uint32_t barrier, const engine::Mask& threads);

  void fence(std::uint32_t warp, std::uint32_t lanes, Scope scope, bool acquires, bool releases);
  void read(std::uint32_t thread, const StrongAccess& access);
  void write(std::uint32_t thread, const StrongAccess& access);

  void release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into);
  void acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from);
  void forward(engine::Phase from, engine::Phase into);
  // Makes it an access that is under way until that phase is acquired.
  void enqueue(Stamp& access, engine::Phase until);

 private:
  struct Queue {
    std::uint16_t number = 0;
    std::uint32_t time = 0;  // Of the accesses of `phase`.
    std::uint64_t phase = 0;
  };

  static bool holds(const Knowledge& knowledge, const Stamp& access);
  bool has_own(std::uint32_t thread) const {
    return (warps_with_own_ >> thread / engine::warp_size & 1) != 0;
  }
  Sight& own(std::uint32_t thread);
  Releases& releases(std::size_t level) {
    return level == 0 ? releases_ : level == 1 ? cluster_->releases : device_;
  }
  std::uint32_t tick();
  // All that those lanes have learnt, apart from what the whole CTA has.
  Sight gather(std::uint32_t warp, std::uint32_t lanes) const;
  // All that they have learnt and done.
  Sight snapshot(std::uint32_t warp, std::uint32_t lanes);
  void teach(std::uint32_t warp, std::uint32_t lanes, const Sight& sight);
  void forget_own();

  const engine::Cta& cta_;
  Releases& device_;
  std::shared_ptr<ClusterOrder> cluster_;
  Releases releases_;

  std::uint32_t number_ = 0;
  std::uint32_t time_ = 1;
  std::uint32_t floor_ = 0;  // Of the last barrier of the whole CTA.
  std::array<std::uint32_t, engine::max_warps> warp_floors_{};
  Sight common_;
  std::vector<Sight> own_;  // Of each thread, since that barrier.
  std::uint32_t warps_with_own_ = 0;
  std::unordered_map<std::uint32_t, Sight> barriers_;
  std::unordered_map<const void*, Queue> queues_;
};

}  // namespace ptxemu::checkers
