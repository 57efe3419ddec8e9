// Memory that the program maps for itself. A reserved range is a range of the host's addresses, and
// physical memory is a file, so one piece can appear in several places, as it can on a GPU.

#include <sys/mman.h>
#include <unistd.h>

#include "driver/allocations.hpp"
#include "driver/call_site.hpp"

namespace ptxemu::driver {

struct PhysicalMemory : Object {
  ~PhysicalMemory() override { close(file); }

  int file = memfd_create("ptxemu", MFD_CLOEXEC);
  std::size_t bytes = 0;
};

namespace {

constexpr std::size_t granule = 2 << 20;

struct Reservation : Addressed<Reservation> {
  struct Granule {
    bool mapped = false;
    int access = 0;
  };

  using Addressed::Addressed;
  ~Reservation() override {
    destroy_children();
    munmap(pages.data(), pages.size());
  }

  std::span<std::byte> pages;
  std::vector<Granule> granules;
};

struct Range {
  Reservation& reservation;
  std::span<Reservation::Granule> granules;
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

// Each run of accessible granules is one allocation of the device, since arrays span mappings.
void publish(Reservation& reservation, const std::string& origin) {
  reservation.destroy_children();
  const auto& granules = reservation.granules;
  const auto accessible = [](const Reservation::Granule& one) { return one.access != 0; };
  for (auto first = granules.begin();
       (first = std::find_if(first, granules.end(), accessible)) != granules.end();) {
    const auto last = std::find_if_not(first, granules.end(), accessible);
    const std::span run(pointer_to(reservation.start) + (first - granules.begin()) * granule,
                        (last - first) * granule);
    reservation.make<Allocation>(device().map_host(run, {}, origin), Allocation::Kind::mapped);
    first = last;
  }
}

}  // namespace

PTXEMU_ENTRY Status cuMemGetAllocationGranularity(std::size_t* bytes, const PoolProperties* properties, int) {
  return enter([&] {
    require(properties != nullptr);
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
  return enter([&] {
    const auto [reservation, granules] = reserved_range(start, bytes);
    require(granules.size() == reservation.granules.size() &&
            std::ranges::none_of(granules, &Reservation::Granule::mapped));
    reservation.destroy();
  });
}

PTXEMU_ENTRY Status cuMemCreate(PhysicalMemory** memory, std::size_t bytes, const PoolProperties* properties,
                                std::uint64_t flags) {
  return enter([&] {
    require(memory && bytes > 0 && bytes % granule == 0 && flags == 0);
    if (in(properties).location.type == 1) require_device(properties->location.id);
    require(bytes <= device().free_bytes(), Status::out_of_memory);
    auto* created = state().objects.make<PhysicalMemory>();
    if (ftruncate(created->file, static_cast<off_t>(bytes)) != 0) {
      created->destroy();
      fail(Status::out_of_memory);
    }
    created->bytes = bytes;
    *memory = created;
  });
}

// Its mappings keep the contents.
PTXEMU_ENTRY Status cuMemRelease(PhysicalMemory* memory) {
  return enter([&] { checked(memory, Status::invalid_value).destroy(); });
}

PTXEMU_ENTRY Status cuMemMap(Address start, std::size_t bytes, std::size_t offset, PhysicalMemory* memory,
                             std::uint64_t flags) {
  return enter([&] {
    const auto granules = reserved_range(start, bytes).granules;
    require(offset == 0 && flags == 0 && bytes <= checked(memory, Status::invalid_value).bytes);
    require(std::ranges::none_of(granules, &Reservation::Granule::mapped));
    require(mmap(pointer_to(start), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory->file, 0) !=
                MAP_FAILED,
            Status::out_of_memory);
    std::ranges::fill(granules, Reservation::Granule{.mapped = true});
  });
}

PTXEMU_ENTRY Status cuMemUnmap(Address start, std::size_t bytes) {
  return enter([&] {
    const std::string origin = call_site();
    const auto [reservation, granules] = reserved_range(start, bytes);
    std::ranges::fill(granules, Reservation::Granule{});
    publish(reservation, origin);
    reserve_pages(pointer_to(start), bytes);
  });
}

PTXEMU_ENTRY Status cuMemSetAccess(Address start, std::size_t bytes, const AccessRule* rules,
                                   std::size_t count) {
  return enter([&] {
    const std::string origin = call_site();
    const auto [reservation, granules] = reserved_range(start, bytes);
    require(count > 0 && std::ranges::all_of(granules, &Reservation::Granule::mapped));
    for (const AccessRule& rule : std::span(&in(rules), count)) {
      if (rule.location.type != 1) continue;
      require_device(rule.location.id);
      for (Reservation::Granule& one : granules) one.access = rule.access;
    }
    publish(reservation, origin);
  });
}

}  // namespace ptxemu::driver
