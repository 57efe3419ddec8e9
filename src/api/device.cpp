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
  return allocation.host + offset;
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

api::DeviceState& api::state_of(const Device& device) { return *device.state_; }

const api::DeviceState* api::device_of(const Memory& memory) { return memory.state_->device.get(); }

api::MemoryState::~MemoryState() {
  const std::lock_guard lock(device->mutex);
  device->memory.free(allocation);
}

Address Memory::address() const { return Address{state_->allocation.address}; }

std::size_t Memory::bytes() const { return state_->allocation.bytes; }

void Memory::read(std::span<std::byte> to, std::size_t offset) const {
  const std::lock_guard lock(state_->device->mutex);
  const std::byte* const from = part_of(*state_, offset, to.size());
  if (!to.empty()) std::memmove(to.data(), from, to.size());
}

void Memory::write(std::span<const std::byte> from, std::size_t offset) const {
  const std::lock_guard lock(state_->device->mutex);
  std::byte* const to = part_of(*state_, offset, from.size());
  if (from.empty()) return;
  std::memmove(to, from.data(), from.size());
  if (const auto& written = state_->allocation.written) written->set(offset, from.size());
}

void Memory::mark_unwritten(ByteRange range) const {
  const std::lock_guard lock(state_->device->mutex);
  part_of(*state_, range.offset, range.bytes);
  if (const auto& written = state_->allocation.written) written->set(range.offset, range.bytes, false);
}

std::vector<ByteRange> Memory::unwritten() const {
  const std::lock_guard lock(state_->device->mutex);
  memory::Written* const written = state_->allocation.written.get();
  if (written == nullptr) return {};
  written->catch_up_with_host(0, bytes());
  return written->holes();
}

Device::Device(const DeviceOptions& options)
    : Device(std::make_shared<api::DeviceState>(options, std::make_shared<memory::Part>()), 0) {}

Device Device::isolated(const DeviceOptions& options) {
  return {std::make_shared<api::DeviceState>(options, nullptr), 0};
}

Device Device::successor() const {
  Device next(std::make_shared<api::DeviceState>(state_->options, state_->memory.part()), 0);
  const std::lock_guard lock(state_->mutex);
  next.state_->memory.follow(state_->memory);
  return next;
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
  auto module = api::within_host_memory([&] { return api::load_module(state_, loaded.state_->code); });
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

Memory Device::allocate_bytes(std::size_t bytes, const std::string& name, const std::string& origin) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) -> auto& {
    return space.allocate(memory::Allocation::Kind::device, bytes, name, origin);
  });
}

Memory Device::allocate_rows(std::size_t row_bytes, std::size_t pitch, std::size_t rows,
                             const std::string& name, const std::string& origin) const {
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

Memory Device::allocate_managed(std::size_t bytes, const std::string& name, const std::string& origin) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) -> auto& {
    return space.allocate_on_host(false, bytes, name, origin);
  });
}

Memory Device::allocate_on_heap(std::size_t bytes) const {
  return api::make_memory(state_, [&](memory::AddressSpace& space) { return space.allocate_on_heap(bytes); });
}

Memory Device::map_host(std::span<std::byte> host, const std::string& name, const std::string& origin) const {
  return api::make_memory(
      state_, [&](memory::AddressSpace& space) -> auto& { return space.map_host(host, name, origin); });
}

void Device::read(std::span<std::byte> to, Address from) const {
  const std::lock_guard lock(state_->mutex);
  if (!to.empty()) std::memmove(to.data(), host_bytes(*state_, from, to.size()), to.size());
}

void Device::write(Address to, std::span<const std::byte> from) const {
  const std::lock_guard lock(state_->mutex);
  if (from.empty()) return;
  std::memmove(host_bytes(*state_, to, from.size()), from.data(), from.size());
  mark_written(*state_, to, from.size());
}

void Device::copy(Address to, Address from, std::size_t bytes) const {
  const std::lock_guard lock(state_->mutex);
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
  const std::lock_guard lock(state_->mutex);
  std::byte* const host = host_bytes(*state_, to, bytes);
  mark_written(*state_, to, bytes);
  std::ranges::copy(pattern, host);
  for (std::size_t done = pattern.size(); done < bytes; done *= 2)
    std::memcpy(host + done, host, std::min(done, bytes - done));
}

std::optional<AllocationInfo> Device::find(Address address) const {
  const std::lock_guard lock(state_->mutex);
  const memory::Allocation* allocation = state_->memory.find(static_cast<std::uint64_t>(address), 1);
  if (allocation == nullptr) return std::nullopt;
  const memory::Written* const written = allocation->written.get();
  return AllocationInfo{.address = Address{allocation->address},
                        .bytes = allocation->bytes,
                        .name = allocation->name,
                        .host = allocation->is_on_host(),
                        .written = written == nullptr || allocation->is_on_host() || !written->none()};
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
