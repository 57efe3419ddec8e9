#include "memory/arena.hpp"

#include <algorithm>
#include <utility>

#include "memory/windows.hpp"

namespace ptxemu::memory {
namespace {

constexpr std::size_t remembered_frees = 1 << 16;
constexpr std::uint64_t crowded_gap = 128;
constexpr std::uint64_t crowding = 4;

std::uint64_t distance(const Allocation& allocation, std::uint64_t address) {
  if (address < allocation.address) return allocation.address - address;
  const std::uint64_t offset = address - allocation.address;
  return offset < allocation.bytes ? 0 : offset - allocation.bytes + 1;
}

}  // namespace

std::optional<std::uint64_t> Arena::first_fit(std::uint64_t from, std::uint64_t bytes,
                                              std::uint64_t alignment, std::uint64_t gap) const {
  auto next = live_.upper_bound(from);
  if (next != live_.begin()) --next;
  std::uint64_t address = align_up(from, alignment);
  for (; next != live_.end() && address + bytes + gap > next->first; ++next) {
    address = std::max(address, align_up(next->first + next->second.bytes + gap, alignment));
  }
  return address + bytes <= end_ ? std::optional(address) : std::nullopt;
}

std::optional<std::uint64_t> Arena::place(std::uint64_t bytes, std::uint64_t alignment) {
  if (bytes > end_ - first_) return std::nullopt;
  auto address = first_fit(cursor.address, bytes, alignment, cursor.gap);
  // At the end it starts again, and moves neighbours closer together until there is room.
  for (std::uint64_t gap = gap_; !address && gap >= crowded_gap; gap /= crowding) {
    address = first_fit(first_, bytes, alignment, gap);
    if (address) cursor.gap = gap;
  }
  if (address) cursor.address = *address + bytes + cursor.gap;
  return address;
}

bool Arena::overlaps(std::uint64_t address, std::uint64_t bytes) const {
  const auto next = live_.lower_bound(address);
  return (next != live_.end() && next->first - address < bytes) || find(address, 1) != nullptr;
}

Allocation& Arena::add(Allocation allocation) {
  const std::uint64_t address = allocation.address;
  freed_.erase(freed_.lower_bound(address), freed_.upper_bound(address + allocation.bytes));
  return live_.emplace(address, std::move(allocation)).first->second;
}

void Arena::free(std::uint64_t address) {
  auto node = live_.extract(address);
  if (!node) return;
  node.mapped().host = nullptr;
  node.mapped().storage = {};
  node.mapped().written = nullptr;
  try {
    freed_in_order_.push_back(address);
  } catch (const std::bad_alloc&) {
    return;  // To free cannot fail, so this one is forgotten.
  }
  freed_.insert(std::move(node));
  if (freed_in_order_.size() > remembered_frees) {
    freed_.erase(freed_in_order_.front());
    freed_in_order_.pop_front();
  }
}

const Allocation* Arena::find(std::uint64_t address, std::uint64_t bytes) const {
  auto next = live_.upper_bound(address);
  if (next == live_.begin()) return nullptr;
  const Allocation& candidate = (--next)->second;
  return candidate.holds(address, bytes) ? &candidate : nullptr;
}

const Allocation* Arena::nearest(std::uint64_t address, std::uint64_t reach) const {
  const Allocation* best = nullptr;
  const auto consider = [&](const Allocation& allocation) {
    if (distance(allocation, address) < reach) {
      best = &allocation;
      reach = distance(allocation, address);
    }
  };
  for (const Allocations* allocations : {&live_, &freed_}) {
    const auto next = allocations->upper_bound(address);
    if (next != allocations->begin()) consider(std::prev(next)->second);
    if (next != allocations->end()) consider(next->second);
  }
  return best;
}

}  // namespace ptxemu::memory
