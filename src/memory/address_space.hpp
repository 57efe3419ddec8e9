// A device's global memory. Only the heap changes while a kernel runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <memory>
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

class AddressSpace {
 public:
  // Unless it `tracks_writes`, all memory counts as written.
  AddressSpace(std::uint64_t capacity, bool tracks_writes, std::shared_ptr<const Part> part);

  // Null if it has the addresses of the first part, whoever holds that.
  const std::shared_ptr<const Part>& part() const { return part_; }
  bool is_of_another_device(std::uint64_t address) const { return Part::is_of_another(part_.get(), address); }

  // From now on, allocations lie below 4 GiB.
  void narrow() { narrowed_ = true; }

  // These throw Error if the GPU or the host has no room. A variable starts as zeros that count as
  // written.
  Allocation& allocate(Allocation::Kind kind, std::uint64_t bytes, std::string name, std::string origin,
                       std::uint64_t alignment = 1);
  Allocation& allocate_on_host(bool is_variable, std::uint64_t bytes, std::string name, std::string origin);
  Allocation allocate_on_heap(std::uint64_t bytes);
  // Goes on from the addresses that `earlier` has reached.
  void follow(const AddressSpace& earlier) { wide_.follow(earlier.wide_); }

  // Throws Error if a part of the range is mapped already.
  const Allocation& map_host(std::span<std::byte> host, std::string name, std::string origin);
  void free(const Allocation& allocation);

  // The live allocation that holds all of the range, or null. Blocks of the heap are not among them.
  const Allocation* find(std::uint64_t address, std::uint64_t bytes) const;
  const Multicast* find_multicast(std::uint64_t address, std::uint64_t bytes) const;
  // It takes the place of those that it overlaps. One without copies only removes them.
  void set_multicast(Multicast range);
  // A description of what a stray address was probably meant for: live or freed, of the heap or not.
  std::optional<Allocation> nearest(std::uint64_t address) const;

  // Live or freed, and not of the heap.
  void for_each(const Arena::Visit& visit) const {
    for (const Arena* arena : {&wide_, &narrow_, &host_}) arena->for_each(visit);
  }

  std::uint64_t free_bytes() const { return capacity_ - used_; }
  // Marks what follows each row as padding.
  void set_rows(Allocation& allocation, std::uint64_t row_bytes, std::uint64_t pitch);
  bool has_padded_rows() const { return padded_ != 0; }

  bool tracks_writes() const { return tracks_writes_; }
  // Whether the host can change what a running kernel reads.
  bool shares_host_memory() const { return !host_.empty(); }
  Heap& heap() { return heap_; }

 private:
  std::shared_ptr<const Part> part_;
  std::uint64_t capacity_;
  bool tracks_writes_;
  std::uint64_t used_ = 0;
  std::uint64_t padded_ = 0;
  bool narrowed_ = false;
  HostPages host_pages_;
  Arena wide_;
  Arena narrow_;
  Arena host_;
  Heap heap_;
  std::vector<Multicast> multicasts_;
};

}  // namespace ptxemu::memory
