#include "memory/heap.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "host/address_map.hpp"
#include "memory/windows.hpp"
#include "ptxemu/device.hpp"

namespace ptxemu::memory {
namespace {

std::uint64_t footprint(std::uint64_t bytes) {
  return align_up(std::max<std::uint64_t>(bytes, 1), heap_alignment);
}

}  // namespace

Heap::Heap(bool tracks_writes, unsigned part)
    : tracks_writes_(tracks_writes),
      wide_(address_map::in_part(address_map::wide_heap, part)),
      narrow_(address_map::narrow_heap) {}

bool Heap::resize(std::uint64_t bytes) {
  const std::unique_lock lock(mutex_);
  if (!wide_.empty() || !narrow_.empty()) return false;
  capacity_ = bytes;
  storage_ = {};
  return true;
}

std::uint64_t Heap::allocate(std::uint64_t bytes, unsigned address_bits, HostSite origin) {
  const std::unique_lock lock(mutex_);
  if (bytes > capacity_) return 0;
  if (storage_.data() == nullptr) {
    storage_ = Pages(capacity_);
    vacant_ = {{0, capacity_}};
  }
  prepare_change();
  const std::uint64_t size = footprint(bytes);
  const auto room = std::ranges::find_if(vacant_, [&](const auto& range) { return range.second >= size; });
  if (room == vacant_.end()) return 0;
  Arena& arena = address_bits == 32 ? narrow_ : wide_;
  const auto address = arena.place(size, heap_alignment);
  if (!address) return 0;

  const auto [offset, length] = *room;
  vacant_.erase(room);
  if (length > size) vacant_.emplace(offset + size, length - size);
  arena.add({.kind = Allocation::Kind::heap,
             .address = *address,
             .bytes = bytes,
             .host = storage_.data() + offset,
             .origin = std::move(origin),
             .written = tracks_writes_ ? std::make_shared<Written>(bytes) : nullptr});
  if (changes_ != nullptr) changes_->allocated.insert(*address);
  return *address;
}

bool Heap::free(std::uint64_t address) {
  const std::unique_lock lock(mutex_);
  Arena& arena = arena_of(address);
  const Allocation* block = arena.find(address, 0);
  if (block == nullptr || block->address != address) return false;

  prepare_change();
  if (changes_ != nullptr && changes_->allocated.erase(address) == 0)
    changes_->freed.emplace(address, block->description());
  auto range = vacant_.emplace(block->host - storage_.data(), footprint(block->bytes)).first;
  const auto join_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == vacant_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    vacant_.erase(next);
  };
  join_next(range);
  if (range != vacant_.begin()) join_next(std::prev(range));
  arena.free(address);
  return true;
}

void Heap::prepare_change() {
  if (changes_ != nullptr && !changes_->vacant)
    *changes_ = {.vacant = vacant_, .wide = wide_.cursor, .narrow = narrow_.cursor};
}

void Heap::undo(Changes& changes) {
  if (!changes.vacant) return;
  const std::unique_lock lock(mutex_);
  for (const std::uint64_t address : changes.allocated) arena_of(address).forget(address);
  for (auto& [address, block] : changes.freed) arena_of(address).add(std::move(block));
  vacant_ = std::move(*changes.vacant);
  wide_.cursor = changes.wide;
  narrow_.cursor = changes.narrow;
}

std::optional<Allocation> Heap::block_before(const Changes& changes, std::uint64_t address) const {
  if (const auto next = changes.freed.upper_bound(address); next != changes.freed.begin()) {
    if (const Allocation& freed = std::prev(next)->second; freed.holds(address, 0))
      return freed.description();
  }
  auto block = nearest(address);
  if (block && (block->freed() || !block->holds(address, 0) || changes.allocated.contains(block->address)))
    block.reset();
  return block;
}

void Heap::for_each_block_before(const Changes& changes, const Arena::Visit& visit) const {
  const std::shared_lock lock(mutex_);
  for (const Arena* arena : {&wide_, &narrow_}) {
    arena->for_each([&](const Allocation& block) {
      if (!changes.allocated.contains(block.address) && !changes.freed.contains(block.address)) visit(block);
    });
  }
  for (const auto& [address, block] : changes.freed) visit(block);
}

std::byte* Heap::find(std::uint64_t address, std::uint64_t bytes) const {
  const std::shared_lock lock(mutex_);
  const Allocation* block = (narrow_.covers(address) ? narrow_ : wide_).find(address, bytes);
  return block != nullptr ? block->host + (address - block->address) : nullptr;
}

std::optional<Allocation> Heap::nearest(std::uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const Allocation* block = (narrow_.covers(address) ? narrow_ : wide_).nearest(address, UINT32_MAX);
  return block != nullptr ? std::optional(block->description()) : std::nullopt;
}

}  // namespace ptxemu::memory
