// The memory behind a kernel's malloc and free. All host threads of a launch use it at once.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>

#include "memory/arena.hpp"
#include "memory/pages.hpp"

namespace ptxemu::memory {

class Heap {
 public:
  // What it takes to go back to an earlier state.
  struct Changes {
    std::map<std::uint64_t, Allocation> freed;  // Of the blocks that there were, by address.
    std::set<std::uint64_t> allocated;          // And still live.
    std::optional<std::map<std::uint64_t, std::uint64_t>> vacant;  // None until it changes.
    Arena::Cursor wide, narrow;
  };

  Heap(bool tracks_writes, unsigned part);

  std::uint64_t capacity() const { return capacity_; }
  // False if it holds a block already.
  bool resize(std::uint64_t bytes);

  // 0 if there is no room.
  std::uint64_t allocate(std::uint64_t bytes, unsigned address_bits, HostSite origin);
  // False if no live block begins there.
  bool free(std::uint64_t address);

  bool covers(std::uint64_t address) const { return wide_.covers(address) || narrow_.covers(address); }
  // The host's bytes for a range that lies in one live block, or null. They outlast the block.
  std::byte* find(std::uint64_t address, std::uint64_t bytes) const;
  // A description of the block, live or freed, that lies closest.
  std::optional<Allocation> nearest(std::uint64_t address) const;

  // Until it is called with null.
  void note_changes_in(Changes* changes) { changes_ = changes; }
  void undo(Changes& changes);
  // The block that held the address, or ended at it, before those changes.
  std::optional<Allocation> block_before(const Changes& changes, std::uint64_t address) const;
  // With those that were freed lately.
  void for_each_block_before(const Changes& changes, const Arena::Visit& visit) const;

 private:
  Arena& arena_of(std::uint64_t address) { return narrow_.covers(address) ? narrow_ : wide_; }
  void prepare_change();

  bool tracks_writes_;
  Changes* changes_ = nullptr;
  std::uint64_t capacity_ = std::uint64_t{8} << 20;
  mutable std::shared_mutex mutex_;
  Pages storage_;
  std::map<std::uint64_t, std::uint64_t> vacant_;  // From an offset in the storage to a length.
  Arena wide_;
  Arena narrow_;
};

}  // namespace ptxemu::memory
