#include "memory/address_space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

#include <sys/mman.h>
#include <array>
#include <atomic>
#include <cstring>
#include "memory/windows.hpp"
#include "ptxemu/status.hpp"
#include "report/text.hpp"

namespace ptxemu::memory {
namespace {

constexpr std::uint64_t null_reach = 1 << 20;
constexpr std::uint64_t host_reach = 64 << 20;

// The driver packs small allocations, and gives a large one whole pages of 2 MiB.
std::uint64_t usual_alignment(std::uint64_t bytes) {
  if (bytes > 1 << 20) return 2 << 20;
  return bytes >= 64 << 10 ? 4096 : 512;
}

[[noreturn]] void refuse_allocation(std::uint64_t bytes, const std::string& reason) {
  throw Error(Status::out_of_memory, fmt::format("cannot allocate {}: {}", counted(bytes, "byte"), reason));
}

template <class Allocate>
auto from_host(std::uint64_t bytes, Allocate allocate) {
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    refuse_allocation(bytes, "the host is out of memory");
  }
}

std::array<std::atomic<unsigned>, address_map::parts> holders_of_parts;

unsigned take_part() {
  for (unsigned number = 0; number + 1 < address_map::parts; ++number) {
    if (unsigned none = 0; holders_of_parts[number].compare_exchange_strong(none, 1)) return number;
  }
  ++holders_of_parts.back();
  return address_map::parts - 1;
}

}  // namespace

void clear(const Allocation& allocation, std::uint64_t offset, std::uint64_t bytes) {
  // Below this, to fault the pages in again would cost more than they take.
  constexpr std::uint64_t least_given_back = 32 << 20, any_page = 64 << 10;
  if (allocation.written && allocation.written->is_untouched(offset, bytes)) return;
  std::byte* const first = allocation.host + offset;
  if (bytes >= least_given_back && allocation.kind != Allocation::Kind::host &&
      allocation.kind != Allocation::Kind::shared) {
    const std::uint64_t lead = -reinterpret_cast<std::uintptr_t>(first) % any_page;
    const std::uint64_t whole = (bytes - lead) / any_page * any_page;
    // Managed memory may be mapped from the file of poison.
    if (allocation.is_on_host()
            ? mmap(first + lead, whole, PROT_READ | PROT_WRITE,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED
            : madvise(first + lead, whole, MADV_DONTNEED) == 0) {
      std::memset(first, 0, lead);
      std::memset(first + lead + whole, 0, bytes - lead - whole);
      return;
    }
  }
  std::memset(first, 0, bytes);
}

Part::Part() : number(take_part()) {}

Part::~Part() { --holders_of_parts[number]; }

bool Part::is_of_another(const Part* own, std::uint64_t address) {
  const std::uint64_t number = address >> address_map::part_shift;
  return own != nullptr && number != own->number && number < address_map::parts &&
         holders_of_parts[number] != 0 && address >= address_map::in_part(address_map::wide, number).first;
}

AddressSpace::AddressSpace(std::uint64_t capacity, bool tracks_writes, std::shared_ptr<const Part> part,
                           SharedSpace& shared, unsigned its_number)
    : number(its_number),
      part_(std::move(part)),
      shared_(shared),
      capacity_(capacity),
      tracks_writes_(tracks_writes),
      wide_(address_map::in_part(address_map::wide, part_ ? part_->number : 0)),
      narrow_(address_map::narrow),
      heap_(tracks_writes, part_ ? part_->number : 0) {
  shared.devices.resize(std::max<std::size_t>(shared.devices.size(), number + 1));
  shared.devices[number] = this;
}

AddressSpace::~AddressSpace() {
  if (shared_.devices[number] == this) shared_.devices[number] = nullptr;
}

Allocation& AddressSpace::allocate(Allocation::Kind kind, std::uint64_t bytes, std::string name,
                                   HostSite origin, std::uint64_t alignment) {
  if (bytes > free_bytes()) {
    refuse_allocation(bytes, fmt::format("the GPU has {} free", counted(free_bytes(), "byte")));
  }
  Arena& arena = narrowed_ ? narrow_ : wide_;
  const auto address = arena.place(bytes, std::max(alignment, usual_alignment(bytes)));
  if (!address) refuse_allocation(bytes, "no range of addresses that long is free");
  Pages storage = from_host(bytes, [&] { return Pages(bytes); });
  const bool is_tracked = tracks_writes_ && kind != Allocation::Kind::variable;
  used_ += bytes;
  return arena.add({.kind = kind,
                    .address = *address,
                    .bytes = bytes,
                    .host = storage.data(),
                    .storage = std::move(storage),
                    .name = std::move(name),
                    .origin = std::move(origin),
                    .written = is_tracked ? std::make_shared<Written>(bytes) : nullptr,
                    .owner = number});
}

Allocation& AddressSpace::allocate_on_host(bool is_variable, std::uint64_t bytes, std::string name,
                                           HostSite origin) {
  if (bytes > address_map::host.end) refuse_allocation(bytes, "no range of addresses that long is free");
  const bool is_tracked = tracks_writes_ && !is_variable;
  const bool has_own_pages = !shared_.pages.shares_pages(bytes);
  std::byte* const host = from_host(bytes, [&] { return shared_.pages.allocate(bytes, is_tracked); });
  return shared_.host.add({.kind = Allocation::Kind::managed,
                           .address = reinterpret_cast<std::uintptr_t>(host),
                           .bytes = bytes,
                           .host = host,
                           .name = std::move(name),
                           .origin = std::move(origin),
                           .written = is_tracked ? std::make_shared<Written>(bytes, host) : nullptr,
                           .owner = number,
                           .has_own_pages = has_own_pages});
}

Allocation AddressSpace::allocate_on_heap(std::uint64_t bytes) {
  const std::uint64_t address =
      from_host(bytes, [&] { return heap_.allocate(bytes, narrowed_ ? 32 : 64, {}); });
  std::optional<Allocation> block = address != 0 ? heap_.nearest(address) : std::nullopt;
  if (!block) refuse_allocation(bytes, "the heap has no room");
  return std::move(*block);
}

const Allocation& AddressSpace::map_host(std::span<std::byte> host, std::string name, HostSite origin) {
  const auto address = reinterpret_cast<std::uintptr_t>(host.data());
  if (host.empty() || address == 0) throw Error(Status::invalid_value, "cannot map no host memory");
  if (shared_.host.overlaps(address, host.size()) || narrow_.overlaps(address, host.size())) {
    throw Error(Status::invalid_value, fmt::format("host memory at {:#x} is mapped already", address));
  }
  return shared_.host.add({.kind = Allocation::Kind::host,
                           .address = address,
                           .bytes = host.size(),
                           .host = host.data(),
                           .name = std::move(name),
                           .origin = std::move(origin),
                           .owner = number});
}

void AddressSpace::set_rows(Allocation& allocation, std::uint64_t row_bytes, std::uint64_t pitch) {
  allocation.row_bytes = row_bytes;
  allocation.pitch = pitch;
  padded_ += row_bytes != pitch ? 1 : 0;
}

void AddressSpace::free(const Allocation& allocation) {
  using enum Allocation::Kind;
  padded_ -= allocation.row_bytes != allocation.pitch ? 1 : 0;
  if (allocation.kind == managed) shared_.pages.free(allocation.host, allocation.bytes);
  if (allocation.kind == heap) {
    heap_.free(allocation.address);
  } else if (allocation.kind == managed || allocation.kind == host) {
    shared_.host.free(allocation.address);
  } else {
    used_ -= allocation.bytes;
    (wide_.covers(allocation.address) ? wide_ : narrow_).free(allocation.address);
  }
}

void AddressSpace::restrict_to(const Allocation& allocation, Allocation::Rights rights) {
  if (const Allocation* const own = find(allocation.address, allocation.bytes))
    const_cast<Allocation*>(own)->rights = rights;
}

const Arena* AddressSpace::wide_arena_for(std::uint64_t address) const {
  if (wide_.covers(address)) return &wide_;
  for (const AddressSpace* device : shared_.devices) {
    if (device != nullptr && device->wide_.covers(address)) return &device->wide_;
  }
  return nullptr;
}

const Allocation* AddressSpace::find(std::uint64_t address, std::uint64_t bytes) const {
  if (const Arena* wide = wide_arena_for(address)) return wide->find(address, bytes);
  const Allocation* found = narrow_.find(address, bytes);
  return found != nullptr ? found : shared_.host.find(address, bytes);
}

const Multicast* AddressSpace::find_multicast(std::uint64_t address, std::uint64_t bytes) const {
  const auto found = std::ranges::find_if(shared_.multicasts, [&](const Multicast& range) {
    return bytes <= range.bytes && address - range.address <= range.bytes - bytes;
  });
  return found != shared_.multicasts.end() ? &*found : nullptr;
}

void AddressSpace::set_multicast(Multicast range) {
  std::erase_if(shared_.multicasts, [&](const Multicast& other) {
    return other.address - range.address < range.bytes || range.address - other.address < other.bytes;
  });
  if (!range.copies.empty()) shared_.multicasts.push_back(std::move(range));
}

std::optional<Allocation> AddressSpace::nearest(std::uint64_t address) const {
  const Allocation* found = shared_.host.nearest(address, host_reach);
  // What lies as far from an allocation as it is long, and more, is some other memory of the host.
  if (found != nullptr) found = shared_.host.nearest(address, std::max(found->bytes, null_reach));
  if (found == nullptr && heap_.covers(address)) {
    if (auto block = heap_.nearest(address)) return block;
  }
  const Arena* const wide = wide_arena_for(address);
  if (found == nullptr) found = (wide != nullptr ? wide : &wide_)->nearest(address, address_map::wide.gap);
  // What lies near zero is a null pointer.
  if (found == nullptr && address > null_reach) found = narrow_.nearest(address, address_map::narrow.end);
  return found != nullptr ? std::optional(found->description()) : std::nullopt;
}

}  // namespace ptxemu::memory
