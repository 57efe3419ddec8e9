// Memory that the program maps for itself. A reserved range is a range of the host's addresses, and
// physical memory is a file, so one piece can appear in several places, as it can on a GPU.
#pragma once

#include <sys/types.h>

#include "driver/memory/allocations.hpp"

namespace ptxemu::driver {

inline constexpr std::size_t granule = 2 << 20;

struct Team;

// A part of one file for all, since a process may have few; or a file of its own, if it may be shared. That
// of a multicast object has a team, and no file.
struct Backing {
  Backing(int own_file, std::size_t its_bytes, const PoolProperties& given)
      : file(own_file), bytes(its_bytes), properties(given) {}
  Backing(std::size_t its_bytes, const PoolProperties& given);
  ~Backing();
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;

  int home() const { return properties.location.is_device() ? properties.location.id : 0; }

  int file = -1;
  off_t offset = 0;
  std::size_t bytes;
  PoolProperties properties;
  bool is_common = false;
  PhysicalMemory* handle = nullptr;
  std::shared_ptr<Team> team;
  std::shared_ptr<void> turns;  // Once another process may have it too.
};

struct Granule {
  bool is_mapped() const { return backing != nullptr; }

  std::shared_ptr<Backing> backing;
  std::size_t index = 0;  // Within that.
  Rights rights{};
};

struct Reservation : Addressed<Reservation> {
  using Addressed::Addressed;
  ~Reservation() override;

  Address address_of(std::size_t index) const { return start + static_cast<std::int64_t>(index * granule); }

  std::span<std::byte> pages;
  std::vector<Granule> granules;
};

const std::shared_ptr<Backing>& backing_of(PhysicalMemory* handle);
PhysicalMemory* handle_for(const std::shared_ptr<Backing>& backing);
// Fails if nothing is mapped there.
const Granule& mapped_granule(Address address);

// multicast.cpp
// It lets go of the lock until all devices have been added.
void await_team(PhysicalMemory* multicast);
// After any change of what is mapped, bound or allowed.
void update_multicasts();

}  // namespace ptxemu::driver
