// Multicast objects. `multimem` reaches a copy at the address that the program has mapped it to, so that its
// races with ordinary accesses show.

#include "ptxemu/multicast.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include "driver/core/devices.hpp"
#include "driver/memory/virtual_memory.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {

struct Team {
  // A granule of physical memory, or else of a pool's allocation.
  struct Bound {
    std::shared_ptr<Backing> backing;
    std::size_t index = 0;
    Address pooled{};
  };

  std::size_t size = 0;
  std::set<int> devices;
  std::map<std::size_t, std::map<int, Bound>> bound;  // By granule, and then by ordinal.
};

namespace {

// Of physical memory that is bound, and that the program has not mapped for any device.
struct SpareMapping {
  explicit SpareMapping(const Backing& backing)
      : pages(mmap(nullptr, backing.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, backing.file, backing.offset),
              [bytes = backing.bytes](void* start) { munmap(start, bytes); }) {
    require(pages.get() != MAP_FAILED, Status::out_of_memory);
    memory =
        device(backing.home())
            .map_host({static_cast<std::byte*>(pages.get()), backing.bytes}, "memory of a multicast object");
  }

  std::shared_ptr<void> pages;
  std::optional<Memory> memory;
};

struct MulticastRange {
  bool goes_on_with(const MulticastRange& next) const {
    const auto follows = [&](Address one, Address other) {
      const std::optional<AllocationInfo> holder = device().find(other);
      return one + static_cast<std::int64_t>(bytes) == other && holder && holder->address <= one;
    };
    return start + static_cast<std::int64_t>(bytes) == next.start &&
           std::ranges::equal(copies, next.copies, follows);
  }

  Address start;
  std::size_t bytes = granule;
  std::vector<Address> copies{};
};

void for_each_mapped(const auto& visit) {
  for (const Reservation* each = Reservation::at_or_after({}); each;
       each = Reservation::at_or_after(each->start + 1)) {
    for (std::size_t index = 0; index < each->granules.size(); ++index) {
      if (each->granules[index].rights.readers != 0) visit(each->granules[index], each->address_of(index));
    }
  }
}

// What the library has been told of.
class Multicasts {
 public:
  static Multicasts& get() {
    static auto& all = *new Multicasts;
    return all;
  }

  void update() {
    for (const MulticastRange& old : std::exchange(ranges_, {}))
      map_multicast(device(), old.start, old.bytes, {});
    for (const auto& [start, rights] : std::exchange(lent_, {})) lend(start, {});
    earlier_spares_ = std::exchange(spares_, {});
    for_each_mapped(
        [&](const Granule& each, Address at) { places_.try_emplace({each.backing.get(), each.index}, at); });
    for_each_mapped([&](const Granule& each, Address at) {
      if (each.backing->team) add(each, at);
    });
    places_.clear();
    earlier_spares_.clear();
    for (const auto& [start, rights] : lent_) lend(start, rights);
    for (const MulticastRange& range : ranges_)
      map_multicast(device(), range.start, range.bytes, range.copies);
  }

  bool is_in_use = false;

 private:
  // Whoever may use a multicast range reaches all of its copies.
  static void lend(Address start, Rights more) {
    const Allocation* const allocation = Allocation::starting_at(start);
    if (!allocation || (allocation->kind != Allocation::Kind::mapped && !find_object<Pool>(allocation->pool)))
      return;
    const Rights own = allocation->pool ? allocation->pool->rights : mapped_granule(start).rights;
    allocation->memory.restrict_to(own.readers | more.readers, own.writers | more.writers);
  }

  Address place_of(const Team::Bound& bound) {
    if (!bound.backing) return bound.pooled;
    if (const auto found = places_.find({bound.backing.get(), bound.index}); found != places_.end())
      return found->second;
    spares_.insert(earlier_spares_.extract(bound.backing));
    return spares_.try_emplace(bound.backing, *bound.backing).first->second.memory->address() +
           static_cast<std::int64_t>(bound.index * granule);
  }

  void add(const Granule& mapped, Address at) {
    MulticastRange range{at};
    for (const auto& [ordinal, bound] : mapped.backing->team->bound[mapped.index]) {
      const Address copy = range.copies.emplace_back(place_of(bound));
      if (const Allocation* holder = allocation_at(copy)) {
        lent_[holder->start].readers |= mapped.rights.readers;
        lent_[holder->start].writers |= mapped.rights.writers;
      } else if (!bound.backing) {
        return;  // It has been freed.
      }
    }
    if (!ranges_.empty() && ranges_.back().goes_on_with(range)) {
      ranges_.back().bytes += granule;
    } else {
      ranges_.push_back(std::move(range));
    }
  }

  std::vector<MulticastRange> ranges_;
  std::map<Address, Rights> lent_;  // By the start of each allocation.
  std::map<std::pair<const Backing*, std::size_t>, Address> places_;
  std::map<std::shared_ptr<Backing>, SpareMapping> spares_, earlier_spares_;
};

Team& team_of(PhysicalMemory* handle) {
  require(backing_of(handle)->team != nullptr, Status::invalid_value,
          "the handle is not that of a multicast object");
  return *backing_of(handle)->team;
}

void require_multicast_part(PhysicalMemory* handle, std::size_t offset, std::size_t bytes) {
  const std::size_t all = backing_of(handle)->bytes;
  require(bytes > 0 && (offset | bytes) % granule == 0 && bytes <= all && offset <= all - bytes,
          Status::invalid_value, "the range is not whole granules of the multicast object");
}

// `source(n)` gives the properties of its granule n, and that.
template <class Source>
Status bind_granules(PhysicalMemory* handle, std::optional<int> given, std::size_t offset, std::size_t bytes,
                     std::uint64_t flags, const Source& source) {
  return enter([&] {
    require(flags == 0);
    if (given) require_device(*given);
    require_multicast_part(handle, offset, bytes);
    await_team(handle);
    Team& team = team_of(handle);
    auto bound = team.bound;
    for (std::size_t index = 0; index < bytes / granule; ++index) {
      const auto [properties, part] = source(index);
      const MemoryLocation home = properties.location;
      const int ordinal = home.is_device() ? home.id : given.value_or(-1);
      require(team.devices.contains(ordinal) && ordinal == given.value_or(ordinal), Status::invalid_value,
              "the memory is not of that device, or of none that has been added to the multicast object");
      require(backing_of(handle)->properties.handle_types == 0 || properties.handle_types != 0,
              Status::invalid_value, "a shareable multicast object takes only shareable memory");
      require(bound[offset / granule + index].try_emplace(ordinal, part).second, Status::invalid_value,
              "the device has bound memory to that part of the multicast object already");
    }
    team.bound = std::move(bound);
    update_multicasts();
  });
}

Status bind_memory(PhysicalMemory* handle, std::optional<int> ordinal, std::size_t offset,
                   PhysicalMemory* memory, std::size_t memory_offset, std::size_t bytes,
                   std::uint64_t flags) {
  return bind_granules(handle, ordinal, offset, bytes, flags, [&](std::size_t index) {
    const std::shared_ptr<Backing>& backing = backing_of(memory);
    index += memory_offset / granule;
    require(!backing->team && memory_offset % granule == 0 && index < backing->bytes / granule,
            Status::invalid_value, "the range is not whole granules of the physical memory");
    return std::pair(backing->properties, Team::Bound{backing, index});
  });
}

Status bind_address(PhysicalMemory* handle, std::optional<int> ordinal, std::size_t offset, Address start,
                    std::size_t bytes, std::uint64_t flags) {
  return bind_granules(handle, ordinal, offset, bytes, flags, [&](std::size_t index) {
    const Address at = start + static_cast<std::int64_t>(index * granule);
    require(static_cast<std::uint64_t>(at) % granule == 0);
    if (const Allocation* pooled = allocation_at(start); pooled && find_object<Pool>(pooled->pool)) {
      require(at + granule <= pooled->end());
      return std::pair(pooled->pool->properties, Team::Bound{.pooled = at});
    }
    const Granule& mapped = mapped_granule(at);
    require(!mapped.backing->team);
    return std::pair(mapped.backing->properties, Team::Bound{mapped.backing, mapped.index});
  });
}

}  // namespace

void await_team(PhysicalMemory* multicast) {
  const auto last_moment = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (team_of(multicast).devices.size() < team_of(multicast).size) {
    if (std::chrono::steady_clock::now() > last_moment) {
      fail(status::illegal_state,
           fmt::format("the call would wait for ever: the multicast object has {} of its {} devices",
                       team_of(multicast).devices.size(), team_of(multicast).size));
    }
    const Unlocked meanwhile;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void update_multicasts() {
  if (Multicasts::get().is_in_use) Multicasts::get().update();
}

PTXEMU_ENTRY Status cuMulticastGetGranularity(std::size_t* bytes, const MulticastProperties* properties,
                                              int option) {
  return query([&] {
    require(properties && (option == 0 || option == 1));
    require(device_attribute(Attribute::multicast) != 0, Status::not_supported);
    out(bytes) = granule;
  });
}

PTXEMU_ENTRY Status cuMulticastCreate(PhysicalMemory** handle, const MulticastProperties* properties) {
  return enter([&] {
    const auto& [devices, bytes, handle_types, flags] = in(properties);
    require(handle && devices > 0 && bytes > 0 && bytes % granule == 0 && flags == 0);
    require(device_attribute(Attribute::multicast) != 0 && handle_types <= file_handle,
            Status::not_supported);
    const auto backing = std::make_shared<Backing>(
        -1, bytes, PoolProperties{AllocationType::pinned, static_cast<int>(handle_types)});
    (backing->team = std::make_shared<Team>())->size = devices;
    Multicasts::get().is_in_use = true;
    *handle = handle_for(backing);
  });
}

PTXEMU_ENTRY Status cuMulticastAddDevice(PhysicalMemory* handle, int ordinal) {
  return enter([&] {
    Team& team = team_of(handle);
    require_device(ordinal);
    require(team.devices.size() < team.size && team.devices.insert(ordinal).second, Status::invalid_value,
            "the multicast object has that device already, or all that it was made for");
  });
}

PTXEMU_ENTRY Status cuMulticastBindMem(PhysicalMemory* handle, std::size_t offset, PhysicalMemory* memory,
                                       std::size_t memory_offset, std::size_t bytes, std::uint64_t flags) {
  return bind_memory(handle, std::nullopt, offset, memory, memory_offset, bytes, flags);
}

PTXEMU_ENTRY Status cuMulticastBindMem_v2(PhysicalMemory* handle, int ordinal, std::size_t offset,
                                          PhysicalMemory* memory, std::size_t memory_offset,
                                          std::size_t bytes, std::uint64_t flags) {
  return bind_memory(handle, ordinal, offset, memory, memory_offset, bytes, flags);
}

PTXEMU_ENTRY Status cuMulticastBindAddr(PhysicalMemory* handle, std::size_t offset, Address start,
                                        std::size_t bytes, std::uint64_t flags) {
  return bind_address(handle, std::nullopt, offset, start, bytes, flags);
}

PTXEMU_ENTRY Status cuMulticastBindAddr_v2(PhysicalMemory* handle, int ordinal, std::size_t offset,
                                           Address start, std::size_t bytes, std::uint64_t flags) {
  return bind_address(handle, ordinal, offset, start, bytes, flags);
}

PTXEMU_ENTRY Status cuMulticastUnbind(PhysicalMemory* handle, int ordinal, std::size_t offset,
                                      std::size_t bytes) {
  return enter([&] {
    wait_for_all_contexts();
    require_device(ordinal);
    require(team_of(handle).devices.contains(ordinal), status::invalid_device);
    require_multicast_part(handle, offset, bytes);
    for (auto& [index, copies] : team_of(handle).bound) {
      if (index * granule - offset < bytes) copies.erase(ordinal);
    }
    update_multicasts();
  });
}

}  // namespace ptxemu::driver
