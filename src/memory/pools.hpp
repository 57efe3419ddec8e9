// The pools that a program has declared, and their parts.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ptxemu/site.hpp"

namespace ptxemu::memory {

struct DeclaredPool {
  struct Part {
    std::uint64_t bytes = 0;
    HostSite origin;
    bool is_freed = false;
  };
  using Parts = std::map<std::uint64_t, Part>;  // By their starts. None overlap.

  bool holds(std::uint64_t address) const { return address - first < bytes; }
  // The last that starts at or before the address; else the end.
  Parts::const_iterator part_before(std::uint64_t address) const {
    const auto next = parts.upper_bound(address);
    return next == parts.begin() ? parts.end() : std::prev(next);
  }

  std::uint64_t first = 0, bytes = 0;
  Parts parts;
};

// The smallest comes first.
using DeclaredPools = std::vector<DeclaredPool>;

}  // namespace ptxemu::memory
