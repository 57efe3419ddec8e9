// The tensor maps that a CTA has made by tensormap.cp_fenceproxy, and then acquired. The screen leaves any
// other use of a map that the CTA has written to the race checker.
#pragma once

#include <map>

#include "checkers/race/rules.hpp"
#include "checkers/screen/ledger.hpp"
#include "semantics/async/tensor_map.hpp"

namespace ptxemu::checkers {

class FencedMaps {
 public:
  explicit FencedMaps(const Floors& floors) : floors_(floors) {}

  void clear() { maps_.clear(); }

  void note_write(const Footprint& write) {
    if (maps_.empty() && !write.is_lone) return;
    const std::uint64_t base = write.area->allocation.address;
    maps_.erase(maps_.upper_bound(base + write.first - sizeof(semantics::TensorMap)),
                maps_.lower_bound(base + write.end));
    if (publishes_a_map(write)) maps_[base + write.first] = {write.threads->first_thread(), floors_.now};
  }
  void acquire(std::uint32_t thread, std::uint64_t address) {
    const auto map = maps_.find(address);
    if (map != maps_.end() && !map->second.is_acquired && precedes(map->second, thread))
      map->second = {thread, floors_.now, true};
  }
  bool allows(const Footprint& use) const {
    const auto map = maps_.find(use.area->allocation.address + use.first);
    return map != maps_.end() && map->second.is_acquired &&
           precedes(map->second, use.threads->first_thread());
  }

 private:
  struct LastFence {
    std::uint32_t thread = 0;
    std::uint32_t time = 0;
    bool is_acquired = false;
  };

  bool precedes(const LastFence& fence, std::uint32_t thread) const {
    const std::uint32_t warp = thread / engine::warp_size;
    return fence.thread == thread || fence.time < floors_.of_cta[warp] ||
           (fence.thread / engine::warp_size == warp && fence.time < floors_.of_warp[warp]);
  }

  const Floors& floors_;
  std::map<std::uint64_t, LastFence> maps_;  // By address.
};

}  // namespace ptxemu::checkers
