#include "ptxemu/sharing.hpp"

#include <algorithm>
#include <cstring>

#include "api/state.hpp"

namespace ptxemu {
namespace {

// Pages of zeros are left out, so that they take no memory.
void copy_sparsely(std::byte* to, const std::byte* from, std::size_t bytes) {
  static constexpr std::array<std::byte, 4096> zeros{};
  for (std::size_t at = 0; at < bytes; at += zeros.size()) {
    const std::size_t count = std::min(zeros.size(), bytes - at);
    if (std::memcmp(from + at, zeros.data(), count) != 0) std::memcpy(to + at, from + at, count);
  }
}

}  // namespace

void share_memory(const Memory& memory, int file, bool fills_file) {
  api::MemoryState& state = api::state_of(memory);
  api::Machine& machine = *state.device->machine;
  const std::lock_guard lock(machine.mutex);
  auto* const live = const_cast<memory::Allocation*>(state.device->memory.find(state.allocation.address, 1));
  if (live == nullptr || live->kind != memory::Allocation::Kind::device || live->bytes == 0)
    throw Error(Status::invalid_value, "only the device's own memory can be shared, and only once");
  if (fills_file && machine.has_launch_put_aside())
    throw Error(Status::not_supported, "to share memory while a kernel waits is not implemented");
  std::byte* const mapped =
      (machine.file_of_allocation[live->address] = machine.shared_files.add(file, live->bytes))->pages;
  if (fills_file) copy_sparsely(mapped, live->host, live->bytes);
  live->host = mapped;
  live->kind = memory::Allocation::Kind::shared;
  live->storage = {};
  live->written = nullptr;
  state.allocation = live->description();
}

std::shared_ptr<void> take_turns(const Device& device, int file) {
  api::Machine& machine = *api::state_of(device)->machine;
  const std::lock_guard lock(machine.mutex);
  return machine.shared_files.add(file, 0);
}

}  // namespace ptxemu
