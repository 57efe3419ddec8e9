// Device, managed, pinned and registered memory.

#include "driver/memory/allocations.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/align/align_up.hpp>

#include "driver/core/devices.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/caller.hpp"
#include "driver/telling/host_accesses.hpp"

namespace ptxemu::driver {
namespace {

using Kind = Allocation::Kind;

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

void* allocate_on_host(Context& context, std::size_t bytes, Kind kind, unsigned flags,
                       const HostSite& origin) {
  forbid_while_capturing(context);
  // Pages that can move on demand need not fit the device.
  const bool may_exceed =
      kind == Kind::managed && device_attribute(Attribute::concurrent_managed_access) != 0;
  require(bytes <= gpu().memory_bytes +
                       (may_exceed ? static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes() : 0),
          Status::out_of_memory);
  return pointer_to(
      context.make<Allocation>(device().allocate_managed(bytes, {}, origin), kind, flags)->start);
}

Allocation& page_locked(const void* pointer) {
  Allocation* found = allocation_at(address_of(pointer));
  require(found && found->reached_by_host());
  return *found;
}

}  // namespace

Allocation::Allocation(Memory the_memory, Kind the_kind, unsigned the_flags)
    : Addressed(the_memory.address()), memory(std::move(the_memory)), kind(the_kind), flags(the_flags) {
  watch_for_host_accesses(start);
  if (is_read_only()) memory.restrict_to(~0u, 0);
}

Allocation::~Allocation() {
  if (find_object<Pool>(pool)) pool->used -= memory.bytes();
}

Allocation* allocation_at(Address address) {
  Allocation* found = Allocation::at_or_before(address);
  return found && address < found->end() ? found : nullptr;
}

Allocation& allocation_to_free(Address address) {
  Allocation* found = allocation_at(address);
  const char* why = !found ? "nothing is allocated there, or it has been freed already"
                    : found->memory.address() != address ? "it is not the start of its allocation"
                    : found->of_host()                   ? "it is host memory"
                    : found->kind == Kind::mapped        ? "it must be unmapped"
                    : found->openings != 0               ? "it is of another process, and must be closed"
                                                         : nullptr;
  if (why) fail(Status::invalid_value, fmt::format("cannot free {:#x}: {}", std::uint64_t(address), why));
  return *found;
}

void free_at_once(Context& context, const Memory& memory, const Caller& caller) {
  const Queue queue = queue_after(context, {});
  Turn{context, queue, caller}.submit(
      {.name = "a free", .uses = {{MemoryUse::Kind::free, memory.address(), memory.bytes()}}});
  wait_for(queue.record());
}

void wait_and_free(Context& context, Allocation& allocation, const Caller& caller) {
  const Memory memory = allocation.memory;
  Point users;
  for (Context* each : live_contexts()) {
    const bool waits = each == &context || each == allocation.owner() || allocation.reached_by_host() ||
                       each->peers.contains(static_cast<Context*>(allocation.owner()));
    if (waits && !allocation.is_ordered) users = both(context, users, all_work_of(*each));
  }
  wait_for(users);
  if (Allocation* const live = Allocation::starting_at(memory.address())) {
    const bool is_of_graph = live->is_of_graph;
    live->destroy();
    free_at_once(context, memory, caller);
    if (is_of_graph) memory.restrict_to(0, 0);
  }
}

void require_location(MemoryLocation location) {
  constexpr int last_of_host = 4;
  require(location.type >= 1 && location.type <= last_of_host);
  if (location.is_device()) require_device(location.id);
}

void Rights::apply(std::span<const AccessRule> rules) {
  for (const AccessRule& rule : rules) {
    require_location(rule.location);
    require(rule.access == 0 || rule.access == 1 || rule.access == 3);
    if (!rule.location.is_device()) continue;
    const std::uint32_t bit = 1u << rule.location.id;
    readers = rule.access != 0 ? readers | bit : readers & ~bit;
    writers = rule.access == 3 ? writers | bit : writers & ~bit;
  }
}

int Rights::access_of(MemoryLocation location) const {
  require_location(location);
  return location.is_device()
             ? static_cast<int>((readers >> location.id & 1) | (writers >> location.id & 1) << 1)
             : 0;
}

bool is_host_memory(const void* start, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t lead = first % page_bytes();
  return first + bytes >= first && msync(reinterpret_cast<void*>(first - lead), lead + bytes, MS_ASYNC) == 0;
}

PTXEMU_ENTRY Status cuMemGetInfo_v2(std::size_t* available, std::size_t* total) {
  return query([&](Context&) {
    give(available, device().free_bytes());
    give(total, gpu().memory_bytes);
  });
}

PTXEMU_ENTRY Status cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(address && bytes > 0);
    forbid_while_capturing(context);
    outlast_staged_copy();
    *address =
        context.make<Allocation>(device().allocate_bytes(bytes, {}, origin), Kind::device)->memory.address();
  });
}

PTXEMU_ENTRY Status cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width_bytes,
                                       std::size_t height, unsigned element_bytes) {
  constexpr std::size_t alignment = 512;
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(address && pitch && width_bytes > 0 && height > 0);
    require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16);
    forbid_while_capturing(context);
    *pitch = boost::alignment::align_up(width_bytes, alignment);
    require(*pitch >= width_bytes, Status::out_of_memory);
    *address =
        context
            .make<Allocation>(device().allocate_rows(width_bytes, *pitch, height, {}, origin), Kind::device)
            ->start;
  });
}

PTXEMU_ENTRY Status cuMemAllocManaged(Address* address, std::size_t bytes, unsigned attach) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(address && bytes > 0 && (attach == 1 || attach == 2));
    *address = address_of(allocate_on_host(context, bytes, Kind::managed, attach, origin));
  });
}

PTXEMU_ENTRY Status cuMemFree_v2(Address address) {
  const Caller caller = address != Address{} ? Caller::here() : Caller();
  return enter(act_to_free(address), [&] {
    // The address says whose it is, for a thread that has no context.
    const Allocation* const known = has_current_context() ? nullptr : allocation_at(address);
    Context* const owner = known ? dynamic_cast<Context*>(known->owner()) : nullptr;
    Context& context = owner ? *owner : current_context();
    context.require_sound();
    if (address == Address{}) return;
    forbid_while_capturing(context);
    wait_and_free(context, allocation_to_free(address), caller);
  });
}

PTXEMU_ENTRY Status cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned flags) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(pointer && flags < 8);
    *pointer = bytes == 0 ? nullptr : allocate_on_host(context, bytes, Kind::pinned, flags, origin);
  });
}

PTXEMU_ENTRY Status cuMemAllocHost_v2(void** pointer, std::size_t bytes) {
  return cuMemHostAlloc(pointer, bytes, 0);
}

PTXEMU_ENTRY Status cuMemFreeHost(void* pointer) {
  const Caller caller = pointer ? Caller::here() : Caller();
  return enter(act_to_free(address_of(pointer)), [&](Context& context) {
    if (!pointer) return;
    Allocation* found = Allocation::starting_at(address_of(pointer));
    if (!found || found->kind != Kind::pinned) {
      fail(Status::invalid_value,
           fmt::format("cannot free {}: no pinned memory starts there, or it has been freed already",
                       pointer));
    }
    wait_and_free(context, *found, caller);
  });
}

PTXEMU_ENTRY Status cuMemHostRegister_v2(void* pointer, std::size_t bytes, unsigned flags) {
  return enter([&](Context& context) {
    const HostSite origin = call_site();
    require(pointer && bytes > 0 && flags < 16 && is_host_memory(pointer, bytes));
    const Address start = address_of(pointer);
    const Allocation* next = Allocation::at_or_after(start);
    const bool holds_next = next && next->start < start + static_cast<std::int64_t>(bytes);
    require(!allocation_at(start) && !holds_next, status::already_registered);
    context.make<Allocation>(device().map_host({pointer_to(start), bytes}, {}, origin), Kind::registered,
                             flags);
  });
}

PTXEMU_EXPORT_AS(cuMemHostRegister, cuMemHostRegister_v2);

PTXEMU_ENTRY Status cuMemHostUnregister(void* pointer) {
  const Caller caller = pointer ? Caller::here() : Caller();
  return enter(act_to_free(address_of(pointer)), [&](Context& context) {
    require(pointer != nullptr);
    Allocation* found = allocation_at(address_of(pointer));
    require(found != nullptr, status::not_registered);
    require(found->kind == Kind::registered && found->memory.address() == address_of(pointer));
    wait_and_free(context, *found, caller);
  });
}

PTXEMU_ENTRY Status cuMemHostGetDevicePointer_v2(Address* address, void* pointer, unsigned flags) {
  return query([&](Context&) {
    require(flags == 0);
    page_locked(pointer);
    out(address) = address_of(pointer);
  });
}

PTXEMU_ENTRY Status cuMemHostGetFlags(unsigned* flags, void* pointer) {
  constexpr unsigned mapped = 2;  // With unified addresses, all of it is.
  return query([&](Context&) { out(flags) = page_locked(pointer).flags | mapped; });
}

}  // namespace ptxemu::driver
