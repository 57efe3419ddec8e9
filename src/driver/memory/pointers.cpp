// What lies at an address.

#include "driver/memory/virtual_memory.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// All zero for an address that the driver does not know.
struct PointerFacts {
  Context* context = nullptr;
  MemoryType type = MemoryType::unregistered;
  bool managed = false;
  bool on_host = false;
  Address start{};
  std::size_t bytes = 0;
  std::uint64_t id = 0;
  Pool* pool = nullptr;
  int ordinal = -2;
  bool is_exportable = false;
  int handle_types = 0;
  bool syncs = false;
};

// That of the current device.
int access_at(Address address) {
  const Allocation* const found = allocation_at(address);
  const MemoryLocation here{1, current_ordinal()};
  if (found && found->kind == Allocation::Kind::mapped) return mapped_granule(address).rights.access_of(here);
  if (found && find_object<Pool>(found->pool)) return found->pool->rights.access_of(here);
  return found && found->is_read_only() ? 1 : 3;
}

PointerFacts facts_of(Address address) {
  if (const Allocation* found = allocation_at(address)) {
    return {.context = dynamic_cast<Context*>(found->owner()),
            .type = found->of_host() ? MemoryType::host : MemoryType::device,
            .managed = found->kind == Allocation::Kind::managed,
            .on_host = found->reached_by_host(),
            .start = found->memory.address(),
            .bytes = found->memory.bytes(),
            .id = found->id,
            .pool = found->is_of_graph ? nullptr : found->pool,
            .ordinal = found->imported_from.value_or(
                static_cast<int>(device().find(address).value_or(AllocationInfo{}).device)),
            .is_exportable = found->is_exportable(),
            .handle_types = found->kind == Allocation::Kind::mapped
                                ? mapped_granule(address).backing->properties.handle_types
                            : find_object<Pool>(found->pool) ? found->pool->properties.handle_types
                                                             : 0,
            .syncs = found->syncs};
  }
  // The rest are variables of modules. The managed ones among them lie on the host.
  const std::optional<AllocationInfo> variable = device().find(address);
  if (!variable || variable->freed) return {};
  return {&current_context(),
          MemoryType::device,
          variable->host,
          variable->host,
          variable->address,
          variable->bytes,
          0,
          nullptr,
          static_cast<int>(variable->device)};
}

template <class T>
void answer(void* place, T value) {
  out(static_cast<T*>(place)) = value;
}

void answer_attribute(void* place, PointerAttribute attribute, Address address, const PointerFacts& facts) {
  const bool known = facts.type != MemoryType::unregistered;
  switch (attribute) {
    using enum PointerAttribute;
      // clang-format off
    case context:              return answer(place, facts.context);
    case memory_type:          return answer(place, facts.type);
    case device_pointer:       return answer(place, known ? address : Address{});
    case host_pointer:         return answer(place, facts.on_host || !known ? address : Address{});
    case buffer_id:            return answer(place, facts.id);
    case is_managed:           return answer<unsigned>(place, facts.managed);
    case device_ordinal:       return answer(place, facts.ordinal);
    case range_start:          return answer(place, facts.start);
    case range_size:           return answer(place, facts.bytes);
    case pool:                 return answer(place, facts.pool);
    case access_flags:         return answer(place, known ? access_at(address) : 0);
    case allowed_handle_types: return answer<std::uint64_t>(place, facts.handle_types);
    case sync_memops:          return answer(place, facts.syncs);
    case mapped:               return answer(place, known);
    case is_ipc_capable:       return answer(place, facts.is_exportable);
    case is_rdma_capable:      return answer(place, false);
      // clang-format on
  }
  fail(Status::invalid_value);
}

}  // namespace

PTXEMU_ENTRY Status cuPointerGetAttribute(void* value, PointerAttribute attribute, Address address) {
  return query([&] {
    const PointerFacts facts = facts_of(address);
    require(facts.type != MemoryType::unregistered &&
            (facts.on_host || attribute != PointerAttribute::host_pointer));
    answer_attribute(value, attribute, address, facts);
  });
}

PTXEMU_ENTRY Status cuPointerGetAttributes(unsigned count, const PointerAttribute* attributes, void** values,
                                           Address address) {
  return query([&] {
    require(count > 0 && attributes && values);
    const PointerFacts facts = facts_of(address);
    for (unsigned i = 0; i < count; ++i) answer_attribute(values[i], attributes[i], address, facts);
  });
}

PTXEMU_ENTRY Status cuPointerSetAttribute(const unsigned* value, PointerAttribute attribute,
                                          Address address) {
  return enter([&] {
    require(value && attribute == PointerAttribute::sync_memops && facts_of(address).bytes > 0);
    if (Allocation* const found = allocation_at(address)) found->syncs = *value != 0;
    outlast_staged_copy();
  });
}

PTXEMU_ENTRY Status cuMemGetAddressRange_v2(Address* start, std::size_t* bytes, Address address) {
  return query([&](Context&) {
    const PointerFacts facts = facts_of(address);
    require(facts.type != MemoryType::unregistered, Status::not_found);
    give(start, facts.start);
    give(bytes, facts.bytes);
  });
}

}  // namespace ptxemu::driver
