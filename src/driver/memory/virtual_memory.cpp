#include "driver/memory/virtual_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/streams/streams.hpp"
#include "driver/telling/caller.hpp"
#include "ptxemu/sharing.hpp"

namespace ptxemu::driver {

struct PhysicalMemory : Object {
  static constexpr const char* noun = "physical memory";

  std::shared_ptr<Backing> backing;
  unsigned references = 1;
};

namespace {

struct Range {
  Reservation& reservation;
  std::span<Granule> granules;
};

Range reserved_range(Address start, std::size_t bytes) {
  Reservation& reservation = out(Reservation::at_or_before(start));
  const auto offset = static_cast<std::size_t>(pointer_to(start) - pointer_to(reservation.start));
  require(bytes > 0 && (offset | bytes) % granule == 0 &&
          offset / granule + bytes / granule <= reservation.granules.size());
  return {reservation, std::span(reservation.granules).subspan(offset / granule, bytes / granule)};
}

void* reserve_pages(void* place, std::size_t bytes) {
  void* pages = mmap(place, bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
  require(pages != MAP_FAILED, Status::out_of_memory);
  return pages;
}

Rights unicast_rights(const Granule& each) {
  return each.is_mapped() && !each.backing->team ? each.rights : Rights{};
}

// Each run of granules with the same rights is one allocation of the device, since arrays span mappings. This
// makes those anew that a change of the range can bear on.
void publish(const Range& range, const HostSite& origin) {
  Reservation& reservation = range.reservation;
  const auto& granules = reservation.granules;
  const auto index_of = [&](Address address) {
    return (std::uint64_t(address) - std::uint64_t(reservation.start)) / granule;
  };
  std::size_t first = range.granules.data() - granules.data(), end = first + range.granules.size();
  const Address changed = reservation.address_of(first), changed_end = reservation.address_of(end);
  while (Allocation* run = Allocation::at_or_before(changed_end)) {
    if (run->owner() != &reservation || run->end() < changed) break;
    first = std::min(first, index_of(run->start));
    end = std::max(end, index_of(run->end()));
    run->destroy();
  }
  for (std::size_t next = first; first < end; first = next) {
    const Granule& like = granules[first];
    while (next < end && unicast_rights(granules[next]) == unicast_rights(like)) ++next;
    if (unicast_rights(like).readers == 0) continue;
    const Memory memory =
        device(like.backing->home())
            .map_host({pointer_to(reservation.address_of(first)), (next - first) * granule}, {}, origin);
    memory.restrict_to(like.rights.readers, like.rights.writers);
    reservation.make<Allocation>(memory, Allocation::Kind::mapped);
  }
  update_multicasts();
}

}  // namespace

Backing::Backing(std::size_t its_bytes, const PoolProperties& given)
    : bytes(its_bytes), properties(given), is_common((given.handle_types & file_handle) == 0) {
  static const int common = memfd_create("ptxemu", MFD_CLOEXEC);
  static off_t used = 0;
  file = is_common ? common : memfd_create("ptxemu", MFD_CLOEXEC);
  offset = is_common ? std::exchange(used, used + static_cast<off_t>(bytes)) : 0;
}

Backing::~Backing() {
  if (is_common)
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(bytes));
  if (!is_common && file >= 0) close(file);
}

Reservation::~Reservation() {
  destroy_children();
  munmap(pages.data(), pages.size());
}

const Granule& mapped_granule(Address address) {
  const auto& found =
      reserved_range(Address{std::uint64_t(address) / granule * granule}, granule).granules[0];
  require(found.is_mapped());
  return found;
}

const std::shared_ptr<Backing>& backing_of(PhysicalMemory* handle) {
  return checked(handle, Status::invalid_value).backing;
}

PhysicalMemory* handle_for(const std::shared_ptr<Backing>& backing) {
  if (auto* const known = find_object<PhysicalMemory>(backing->handle)) {
    ++known->references;
    return known;
  }
  (backing->handle = state().objects.make<PhysicalMemory>())->backing = backing;
  return backing->handle;
}

PTXEMU_ENTRY Status cuMemGetAllocationGranularity(std::size_t* bytes, const PoolProperties* properties,
                                                  unsigned option) {
  return query([&] {
    require(properties && option <= 1);
    out(bytes) = granule;
  });
}

// The address that is asked for is only a wish.
PTXEMU_ENTRY Status cuMemAddressReserve(Address* start, std::size_t bytes, std::size_t alignment, Address,
                                        std::uint64_t flags) {
  return enter([&] {
    require(start && bytes > 0 && bytes % granule == 0 && (alignment & (alignment - 1)) == 0 && flags == 0);
    alignment = std::max(alignment, granule);
    require((bytes | alignment) >> 46 == 0, Status::out_of_memory);
    auto* pages = static_cast<std::byte*>(reserve_pages(nullptr, bytes + alignment));
    auto* reservation = state().objects.make<Reservation>(
        address_of(pages + (-reinterpret_cast<std::uintptr_t>(pages) & (alignment - 1))));
    reservation->pages = {pages, bytes + alignment};
    reservation->granules.resize(bytes / granule);
    *start = reservation->start;
  });
}

PTXEMU_ENTRY Status cuMemAddressFree(Address start, std::size_t bytes) {
  return enter(act_to_free(start), [&] {
    const auto [reservation, granules] = reserved_range(start, bytes);
    require(granules.size() == reservation.granules.size() &&
            std::ranges::none_of(granules, &Granule::is_mapped));
    reservation.destroy();
  });
}

PTXEMU_ENTRY Status cuMemCreate(PhysicalMemory** memory, std::size_t bytes, const PoolProperties* properties,
                                std::uint64_t flags) {
  return enter([&] {
    require(memory && bytes > 0 && bytes % granule == 0 && flags == 0);
    require(in(properties).allocation_type == AllocationType::pinned);
    require_location(properties->location);
    require(bytes <= device().free_bytes(), Status::out_of_memory);
    const auto backing = std::make_shared<Backing>(bytes, *properties);
    require(ftruncate(backing->file, backing->offset + static_cast<off_t>(bytes)) == 0,
            Status::out_of_memory);
    *memory = handle_for(backing);
  });
}

// Its mappings keep the contents.
PTXEMU_ENTRY Status cuMemRelease(PhysicalMemory* memory) {
  return enter_to_destroy(memory, Status::invalid_value, [&] {
    if (--checked(memory, Status::invalid_value).references == 0) memory->destroy();
  });
}

PTXEMU_ENTRY Status cuMemRetainAllocationHandle(PhysicalMemory** memory, Address address) {
  return query([&] { out(memory) = handle_for(mapped_granule(address).backing); });
}

PTXEMU_ENTRY Status cuMemGetAllocationPropertiesFromHandle(PoolProperties* properties,
                                                           PhysicalMemory* memory) {
  return query([&] { out(properties) = backing_of(memory)->properties; });
}

PTXEMU_ENTRY Status cuMemExportToShareableHandle(int* file, PhysicalMemory* memory, int type,
                                                 std::uint64_t flags) {
  return enter([&] {
    require(type == file_handle && (backing_of(memory)->properties.handle_types & file_handle) != 0 &&
            flags == 0);
    require(!memory->backing->team, Status::not_supported,
            "a multicast object that processes share is not implemented");
    if (!memory->backing->turns) memory->backing->turns = take_turns(device(), memory->backing->file);
    require((out(file) = dup(memory->backing->file)) >= 0, Status::out_of_memory);
  });
}

PTXEMU_ENTRY Status cuMemImportFromShareableHandle(PhysicalMemory** memory, std::intptr_t file, int type) {
  return enter([&] {
    struct stat facts{};
    require(memory && type == file_handle && fstat(static_cast<int>(file), &facts) == 0 &&
            facts.st_size > 0 && facts.st_size % granule == 0);
    const auto backing =
        std::make_shared<Backing>(fcntl(static_cast<int>(file), F_DUPFD_CLOEXEC, 0), facts.st_size,
                                  PoolProperties{AllocationType::pinned, file_handle, {1, 0}});
    backing->turns = take_turns(device(), backing->file);
    *memory = handle_for(backing);
  });
}

PTXEMU_ENTRY Status cuMemGetAccess(std::uint64_t* access, const MemoryLocation* location, Address address) {
  return query([&] { out(access) = mapped_granule(address).rights.access_of(in(location)); });
}

PTXEMU_ENTRY Status cuMemMap(Address start, std::size_t bytes, std::size_t offset, PhysicalMemory* memory,
                             std::uint64_t flags) {
  return enter([&] {
    if (backing_of(memory)->team) await_team(memory);
    const auto granules = reserved_range(start, bytes).granules;
    require(offset == 0 && flags == 0 && bytes <= backing_of(memory)->bytes);
    require(std::ranges::none_of(granules, &Granule::is_mapped));
    require(memory->backing->team ||
                mmap(pointer_to(start), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                     memory->backing->file, memory->backing->offset) != MAP_FAILED,
            Status::out_of_memory);
    for (std::size_t index = 0; index < granules.size(); ++index) granules[index] = {memory->backing, index};
  });
}

PTXEMU_ENTRY Status cuMemUnmap(Address start, std::size_t bytes) {
  return enter(act_to_free(start), [&] {
    const HostSite origin = call_site();
    wait_for_all_contexts();
    const Range range = reserved_range(start, bytes);
    const Granule* const after = std::to_address(range.granules.end());
    require(range.granules[0].index == 0 &&
                (after == std::to_address(range.reservation.granules.end()) || after->index == 0),
            Status::invalid_value, "only whole mappings can be unmapped");
    std::ranges::fill(range.granules, Granule{});
    publish(range, origin);
    reserve_pages(pointer_to(start), bytes);
  });
}

PTXEMU_ENTRY Status cuMemSetAccess(Address start, std::size_t bytes, const AccessRule* rules,
                                   std::size_t count) {
  return enter([&] {
    const HostSite origin = call_site();
    const Range range = reserved_range(start, bytes);
    require(count > 0 && std::ranges::all_of(range.granules, &Granule::is_mapped));
    Rights().apply({&in(rules), count});
    for (Granule& each : range.granules) each.rights.apply({rules, count});
    publish(range, origin);
  });
}

}  // namespace ptxemu::driver
