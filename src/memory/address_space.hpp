// A device's global memory. Only the heap changes while a kernel runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memory/arena.hpp"
#include "memory/heap.hpp"
#include "memory/host_pages.hpp"

namespace ptxemu::memory {

// A device's hold on the lowest part of the address map that was free. If none is, devices share one.
class Part {
 public:
  Part();
  ~Part();
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;

  // Whether the address lies in a part that another device holds.
  static bool is_of_another(const Part* own, std::uint64_t address);

  const unsigned number;
};

// Addresses for multimem alone, each of which stands for that byte of all the copies.
struct Multicast {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::vector<std::uint64_t> copies;
};

// Makes those bytes of a live allocation zeros, where it can without the host's memory for them.
void clear(const Allocation& allocation, std::uint64_t offset, std::uint64_t bytes);

class AddressSpace;

// What the devices of one machine have in common.
struct SharedSpace {
  HostPages pages;
  Arena host{address_map::host};
  std::vector<const AddressSpace*> devices;  // By number. Null for one that has gone.
  std::vector<Multicast> multicasts;
};

class AddressSpace {
 public:
  // Unless it `tracks_writes`, all memory counts as written.
  // It takes the place of any other of that number.
  AddressSpace(std::uint64_t capacity, bool tracks_writes, std::shared_ptr<const Part> part,
               SharedSpace& shared, unsigned its_number);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  const unsigned number;
  std::uint32_t peers = 0;  // The devices whose memory its kernels may use, a bit for each.

  // Null if it has the addresses of the first part, whoever holds that.
  const std::shared_ptr<const Part>& part() const { return part_; }
  bool is_of_another_device(std::uint64_t address) const { return Part::is_of_another(part_.get(), address); }

  // From now on, allocations lie below 4 GiB.
  void narrow() { narrowed_ = true; }

  // These throw Error if the GPU or the host has no room. A variable starts as zeros that count as
  // written.
  Allocation& allocate(Allocation::Kind kind, std::uint64_t bytes, std::string name, HostSite origin,
                       std::uint64_t alignment = 1);
  Allocation& allocate_on_host(bool is_variable, std::uint64_t bytes, std::string name, HostSite origin);
  Allocation allocate_on_heap(std::uint64_t bytes);
  // Goes on from the addresses that `earlier` has reached.
  void follow(const AddressSpace& earlier) { wide_.follow(earlier.wide_); }

  // Throws Error if a part of the range is mapped already.
  const Allocation& map_host(std::span<std::byte> host, std::string name, HostSite origin);
  void free(const Allocation& allocation);
  void restrict_to(const Allocation& allocation, Allocation::Rights rights);

  // The machine's live allocation that holds all of the range, or null. Blocks of the heap are not among
  // them.
  const Allocation* find(std::uint64_t address, std::uint64_t bytes) const;
  const Multicast* find_multicast(std::uint64_t address, std::uint64_t bytes) const;
  // It takes the place of those that it overlaps. One without copies only removes them.
  void set_multicast(Multicast range);
  // Whether this device's kernels have the right.
  bool may_use(const Allocation& allocation, bool writes) const {
    if (allocation.rights)
      return ((writes ? allocation.rights->writers : allocation.rights->readers) >> number & 1) != 0;
    return allocation.owner == number || allocation.is_on_host() || (peers >> allocation.owner & 1) != 0;
  }
  // A description of what a stray address was probably meant for: live or freed, of the heap or not.
  std::optional<Allocation> nearest(std::uint64_t address) const;

  // Live or freed, and not of the heap.
  void for_each(const Arena::Visit& visit) const {
    for (const AddressSpace* device : shared_.devices) {
      if (device != nullptr) device->wide_.for_each(visit);
    }
    narrow_.for_each(visit);
    shared_.host.for_each(visit);
  }

  std::uint64_t free_bytes() const { return capacity_ - used_; }
  // Marks what follows each row as padding.
  void set_rows(Allocation& allocation, std::uint64_t row_bytes, std::uint64_t pitch);
  bool has_padded_rows() const { return padded_ != 0; }

  bool tracks_writes() const { return tracks_writes_; }
  Heap& heap() { return heap_; }

 private:
  // Of whichever device the address is.
  const Arena* wide_arena_for(std::uint64_t address) const;

  std::shared_ptr<const Part> part_;
  SharedSpace& shared_;
  std::uint64_t capacity_;
  bool tracks_writes_;
  std::uint64_t used_ = 0;
  std::uint64_t padded_ = 0;
  bool narrowed_ = false;

  Arena wide_;
  Arena narrow_;

  Heap heap_;
};

}  // namespace ptxemu::memory
