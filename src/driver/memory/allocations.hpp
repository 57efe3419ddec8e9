// The memory that the program has been given, by address.
#pragma once

#include "driver/core/addressed.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/caller.hpp"

namespace ptxemu::driver {

class SharedFile;

// Which devices may read and write, a bit for each ordinal.
struct Rights {
  bool operator==(const Rights&) const = default;
  // The host's rules change nothing.
  void apply(std::span<const AccessRule> rules);
  int access_of(MemoryLocation location) const;

  std::uint32_t readers = 0, writers = 0;
};

struct Pool : Object {
  static constexpr const char* noun = "memory pool";

  explicit Pool(const PoolProperties& given);

  PoolProperties properties;
  Rights rights;
  std::array<std::uint64_t, 4> settings{1, 1, 1, 0};  // Three rules of reuse, and the release threshold.
  std::uint64_t capacity = 0;                         // 0: no limit.
  std::uint64_t used = 0;
  std::uint64_t most_used = 0;
  std::shared_ptr<SharedFile> file;  // If other processes can have it too.
  bool is_imported = false;
};

// What has been said of some pages of managed memory. Host and device share one memory here, so it is only
// read back.
struct Advice {
  bool is_read_mostly = false;
  MemoryLocation preferred{}, prefetched{};
  std::uint32_t accessors = 0;  // A bit for the host, and then for each ordinal.
};

// It lives for as long as its context, at most; or, if the program has mapped it, its reserved range.
struct Allocation : Addressed<Allocation> {
  enum class Kind { device, managed, mapped, pinned, registered };

  Allocation(Memory the_memory, Kind the_kind, unsigned the_flags = 0);
  ~Allocation() override;

  Address end() const { return start + static_cast<std::int64_t>(memory.bytes()); }
  bool of_host() const { return kind == Kind::pinned || kind == Kind::registered; }
  bool reached_by_host() const { return of_host() || kind == Kind::managed; }
  bool is_exportable() const { return kind == Kind::device && !pool && !imported_from; }
  bool is_read_only() const {
    constexpr unsigned registered_for_reading = 8;
    return kind == Kind::registered && (flags & registered_for_reading) != 0;
  }

  Memory memory;
  Kind kind;
  unsigned flags;
  Pool* pool = nullptr;
  bool syncs = false;                    // A copy or a memset that has no Async makes the host wait.
  bool is_ordered = false;               // It was allocated in a stream or a graph.
  bool is_of_graph = false;              // Which keeps the memory, for its next launch.
  std::map<std::size_t, Advice> advice;  // From each offset up to the next.
  std::uint64_t id = next_id();

  std::shared_ptr<SharedFile> file;  // If it has been exported or imported.
  std::optional<int> imported_from;  // The ordinal of its device.
  unsigned openings = 0;             // By cuIpcOpenMemHandle.
};

// The one that holds the address; null if there is none.
Allocation* allocation_at(Address address);
// The device or managed memory that starts there.
Allocation& allocation_to_free(Address address);
// For a call that frees outside any stream. Work that the host has not waited for by then races with it.
void free_at_once(Context& context, const Memory& memory, const Caller& caller);
// It first waits as a GPU's driver does: not for memory of a pool, and for all devices if the host can reach
// it.
void wait_and_free(Context& context, Allocation& allocation, const Caller& caller);
void require_location(MemoryLocation location);

// Whether all of the range is mapped in the host's address space.
bool is_host_memory(const void* start, std::size_t bytes);

}  // namespace ptxemu::driver
