#include "ptxemu/recall.hpp"

#include <fmt/core.h>

#include "api/host_memory.hpp"
#include "api/state.hpp"

namespace ptxemu {
namespace {

const memory::Journal& complete_journal(const api::DeviceState& device) {
  if (device.journal->is_complete()) return *device.journal;
  throw Error(Status::out_of_memory,
              fmt::format("it has overwritten more memory than can be kept, which is at most {} GiB",
                          memory::Journal::most_kept_bytes >> 30));
}

RecalledContents rewound(const memory::Journal& journal, const memory::Allocation& allocation) {
  RecalledContents contents;
  const auto state_before = [&](std::span<std::byte> bytes) {
    memory::Written state(allocation.bytes, allocation.is_on_host() ? bytes.data() : nullptr);
    state.copy(0, allocation.written.get(), 0, allocation.bytes);
    journal.rewind(allocation, bytes, &state);
    state.catch_up_with_host(0, bytes.size());
    return state;
  };
  if (!allocation.is_on_host() && state_before({}).none()) return {.unwritten = {{0, allocation.bytes}}};
  contents.bytes.assign(allocation.host, allocation.host + allocation.bytes);
  contents.unwritten = state_before(contents.bytes).holes();
  return contents;
}

}  // namespace

std::vector<RecalledAllocation> recall_allocations(const Device& device) {
  api::DeviceState& state = *api::state_of(device);
  const std::lock_guard lock(state.mutex);
  return api::within_host_memory([&] {
    std::vector<RecalledAllocation> all;
    const auto add = [&](const memory::Allocation& each) {
      using enum memory::Allocation::Kind;
      all.push_back({.address = Address{each.address},
                     .bytes = each.bytes,
                     .freed = each.freed(),
                     .host = each.kind == host || each.kind == managed,
                     .on_heap = each.kind == heap,
                     .row_bytes = each.row_bytes,
                     .pitch = each.pitch});
    };
    state.memory.for_each(add);
    complete_journal(state).for_each_block_before(add);
    return all;
  });
}

RecalledContents recall_contents(const Device& device, const RecalledAllocation& allocation) {
  api::DeviceState& state = *api::state_of(device);
  const api::HostAccess access(*state.machine);
  state.machine->timeline.open_all();
  const memory::Journal& journal = complete_journal(state);
  const auto address = static_cast<std::uint64_t>(allocation.address);
  const std::optional<memory::Allocation> block = journal.block_before(address);
  const memory::Allocation* const live = block ? &*block : state.memory.find(address, allocation.bytes);
  if (live == nullptr || live->address != address)
    throw Error(Status::invalid_value, fmt::format("no allocation began at {:#x}", address));
  return api::within_host_memory([&] { return rewound(journal, *live); });
}

}  // namespace ptxemu
