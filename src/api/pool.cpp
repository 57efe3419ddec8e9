#include "ptxemu/pool.hpp"

#include <algorithm>

#include "api/state.hpp"

namespace ptxemu {
namespace {

using memory::DeclaredPool;

template <class Change>
void change_pools(const Device& device, const Change& change) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  change(state);
}

bool is_pool(const DeclaredPool& pool, PoolRange range) {
  return Address{pool.first} == range.first && pool.bytes == range.bytes;
}

void release_part(api::DeviceState& state, std::uint64_t first, DeclaredPool::Part& part) {
  if (std::exchange(part.is_freed, true)) return;
  const memory::Allocation* const allocation = state.memory.find(first, part.bytes);
  if (allocation != nullptr && allocation->written && !allocation->is_on_host())
    allocation->written->set(first - allocation->address, part.bytes, false);
}

}  // namespace

void add_pool(const Device& device, PoolRange pool) {
  change_pools(device, [&](api::DeviceState& state) {
    const auto place = std::ranges::lower_bound(state.pools, pool.bytes, {}, &DeclaredPool::bytes);
    state.pools.insert(place, {static_cast<std::uint64_t>(pool.first), pool.bytes, {}});
  });
}

void remove_pool(const Device& device, PoolRange pool) {
  change_pools(device, [&](api::DeviceState& state) {
    std::erase_if(state.pools, [&](const DeclaredPool& each) { return is_pool(each, pool); });
  });
}

void free_all_parts(const Device& device, PoolRange pool) {
  change_pools(device, [&](api::DeviceState& state) {
    for (DeclaredPool& each : state.pools) {
      if (!is_pool(each, pool)) continue;
      for (auto& [first, part] : each.parts) release_part(state, first, part);
    }
  });
}

void set_part(const Device& device, Address first, std::size_t bytes, const HostSite& origin) {
  const auto start = static_cast<std::uint64_t>(first);
  change_pools(device, [&](api::DeviceState& state) {
    const auto pool = std::ranges::find_if(state.pools, [&](const DeclaredPool& each) {
      return each.holds(start) && bytes <= each.first + each.bytes - start;
    });
    if (pool == state.pools.end() || bytes == 0) return;
    auto from = pool->part_before(start);
    if (from == pool->parts.end() || start - from->first >= from->second.bytes)
      from = pool->parts.lower_bound(start);
    pool->parts.erase(from, pool->parts.lower_bound(start + bytes));
    pool->parts[start] = {bytes, origin};
  });
}

void free_part(const Device& device, Address first) {
  change_pools(device, [&](api::DeviceState& state) {
    for (DeclaredPool& pool : state.pools) {
      const auto part = pool.parts.find(static_cast<std::uint64_t>(first));
      if (part != pool.parts.end() && !part->second.is_freed)
        return release_part(state, part->first, part->second);
    }
  });
}

}  // namespace ptxemu
