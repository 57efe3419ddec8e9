// The bytes that one step touches, for all of its threads at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <atomic>
#include "engine/access/locate.hpp"
#include "engine/watch/spread.hpp"
#include "memory/journal.hpp"

namespace ptxemu::engine {

// A stage in the life of something that threads synchronise by: a phase of an mbarrier or of the cluster's
// barrier, or one of a thread's groups of asynchronous operations.
struct Phase {
  const void* object = nullptr;  // Any host address that stands for it alone while the cluster runs.
  std::uint64_t number = 0;      // Counts up, from 0 again if the object is initialised again.

  bool operator==(const Phase&) const = default;
};

// Memory that observers keep state for: an allocation, a malloc block, or all that a CTA has of one space.
struct Area {
  // What has been done to it.
  struct History {
    virtual ~History() = default;
  };

  isa::Space space = isa::Space::global;
  std::uint64_t bytes = 0;
  std::byte* host = nullptr;
  memory::Written* written = nullptr;           // Null if it counts as written.
  std::atomic<bool> read_only = false;          // No store of the kernel seems to reach it, and none has.
  const Cta* owner = nullptr;                   // Of shared and local memory.
  memory::Allocation allocation;                // A description, of global memory.
  memory::Journal::Account* account = nullptr;  // Of global memory.
  std::unique_ptr<History> history;             // The race checker's,
  std::unique_ptr<History> screened;            // and the screen's.
  bool is_exact = true;                         // Whether it is for the former to check.
  bool is_followed = false;                     // Observers hear of its loads even if it is settled.
};

// "`x` + 12"
std::string describe(const Cta& cta, const Area& area, std::uint64_t offset,
                     const lower::Extent* local = nullptr);

struct Footprint : Spread {
  const Op* op = nullptr;
  Intent intent = Intent::read;
  Area* area = nullptr;
  const lower::Extent* local = nullptr;  // The variable, or the stack, in local memory.

  // An instruction other than a plain load, store or atomic may tell of one thread at a time, and of any
  // length.
  bool is_lone = false;
  // It is under way until that has been acquired, even for the thread itself. Of several threads, it is the
  // first one's, and each has its own of the same number.
  std::optional<Phase> until;
  const std::byte* data = nullptr;    // What a lone one writes.
  const Footprint* source = nullptr;  // The read that this comes from.
};

// One byte of what a store that is about to run writes for that thread.
std::byte stored_byte(const Cta& cta, const Footprint& store, std::uint32_t thread, std::uint64_t index);
// Whether those lanes of a plain store all write one value.
bool store_one_value(const Cta& cta, const Op& store, std::uint32_t warp, std::uint32_t lanes);

}  // namespace ptxemu::engine
