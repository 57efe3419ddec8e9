#include "memory/address_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

#include "memory/windows.hpp"
#include "ptxemu/status.hpp"
#include "report/text.hpp"

namespace ptxemu::memory {
namespace {

constexpr std::uint64_t allocation_alignment = 512;  // As the driver's allocator gives.
constexpr std::uint64_t host_reach = 1 << 20;        // Host mappings lie close together.

[[noreturn]] void refuse_allocation(std::uint64_t bytes, const std::string& reason) {
  throw Error(Status::out_of_memory, fmt::format("cannot allocate {}: {}", counted(bytes, "byte"), reason));
}

Pages host_pages(std::uint64_t bytes) {
  try {
    return Pages(bytes);
  } catch (const std::bad_alloc&) {
    refuse_allocation(bytes, "the host is out of memory");
  }
}

}  // namespace

AddressSpace::AddressSpace(std::uint64_t capacity)
    : capacity_(capacity), wide_(address_map::wide), narrow_(address_map::narrow), host_(address_map::host) {}

const Allocation& AddressSpace::allocate(Allocation::Kind kind, std::uint64_t bytes, std::string name,
                                         std::string origin, std::uint64_t alignment) {
  if (bytes > free_bytes()) {
    refuse_allocation(bytes, fmt::format("the GPU has {} free", counted(free_bytes(), "byte")));
  }
  Arena& arena = narrowed_ ? narrow_ : wide_;
  const auto address = arena.place(bytes, std::max(alignment, allocation_alignment));
  if (!address) refuse_allocation(bytes, "no range of addresses that long is free");
  Pages storage = host_pages(bytes);
  used_ += bytes;
  return arena.add({.kind = kind,
                    .address = *address,
                    .bytes = bytes,
                    .host = storage.data(),
                    .storage = std::move(storage),
                    .name = std::move(name),
                    .origin = std::move(origin)});
}

const Allocation& AddressSpace::allocate_managed(std::uint64_t bytes, std::string name) {
  if (bytes > capacity_) refuse_allocation(bytes, fmt::format("the GPU has {}", counted(capacity_, "byte")));
  // The spare bytes keep an overrun from landing in another variable.
  Pages storage = host_pages(bytes + 2 * allocation_alignment);
  const auto first = reinterpret_cast<std::uintptr_t>(storage.data());
  const std::uint64_t address = align_up(first, allocation_alignment);
  return host_.add({.kind = Allocation::Kind::variable,
                    .address = address,
                    .bytes = bytes,
                    .host = storage.data() + (address - first),
                    .storage = std::move(storage),
                    .name = std::move(name)});
}

const Allocation& AddressSpace::map_host(std::span<std::byte> host, std::string name, std::string origin) {
  const auto address = reinterpret_cast<std::uintptr_t>(host.data());
  if (host.empty() || address == 0) throw Error(Status::invalid_value, "cannot map no host memory");
  if (host_.overlaps(address, host.size()) || narrow_.overlaps(address, host.size())) {
    throw Error(Status::invalid_value, fmt::format("host memory at {:#x} is mapped already", address));
  }
  return host_.add({.kind = Allocation::Kind::host,
                    .address = address,
                    .bytes = host.size(),
                    .host = host.data(),
                    .name = std::move(name),
                    .origin = std::move(origin)});
}

void AddressSpace::free(const Allocation& allocation) {
  if (host_.find(allocation.address, 0) == &allocation) {
    host_.free(allocation.address);
    return;
  }
  used_ -= allocation.bytes;
  (wide_.covers(allocation.address) ? wide_ : narrow_).free(allocation.address);
}

const Allocation* AddressSpace::find(std::uint64_t address, std::uint64_t bytes) const {
  if (wide_.covers(address)) return wide_.find(address, bytes);
  const Allocation* found = narrow_.find(address, bytes);
  return found != nullptr ? found : host_.find(address, bytes);
}

std::optional<Allocation> AddressSpace::nearest(std::uint64_t address) const {
  const Allocation* found = host_.nearest(address, host_reach);
  if (found == nullptr && heap_.covers(address)) {
    if (auto block = heap_.nearest(address)) return block;
  }
  if (found == nullptr) found = wide_.nearest(address, address_map::wide.gap);
  // What lies near zero is a null pointer.
  if (found == nullptr && address > host_reach) found = narrow_.nearest(address, address_map::narrow.end);
  return found != nullptr ? std::optional(found->description()) : std::nullopt;
}

}  // namespace ptxemu::memory
