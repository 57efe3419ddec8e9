// Compares one CTA's accesses with the stamps on their bytes, reports the races, and leaves stamps in turn.
#pragma once

#include <map>

#include "checkers/race/doubts.hpp"
#include "checkers/race/order.hpp"
#include "checkers/race/rules.hpp"
#include "checkers/race/shadow.hpp"
#include "engine/run/finding_log.hpp"

namespace ptxemu::checkers {

// What the CTAs of a launch share.
struct LaunchRaces {
  RaceDoubts& doubts;
  LaunchOrder order;
  std::uint32_t cluster_size = 1;
  bool orders_parts = false;       // Whether anything but a whole CTA's barrier gives order.
  bool has_async_path = false;     // Whether a write may need a proxy fence.
  bool has_finer_order = false;    // Whether fine order could differ.
  bool warps_are_threads = false;  // See has_warps_for_threads.
  // By op: whether some warp has run it other than with all lanes, one address and one value.
  std::vector<bool> has_parted;
  std::map<std::uint64_t, const Order*> running;  // By CTA, if it orders parts.
};

class Judge {
 public:
  Judge(const engine::Cta& cta, LaunchRaces& launch, const Order& order)
      : cta_(cta), launch_(launch), order_(order) {}

  // With the op that is about to run, or null for one that has run.
  void begin_access(const Footprint* running) {
    running_ = running;
    demand_ = running != nullptr ? demand_of(*running) : Demand::nothing;
    const bool asks_for_fence = demand_ == Demand::proxy_fence && running->area->space == isa::Space::shared;
    fenced_floor_ = asks_for_fence ? order_.fenced_floor(running->threads->first_thread()) : 0;
    if (!raced_.empty()) raced_ = {};
  }
  void record(Area& area, const engine::Spread& spread, const Stamp& stamp);
  // The thread travels beside the stamp: to change a part of one and then copy it stalls the host.
  void record(Area& area, std::uint64_t offset, std::uint64_t bytes, const Stamp& stamp,
              std::uint32_t first_thread);
  void report(Race race);

 private:
  // A cell that the latest access covers.
  struct Site {
    Area& area;
    Stamp stamp;
    std::uint64_t offset;
    std::uint64_t bytes;
  };
  enum class Verdict : std::uint8_t { ordered, unordered, race };

  // An access that has been found to be in order for a thread, which it then stays.
  struct Cleared {
    std::uint64_t cta = 0, later_cta = 0;
    std::uint32_t time = 0, op = 0;
    std::uint16_t thread = 0, queue = 0, later_thread = 0;
    bool later_is_joint = false;
    Manner manner;
    Demand demand = Demand::nothing;
    const Area* area = nullptr;

    bool operator==(const Cleared&) const = default;
  };

  bool is_stale(const Area& area, const Stamp& stamp) const;
  Verdict judge(const Site& site, const Stamp& earlier, bool reports = true);
  bool is_piped_before(Stamp earlier, const Stamp& later) const;
  bool meets_demand(const Area& area, const Stamp& earlier, std::uint32_t thread) const;
  bool is_harmless(const Site& site, const Stamp& earlier, const Stamp& later, std::uint64_t at,
                   std::uint64_t size) const;
  bool follows_an_equal_store(const Stamp& store, std::uint32_t thread) const;
  bool writes_the_same(const Area& area, const Stamp& earlier, const Stamp& later, std::uint64_t at,
                       std::uint64_t size) const;
  void compare(const Site& site, Cell& head);
  void consult(const Site& site, Crowd& crowd, Manner manner);
  void join_crowd(const Site& site, Cell& head, Cell* crowd, Stamp stamp);
  Crowd::Prospect prospect_of(const Stamp& stamp) const;

  const engine::Cta& cta_;
  LaunchRaces& launch_;
  const Order& order_;
  const Footprint* running_ = nullptr;
  Demand demand_ = Demand::nothing;
  std::uint32_t fenced_floor_ = 0;  // The CTA's accesses before it meet that.
  std::array<Cleared, 4> cleared_;  // The last, by manner and queue.
  engine::Mask raced_;              // The threads of this access that have been counted in a finding.
};

}  // namespace ptxemu::checkers
