#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "api/host_memory.hpp"
#include "api/state.hpp"
#include "host/files.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

// The host's bytes for a range of the device. The caller holds the mutex.
std::byte* host_bytes(api::DeviceState& device, Address at, std::size_t bytes) {
  const auto address = static_cast<std::uint64_t>(at);
  if (const memory::Allocation* allocation = device.memory.find(address, bytes)) {
    device.machine->timeline.open(*allocation);
    return allocation->host + (address - allocation->address);
  }
  std::string message = fmt::format("the {} at {:#x} lie in no allocation", counted(bytes, "byte"), address);
  if (device.memory.is_of_another_device(address)) {
    message += " of this device, but in the memory of another";
  } else if (const auto nearest = device.memory.nearest(address)) {
    message += fmt::format(": the nearest{} has {} at {:#x}", nearest->freed() ? ", which is freed," : "",
                           counted(nearest->bytes, "byte"), nearest->address);
  }
  throw Error(Status::invalid_value, message);
}

// The state of the allocation that holds the range, if it is tracked, and the range's offset in it.
std::pair<memory::Written*, std::uint64_t> written_state(api::DeviceState& device, Address at,
                                                         std::size_t bytes) {
  const auto address = static_cast<std::uint64_t>(at);
  const memory::Allocation& allocation = *device.memory.find(address, bytes);
  return {allocation.written.get(), address - allocation.address};
}

void mark_written(api::DeviceState& device, Address at, std::size_t bytes) {
  if (const auto [written, offset] = written_state(device, at, bytes); written != nullptr)
    written->set(offset, bytes);
}

// The host's bytes for a part of the memory. The caller holds the mutex.
std::byte* part_of(const api::MemoryState& memory, std::size_t offset, std::size_t bytes) {
  const memory::Allocation& allocation = memory.allocation;
  if (!allocation.holds(allocation.address + offset, bytes)) {
    throw Error(Status::invalid_value,
                fmt::format("{} at offset {} do not fit in memory of {}", counted(bytes, "byte"), offset,
                            counted(allocation.bytes, "byte")));
  }
  if (allocation.kind == memory::Allocation::Kind::heap &&
      memory.device->memory.heap().find(allocation.address, 0) == nullptr)
    throw Error(Status::invalid_value, "a kernel has freed the block");
  memory.device->machine->timeline.open(allocation);
  return allocation.host + offset;
}

AllocationInfo info_of(const memory::Allocation& allocation) {
  const memory::Written* const written = allocation.written.get();
  return {.address = Address{allocation.address},
          .bytes = allocation.bytes,
          .name = allocation.name,
          .host = allocation.is_on_host(),
          .written = written == nullptr || allocation.is_on_host() || !written->none(),
          .device = allocation.owner,
          .freed = allocation.freed() || (allocation.rights && allocation.rights->readers == 0)};
}

template <class Check>
Module load_checked(const std::shared_ptr<api::DeviceState>& device, std::span<const std::string_view> images,
                    std::span<const std::string> ptxas_options, const Check& check) {
  return Module(api::within_host_memory([&] {
    auto module = api::load_module(device, check());
    module->registers = std::make_shared<api::Registers>(images, device->gpu, ptxas_options);
    module->placement.fuses = module->registers->options_permit_fusion();
    return module;
  }));
}

}  // namespace

const std::shared_ptr<api::DeviceState>& api::state_of(const Device& device) { return device.state_; }

Device api::handle_of(std::shared_ptr<DeviceState> state) { return {std::move(state), 0}; }

api::MemoryState& api::state_of(const Memory& memory) { return *memory.state_; }

const api::DeviceState* api::device_of(const Memory& memory) { return state_of(memory).device.get(); }

api::MemoryState::~MemoryState() {
  const std::lock_guard lock(device->mutex);
  device->machine->free(std::shared_ptr<memory::AddressSpace>(device, &device->memory), allocation);
}

Address Memory::address() const { return Address{state_->allocation.address}; }

std::size_t Memory::bytes() const { return state_->allocation.bytes; }

void Memory::read(std::span<std::byte> to, std::size_t offset) const {
  const api::HostAccess access(*state_->device->machine);
  const std::byte* const from = part_of(*state_, offset, to.size());
  if (!to.empty()) std::memmove(to.data(), from, to.size());
}

void Memory::write(std::span<const std::byte> from, std::size_t offset) const {
  const api::HostAccess access(*state_->device->machine);
  std::byte* const to = part_of(*state_, offset, from.size());
  if (from.empty()) return;
  std::memmove(to, from.data(), from.size());
  if (const auto& written = state_->allocation.written) written->set(offset, from.size());
}

void Memory::mark_unwritten(ByteRange range) const {
  const api::HostAccess access(*state_->device->machine);
  part_of(*state_, range.offset, range.bytes);
  if (const auto& written = state_->allocation.written) written->set(range.offset, range.bytes, false);
}

void Memory::restrict_to(std::uint32_t readers, std::uint32_t writers) const {
  const std::lock_guard lock(state_->device->mutex);
  state_->device->memory.restrict_to(state_->allocation, {readers, writers});
}

std::vector<ByteRange> Memory::unwritten() const {
  const api::HostAccess access(*state_->device->machine);
  memory::Written* const written = state_->allocation.written.get();
  if (written == nullptr) return {};
  part_of(*state_, 0, 0);
  written->catch_up_with_host(0, bytes());
  return written->holes();
}

Device::Device(const DeviceOptions& options)
    : Device(std::make_shared<api::DeviceState>(options, std::make_shared<memory::Part>()), 0) {}

Device Device::isolated(const DeviceOptions& options) {
  return {std::make_shared<api::DeviceState>(options, nullptr), 0};
}

Device Device::successor() const {
  const std::lock_guard lock(state_->mutex);
  Device next(
      std::make_shared<api::DeviceState>(state_->options, state_->memory.part(), state_->machine, number()),
      0);
  next.state_->memory.follow(state_->memory);
  return next;
}

Device Device::add_sibling() const {
  const std::lock_guard lock(state_->mutex);
  const auto next = static_cast<unsigned>(state_->machine->space.devices.size());
  if (next == most_devices)
    throw Error(Status::invalid_value, fmt::format("a machine can have at most {} devices", most_devices));
  if (!state_->memory.part()) throw Error(Status::invalid_value, "an isolated device can have no sibling");
  return {std::make_shared<api::DeviceState>(state_->options, std::make_shared<memory::Part>(),
                                             state_->machine, next),
          0};
}

unsigned Device::number() const { return state_->memory.number; }

void Device::set_peer_access(const Device& peer, bool allowed) const {
  if (peer.state_->machine != state_->machine)
    throw Error(Status::invalid_value, "the peer is no sibling of the device");
  const std::lock_guard lock(state_->mutex);
  const std::uint32_t bit = 1u << peer.number();
  state_->memory.peers = allowed ? state_->memory.peers | bit : state_->memory.peers & ~bit;
}

const Gpu& Device::gpu() const { return state_->gpu; }

const Driver& Device::driver() const { return state_->driver; }

Module Device::load(std::string_view image, const std::string& name, std::uint32_t first_line) const {
  return load_checked(state_, {&image, 1}, {},
                      [&] { return api::check_image(image, name, first_line, gpu(), driver()); });
}

Module Device::load(const Module& loaded) const {
  const api::DeviceState& other = *loaded.state_->device;
  if (&other.gpu != &gpu() || &other.driver != &driver())
    throw Error(Status::invalid_value, "the module was checked for another GPU or driver");
  const bool is_sibling = other.machine == state_->machine && other.memory.number != number();
  auto module = api::within_host_memory([&] {
    return api::load_module(state_, loaded.state_->code, is_sibling ? loaded.state_.get() : nullptr);
  });
  module->registers = loaded.state_->registers;
  module->placement.fuses = loaded.state_->placement.fuses;
  return Module(std::move(module));
}

Module Device::load_file(const std::filesystem::path& path) const {
  return load(api::within_host_memory([&] { return host::FileContents(path); }).bytes(), path.string());
}

Module Device::link(std::span<const std::string_view> images, const std::string& name,
                    std::span<const std::string> ptxas_options) const {
  return load_checked(state_, images, ptxas_options,
                      [&] { return api::link_images(images, name, gpu(), driver()); });
}

Memory Device::allocate_bytes(std::size_t bytes, const std::string& name, const HostSite& origin) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) -> auto& {
    return space.allocate(memory::Allocation::Kind::device, bytes, name, origin);
  });
}

Memory Device::allocate_rows(std::size_t row_bytes, std::size_t pitch, std::size_t rows,
                             const std::string& name, const HostSite& origin) const {
  if (row_bytes > pitch)
    throw Error(Status::invalid_value, fmt::format("a row of {} is longer than its pitch of {}",
                                                   counted(row_bytes, "byte"), with_commas(pitch)));
  return api::make_memory(state_, [&](memory::AddressSpace& space) -> auto& {
    const std::size_t bytes = pitch != 0 && rows > SIZE_MAX / pitch ? SIZE_MAX : rows * pitch;
    memory::Allocation& allocation = space.allocate(memory::Allocation::Kind::device, bytes, name, origin);
    space.set_rows(allocation, row_bytes, pitch);
    return allocation;
  });
}

Memory Device::allocate_managed(std::size_t bytes, const std::string& name, const HostSite& origin) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) -> auto& {
    return space.allocate_on_host(false, bytes, name, origin);
  });
}

Memory Device::allocate_on_heap(std::size_t bytes) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) { return space.allocate_on_heap(bytes); });
}

Memory Device::map_host(std::span<std::byte> host, const std::string& name, const HostSite& origin) const {
  return api::make_memory(
      state_, [&](memory::AddressSpace& space) -> auto& { return space.map_host(host, name, origin); });
}

void Device::read(std::span<std::byte> to, Address from) const {
  const api::HostAccess access(*state_->machine);
  if (!to.empty()) std::memmove(to.data(), host_bytes(*state_, from, to.size()), to.size());
}

void Device::write(Address to, std::span<const std::byte> from) const {
  const api::HostAccess access(*state_->machine);
  if (from.empty()) return;
  std::memmove(host_bytes(*state_, to, from.size()), from.data(), from.size());
  mark_written(*state_, to, from.size());
}

void Device::copy(Address to, Address from, std::size_t bytes) const {
  const api::HostAccess access(*state_->machine);
  if (bytes == 0) return;
  std::byte* const target = host_bytes(*state_, to, bytes);
  const std::byte* const origin = host_bytes(*state_, from, bytes);
  const auto [source, source_offset] = written_state(*state_, from, bytes);
  if (source != nullptr) source->catch_up_with_host(source_offset, bytes);
  std::memmove(target, origin, bytes);
  if (const auto [written, offset] = written_state(*state_, to, bytes); written != nullptr)
    written->copy(offset, source, source_offset, bytes);
}

void Device::fill(Address to, std::span<const std::byte> pattern, std::size_t count) const {
  if (count == 0 || pattern.empty()) return;
  const std::size_t bytes = count > SIZE_MAX / pattern.size() ? SIZE_MAX : count * pattern.size();
  const api::HostAccess access(*state_->machine);
  std::byte* const host = host_bytes(*state_, to, bytes);
  if (std::ranges::all_of(pattern, [](std::byte each) { return each == std::byte{}; })) {
    const memory::Allocation& allocation = *state_->memory.find(static_cast<std::uint64_t>(to), bytes);
    memory::clear(allocation, static_cast<std::uint64_t>(host - allocation.host), bytes);
  } else {
    std::ranges::copy(pattern, host);
    for (std::size_t done = pattern.size(); done < bytes; done *= 2)
      std::memcpy(host + done, host, std::min(done, bytes - done));
  }
  mark_written(*state_, to, bytes);
}

std::optional<AllocationInfo> Device::find(Address address) const {
  const std::lock_guard lock(state_->mutex);
  const memory::Allocation* allocation = state_->memory.find(static_cast<std::uint64_t>(address), 1);
  return allocation != nullptr ? std::optional(info_of(*allocation)) : std::nullopt;
}

std::optional<AllocationInfo> Device::nearest(Address address) const {
  const std::lock_guard lock(state_->mutex);
  const auto allocation = state_->memory.nearest(static_cast<std::uint64_t>(address));
  if (!allocation) return std::nullopt;
  // The host may have put those addresses to another use.
  const bool was_on_host = allocation->freed() && (allocation->kind == memory::Allocation::Kind::host ||
                                                   allocation->kind == memory::Allocation::Kind::managed);
  if (was_on_host && !state_->machine->space.pages.owns(reinterpret_cast<std::byte*>(allocation->address)))
    return std::nullopt;
  AllocationInfo info = info_of(*allocation);
  info.origin = allocation->origin.text();
  return info;
}

ServicesUsed Device::services_used() const {
  const std::lock_guard lock(state_->mutex);
  return state_->services_used;
}

std::size_t Device::free_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->memory.free_bytes();
}

std::size_t Device::stack_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->stack_bytes;
}

void Device::set_stack_bytes(std::size_t bytes) const {
  if (bytes > gpu().limits.local_per_thread) {
    throw Error(Status::invalid_value,
                fmt::format("a stack of {} is more than the {} of local memory that a thread can have",
                            counted(bytes, "byte"), with_commas(gpu().limits.local_per_thread)));
  }
  const std::lock_guard lock(state_->mutex);
  state_->stack_bytes = bytes;
}

std::size_t Device::heap_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->memory.heap().capacity();
}

void Device::set_heap_bytes(std::size_t bytes) const {
  const std::lock_guard lock(state_->mutex);
  if (bytes > state_->memory.free_bytes()) {
    throw Error(Status::out_of_memory,
                fmt::format("a heap of {} is more than the GPU has free", counted(bytes, "byte")));
  }
  if (!state_->memory.heap().resize(bytes)) {
    throw Error(Status::invalid_value, "the heap cannot change its size while it holds a block");
  }
}

}  // namespace ptxemu
