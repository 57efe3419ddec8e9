// Pinned and managed memory, which the host reaches by the same addresses.
//
// As on the device, allocations lie apart and an address is not used again soon. The host's writes cannot be
// watched, so to tell them the memory can start as a poison: a word that is a NaN as f32 and as half of an
// f64.
#pragma once

#include <cstdint>
#include <deque>
#include <map>

namespace ptxemu::memory {

// Whether the aligned word at that offset of an allocation has not been written since it was poisoned.
bool is_poisoned(const std::byte* allocation, std::uint64_t bytes, std::uint64_t offset);

class HostPages {
 public:
  HostPages() = default;
  ~HostPages();
  HostPages(const HostPages&) = delete;
  HostPages& operator=(const HostPages&) = delete;

  // Whether the next allocation of that size would.
  bool shares_pages(std::uint64_t bytes) const;
  // Zeros, or else poison. Throws std::bad_alloc.
  std::byte* allocate(std::uint64_t bytes, bool poisoned);
  void free(std::byte* first, std::uint64_t bytes);
  bool owns(std::byte* address) const {
    const auto after = slabs_.upper_bound(address);
    return after != slabs_.begin() && address < std::prev(after)->first + std::prev(after)->second.bytes;
  }

 private:
  // One mapping, whose addresses are handed out once. The gaps take no memory.
  struct Slab {
    std::uint64_t bytes = 0;
    std::uint64_t used = 0;
    std::uint64_t live = 0;
  };
  using Slabs = std::map<std::byte*, Slab>;

  Slabs::iterator add_slab(std::uint64_t least_bytes);
  void retire(Slabs::iterator slab);
  void release_oldest();
  void poison(std::byte* first, std::uint64_t bytes);

  Slabs slabs_;
  Slabs::iterator open_ = slabs_.end();
  std::deque<Slabs::iterator> retired_;  // They hold nothing, and only keep their addresses from being used.
  std::uint64_t retired_bytes_ = 0;
  std::uint64_t live_ = 0;
  int poison_file_ = -1;
};

}  // namespace ptxemu::memory
