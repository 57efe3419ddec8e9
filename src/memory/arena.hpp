// A range of device addresses, and the allocations in it.
//
// Allocations lie far apart and an address is not used again soon. So an overrun cannot land in a
// neighbour, a stale pointer stays stale, and a report can name the allocation that was meant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <functional>
#include "host/address_map.hpp"
#include "memory/pages.hpp"
#include "memory/written.hpp"
#include "ptxemu/site.hpp"

namespace ptxemu::memory {

struct Allocation {
  enum class Kind : std::uint8_t {
    device,
    host,     // The program's own, which it has registered.
    managed,  // Or pinned: ours, at its host address.
    variable,
    heap,
    shared,  // The device's, in a file that other processes map too.
  };

  Kind kind = Kind::device;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::byte* host = nullptr;  // Null once it is freed.
  Pages storage;              // Empty if the bytes belong to someone else.
  std::string name;
  HostSite origin;  // Where it was allocated.

  std::shared_ptr<Written> written;  // Null if it counts as written.
  // If it was asked for as rows, their bytes, and those from one to the next.
  std::uint64_t row_bytes = 0;
  std::uint64_t pitch = 0;

  // Devices, a bit for each.
  struct Rights {
    std::uint32_t readers = 0, writers = 0;
  };
  unsigned owner = 0;  // The number of its device.
  std::optional<Rights>
      rights;  // Without them, its device and that one's peers may use it, or all if on the host.
  bool has_own_pages = false;  // On the host: nothing else lies in its first and its last.

  bool is_on_host() const { return reinterpret_cast<std::uintptr_t>(host) == address; }
  // Whether its bytes can change unseen.
  bool is_open() const { return is_on_host() || kind == Kind::shared; }
  bool freed() const { return host == nullptr; }
  // A copy that owns no bytes.
  Allocation description() const {
    return {.kind = kind,
            .address = address,
            .bytes = bytes,
            .host = host,
            .name = name,
            .origin = origin,
            .written = written,
            .row_bytes = row_bytes,
            .pitch = pitch,
            .owner = owner};
  }
  bool holds(std::uint64_t first, std::uint64_t count) const {
    return count <= bytes && first - address <= bytes - count;
  }
};

class Arena {
 public:
  // Where the next allocation is tried.
  struct Cursor {
    std::uint64_t address = 0;
    std::uint64_t gap = 0;
  };

  explicit Arena(address_map::Range range)
      : cursor{range.first, range.gap}, first_(range.first), end_(range.end), gap_(range.gap) {}

  bool covers(std::uint64_t address) const { return address >= first_ && address < end_; }

  void follow(const Arena& earlier) { cursor = earlier.cursor; }

  // An address at which that many bytes fit; none if the arena is full.
  std::optional<std::uint64_t> place(std::uint64_t bytes, std::uint64_t alignment);
  bool overlaps(std::uint64_t address, std::uint64_t bytes) const;

  Allocation& add(Allocation allocation);
  // Gives up the storage, and remembers the allocation for a while.
  void free(std::uint64_t address);
  // As if it had never been added.
  void forget(std::uint64_t address) { live_.erase(address); }

  // The live allocation that holds all of the range, or null.
  const Allocation* find(std::uint64_t address, std::uint64_t bytes) const;
  // The allocation, live or freed, that lies closest; null if there is none within `reach`.
  const Allocation* nearest(std::uint64_t address, std::uint64_t reach) const;
  bool empty() const { return live_.empty(); }
  // Live or freed.
  using Visit = std::function<void(const Allocation&)>;
  void for_each(const Visit& visit) const {
    for (const Allocations* all : {&live_, &freed_}) {
      for (const auto& [address, allocation] : *all) visit(allocation);
    }
  }

  Cursor cursor;

 private:
  using Allocations = std::map<std::uint64_t, Allocation>;

  std::optional<std::uint64_t> first_fit(std::uint64_t from, std::uint64_t bytes, std::uint64_t alignment,
                                         std::uint64_t gap) const;

  std::uint64_t first_, end_, gap_;
  Allocations live_;
  Allocations freed_;
  std::deque<std::uint64_t> freed_in_order_;
};

}  // namespace ptxemu::memory
