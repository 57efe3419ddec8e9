// From addresses to areas.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <functional>
#include <mutex>
#include "engine/watch/footprint.hpp"
#include "engine/watch/local_written.hpp"

namespace ptxemu::engine {

// The allocations and malloc blocks that a launch has touched. Any host thread may use it.
class GlobalAreas {
 public:
  // Says what is assumed of a new area, given the op that is the first to touch it.
  using Prepare = std::function<void(Area& area, const Op& op, Intent intent)>;

  GlobalAreas(const Launch& launch, memory::Journal& into, Prepare prepare)
      : journal(into), launch_(launch), prepare_(std::move(prepare)) {}
  ~GlobalAreas();
  GlobalAreas(const GlobalAreas&) = delete;
  GlobalAreas& operator=(const GlobalAreas&) = delete;

  // Null if nothing lives there.
  Area* find(std::uint64_t address, const Op& op, Intent intent);
  void forget_malloc_block(std::uint64_t address);

  memory::Journal& journal;
  bool include_constants = false;

 private:
  const Launch& launch_;
  Prepare prepare_;
  std::mutex mutex_;
  std::map<std::uint64_t, Area> areas_;
};

// The areas as one CTA sees them.
class CtaAreas {
 public:
  // A variable or an allocation, as one op's addresses see it.
  struct Window {
    // Whether it is global memory that is all written and read-only, and that nobody follows.
    bool is_settled() const {
      return area->read_only.load(std::memory_order_relaxed) && !area->is_followed &&
             (area->written == nullptr || area->written->all());
    }

    Region region;
    Area* area = nullptr;  // Null for param memory, mostly for const, and where nothing lives.
    bool lasts = true;
    const lower::Extent* local = nullptr;
    isa::Space space = isa::Space::generic;  // Of the addresses.
  };

  CtaAreas(GlobalAreas& global, Cta& cta);

  // Shared and local memory become unwritten.
  void begin();
  Area& shared() { return shared_; }
  Area& local() { return local_; }
  Area& tensor() { return tensor_; }
  static constexpr std::uint64_t tensor_offset(std::uint64_t lane, std::uint64_t column) {
    return 4 * (lane / semantics::matrix::strip_lanes * semantics::matrix::tensor_columns + column);
  }

  // That of the region which the op has cached.
  const Window& planned_window(const Op& op, Intent intent) {
    const auto& [region, space] = cached_region(*cta_, op, intent);
    const Window& window = last_window(op, intent);
    if (window.region.host == region.host && window.region.address == region.address) [[likely]]
      return window;
    return window_at(op, {space, region.address, 1, 1, intent});
  }
  // It covers the request only if that is valid.
  const Window& window_at(const Op& op, const Request& request);

  LocalWritten local_written;

 private:
  Window& last_window(const Op& op, Intent intent) {
    return windows_[op.cache + (intent == Intent::read ? 0 : 1)];
  }
  Window open(const Op& op, const Request& request);

  GlobalAreas& global_;
  Cta* cta_;
  Area shared_, local_, tensor_;
  memory::Written shared_written_;
  std::vector<Window> windows_;  // The last of each op.
  Window passing_;               // One that does not last.
};

inline bool covers(const Region& region, std::uint64_t address, std::uint64_t bytes) {
  return bytes <= region.bytes && address - region.address <= region.bytes - bytes;
}

}  // namespace ptxemu::engine
