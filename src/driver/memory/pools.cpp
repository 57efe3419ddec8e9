// Allocation in the order of a stream. A pool only counts: nothing is kept for reuse, so that a stale
// pointer stays stale.

#include <boost/align/align_up.hpp>

#include "driver/graphs/graphs.hpp"
#include "driver/memory/virtual_memory.hpp"
#include "driver/sharing/shared_file.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

enum PoolAttribute {
  first_rule = 1,
  release_threshold = 4,
  reserved_now,
  reserved_most,
  used_now,
  used_most
};

constexpr std::size_t pool_step = 32 << 20;

// Those that the driver has by itself.
struct OwnPools {
  Pool* first;
  Pool* current;
  Pool* of_graphs;
};

OwnPools& pools_at(MemoryLocation location, AllocationType type = AllocationType::pinned) {
  static auto& all = *new std::map<std::tuple<int, int, AllocationType>, OwnPools>;
  require(type == AllocationType::pinned || type == AllocationType::managed);
  if (type == AllocationType::pinned || location.type != 0) require_location(location);
  OwnPools& pools = all[{location.type, location.is_device() ? location.id : 0, type}];
  const auto make = [&] { return state().objects.make<Pool>(PoolProperties{type, 0, location}); };
  if (!pools.first) pools = {make(), nullptr, make()};
  if (!find_object<Pool>(pools.current)) pools.current = pools.first;
  return pools;
}

OwnPools& pools_of(int ordinal) { return pools_at({1, ordinal}); }

Pool& pool_of(Pool* handle) { return checked(handle, Status::invalid_value); }

Allocation::Kind kind_in(const Pool* pool) {
  if (pool && pool->properties.allocation_type == AllocationType::managed) return Allocation::Kind::managed;
  return !pool || pool->properties.location.is_device() ? Allocation::Kind::device : Allocation::Kind::pinned;
}

// PyTorch's programs count on its usual allocator, whose memory is there from the capture on, and for as long
// as the graph.
std::atomic<bool> allocates_at_capture = false;

Address allocate_beside_graph(Stream& stream, const Caller& caller, Pool& pool, std::size_t bytes) {
  const Memory memory = device(stream.context().ordinal).allocate_bytes(bytes, {}, caller.origin());
  submit(stream, caller, OwnWork{[memory](const Turn&) {}});
  stream.context().make<Allocation>(memory, Allocation::Kind::device)->pool = &pool;
  pool.most_used = std::max(pool.most_used, pool.used += bytes);
  return memory.address();
}

// With no pool, the current one of the stream's device.
Status allocate_in_order(Address* address, std::size_t bytes, std::optional<Pool*> given, Stream* handle) {
  return enter_stream(Act::call, handle, [&](Stream& stream, const Caller& caller) {
    out(address) = {};
    if (bytes == 0) return;
    Pool& pool = pool_of(given.value_or(pools_of(stream.context().ordinal).current));
    require(!pool.is_imported, Status::invalid_value, "nothing can be allocated from an imported pool");
    // A GPU's pool grows in steps, and so may pass its size by one.
    const std::uint64_t room = boost::alignment::align_up(pool.capacity, pool_step);
    require(room == 0 || stream.capture || bytes <= room - std::min(room, pool.used), Status::out_of_memory);
    if (stream.capture && allocates_at_capture) {
      *address = allocate_beside_graph(stream, caller, pool, bytes);
      return;
    }
    const HostSite origin = caller.origin();
    const bool is_on_device = kind_in(&pool) == Allocation::Kind::device;
    const Allocate work =
        stream.capture ? make_graph_allocation({.pool = pool.properties, .bytes = bytes}, origin)
        : is_on_device
            ? Allocate{device(pool.properties.location.id).allocate_bytes(bytes, {}, origin), &pool}
            : Allocate{device().allocate_managed(bytes, {}, origin), &pool};
    submit(stream, caller, work);
    // A graph that is captured again keeps its memory.
    *address =
        (stream.capture ? std::get<Allocate>((*stream.frontier.begin())->work) : work).memory.address();
  });
}

void set_current(OwnPools& pools, Pool* pool) {
  const PoolProperties &given = pool_of(pool).properties, &wanted = pools.first->properties;
  require(!pool->is_imported && given.allocation_type == wanted.allocation_type &&
          given.location.type == wanted.location.type &&
          (!given.location.is_device() || given.location == wanted.location));
  pools.current = pool;
}

}  // namespace

Pool::Pool(const PoolProperties& given) : properties(given) {
  const bool is_of_device = kind_in(this) == Allocation::Kind::device;
  rights.readers = rights.writers =
      is_of_device                                                                   ? 1u << given.location.id
      : given.allocation_type == AllocationType::managed || given.location.type == 2 ? ~0u
                                                                                     : 0;
}

Allocate make_graph_allocation(const AllocationNode& request, const HostSite& origin) {
  require(request.bytes > 0 && request.pool.location.is_device() &&
          (request.rules || request.rule_count == 0));
  const int ordinal = request.pool.location.id;
  Allocate work{device(ordinal).allocate_bytes(request.bytes, {}, origin),
                pools_of(ordinal).of_graphs,
                request,
                {request.rules, request.rules + request.rule_count}};
  Rights().apply(work.rules);
  work.request.address = work.memory.address();
  work.memory.restrict_to(0, 0);
  return work;
}

void enqueue(const Turn& turn, const Allocate& work) {
  Pool* const pool = find_object<Pool>(work.pool);
  require(!allocation_at(work.memory.address()), Status::invalid_value,
          "the graph's allocation is still live");
  auto* const allocation = turn.context.make<Allocation>(work.memory, kind_in(pool));
  allocation->pool = pool;
  allocation->is_ordered = true;
  allocation->is_of_graph = work.request.bytes != 0;
  Rights rights = pool ? pool->rights : Rights{~0u, ~0u};
  rights.apply(work.rules);
  if (pool) pool->most_used = std::max(pool->most_used, pool->used += work.memory.bytes());
  Chore chore{.name = "an allocation",
              .uses = {{MemoryUse::Kind::allocate, work.memory.address(), work.memory.bytes()}}};
  if (allocation->is_of_graph) {
    chore.run = [memory = work.memory, rights](const Queue&) {
      memory.restrict_to(rights.readers, rights.writers);
      memory.mark_unwritten({0, memory.bytes()});
      return Chore::Next::end;
    };
  } else {
    work.memory.restrict_to(rights.readers, rights.writers);
  }
  turn.submit(std::move(chore));
}

void enqueue(const Turn& turn, const Free& work) {
  if (work.address == Address{}) return;
  Allocation* const pinned = Allocation::starting_at(work.address);
  Allocation& allocation = pinned && pinned->is_ordered ? *pinned : allocation_to_free(work.address);
  Chore chore{.name = "a free",
              .uses = {{MemoryUse::Kind::free, work.address, allocation.memory.bytes()}},
              .run = [memory = allocation.memory, stays = allocation.is_of_graph](const Queue&) {
                if (stays) memory.restrict_to(0, 0);
                return Chore::Next::end;
              }};
  allocation.destroy();
  turn.submit(std::move(chore));
}

PTXEMU_ENTRY void ptxemu_allocate_at_capture() { allocates_at_capture = true; }

PTXEMU_ENTRY Status cuMemAllocAsync(Address* address, std::size_t bytes, Stream* stream) {
  return allocate_in_order(address, bytes, std::nullopt, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemAllocAsync);

PTXEMU_ENTRY Status cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Pool* pool, Stream* stream) {
  return allocate_in_order(address, bytes, pool, stream);
}
PTXEMU_EXPORT_PTSZ(cuMemAllocFromPoolAsync);

PTXEMU_ENTRY Status cuMemFreeAsync(Address address, Stream* handle) {
  return enter_stream(act_to_free(address), handle, [&](Stream& stream, const Caller& caller) {
    if (stream.capture && allocates_at_capture && address != Address{})
      return allocation_to_free(address).destroy();
    submit(stream, caller, Free{address});
  });
}
PTXEMU_EXPORT_PTSZ(cuMemFreeAsync);

PTXEMU_ENTRY Status cuDeviceGetDefaultMemPool(Pool** pool, int ordinal) {
  return query([&] { out(pool) = pools_of(ordinal).first; });
}

PTXEMU_ENTRY Status cuDeviceGetMemPool(Pool** pool, int ordinal) {
  return query([&] { out(pool) = pools_of(ordinal).current; });
}

PTXEMU_ENTRY Status cuDeviceSetMemPool(int ordinal, Pool* pool) {
  return enter([&] { set_current(pools_of(ordinal), pool); });
}

PTXEMU_ENTRY Status cuMemGetDefaultMemPool(Pool** pool, const MemoryLocation* location, AllocationType type) {
  return query([&] { out(pool) = pools_at(in(location), type).first; });
}

PTXEMU_ENTRY Status cuMemGetMemPool(Pool** pool, const MemoryLocation* location, AllocationType type) {
  return query([&] { out(pool) = pools_at(in(location), type).current; });
}

PTXEMU_ENTRY Status cuMemSetMemPool(const MemoryLocation* location, AllocationType type, Pool* pool) {
  return enter([&] { set_current(pools_at(in(location), type), pool); });
}

// The numbers are those of used and then of reserved memory, each now and at most.
PTXEMU_ENTRY Status cuDeviceGetGraphMemAttribute(int ordinal, int attribute, std::uint64_t* value) {
  return query([&] {
    const Pool& pool = *pools_of(ordinal).of_graphs;
    require(attribute >= 0 && attribute < 4);
    out(value) = attribute % 2 == 0 ? pool.used : pool.most_used;
  });
}

PTXEMU_ENTRY Status cuDeviceSetGraphMemAttribute(int ordinal, int attribute, const std::uint64_t* value) {
  return enter([&] {
    Pool& pool = *pools_of(ordinal).of_graphs;
    require((attribute == 1 || attribute == 3) && in(value) == 0);
    pool.most_used = pool.used;
  });
}

PTXEMU_ENTRY Status cuDeviceGraphMemTrim(int ordinal) {
  return enter([&] { require_device(ordinal); });
}

PTXEMU_ENTRY Status cuMemPoolCreate(Pool** pool, const PoolRequest* properties) {
  return enter([&] {
    require(pool != nullptr);
    pools_at(in(properties).location, properties->allocation_type);
    const auto& [type, handle_types, location] = static_cast<const PoolProperties&>(*properties);
    require(type == AllocationType::pinned || properties->capacity == 0);
    require(handle_types == 0 || handle_types == file_handle, Status::not_supported);
    require(handle_types == 0 || (type == AllocationType::pinned && location.is_device()),
            Status::not_supported, "shareable pools of the host's memory are not implemented");
    auto file =
        handle_types != 0 ? SharedFile::make(SharedFile::Kind::pool, slot_of(location.id).card, 0) : nullptr;
    (*pool = state().objects.make<Pool>(*properties))->file = std::move(file);
    (*pool)->capacity = properties->capacity;
  });
}

PTXEMU_ENTRY Status cuMemPoolDestroy(Pool* pool) {
  return enter_to_destroy(pool, Status::invalid_value, [&] {
    const PoolProperties& properties = pool_of(pool).properties;
    require(pool != pools_at(properties.location, properties.allocation_type).first);
    pool->destroy();
  });
}

PTXEMU_ENTRY Status cuMemPoolTrimTo(Pool* pool, std::size_t) {
  return enter([&] { pool_of(pool); });
}

PTXEMU_ENTRY Status cuMemPoolGetAttribute(Pool* handle, int attribute, void* value) {
  return query([&] {
    const Pool& pool = pool_of(handle);
    require(value && attribute >= first_rule && attribute <= used_most);
    if (attribute < release_threshold) {
      *static_cast<int*>(value) = static_cast<int>(pool.settings[attribute - first_rule]);
    } else {
      const bool now = attribute == reserved_now || attribute == used_now;
      *static_cast<std::uint64_t*>(value) = attribute == release_threshold ? pool.settings.back()
                                            : now                          ? pool.used
                                                                           : pool.most_used;
    }
  });
}

PTXEMU_ENTRY Status cuMemPoolSetAttribute(Pool* handle, int attribute, void* value) {
  return enter([&] {
    Pool& pool = pool_of(handle);
    require(value && attribute >= first_rule);
    if (attribute < release_threshold) {
      pool.settings[attribute - first_rule] = *static_cast<int*>(value) != 0;
    } else if (attribute == release_threshold) {
      pool.settings.back() = *static_cast<std::uint64_t*>(value);
    } else {
      require((attribute == reserved_most || attribute == used_most) &&
              *static_cast<std::uint64_t*>(value) == 0);
      pool.most_used = pool.used;
    }
  });
}

// It holds for what has been allocated already too. The pool's own device keeps full access.
PTXEMU_ENTRY Status cuMemPoolSetAccess(Pool* pool, const AccessRule* rules, std::size_t count) {
  return enter([&] {
    Rights rights = pool_of(pool).rights;
    rights.apply({&in(rules), count});
    const MemoryLocation home = pool->properties.location;
    require(!home.is_device() || rights.access_of(home) == 3, status::invalid_device);
    pool->rights = rights;
    for (const Allocation* each = Allocation::at_or_after({}); each;
         each = Allocation::at_or_after(each->start + 1)) {
      if (each->pool == pool) each->memory.restrict_to(rights.readers, rights.writers);
    }
    update_multicasts();
  });
}

PTXEMU_ENTRY Status cuMemPoolGetAccess(int* access, Pool* pool, const MemoryLocation* location) {
  return query([&] {
    const bool is_on_host = kind_in(&pool_of(pool)) != Allocation::Kind::device;
    out(access) = is_on_host && !in(location).is_device() ? 3 : pool->rights.access_of(in(location));
  });
}

}  // namespace ptxemu::driver
