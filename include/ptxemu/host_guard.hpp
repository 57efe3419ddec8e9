// For finding the host's own accesses to memory that work in a stream may still be using. The library says
// which bytes those are, and a guard watches them: the drop-in driver's protects their pages.
#pragma once

#include <optional>

#include "ptxemu/stream.hpp"

namespace ptxemu {

// An allocation that the host can reach.
class BusyMemory {
 public:
  BusyMemory(const BusyMemory&) = delete;
  BusyMemory& operator=(const BusyMemory&) = delete;

  // A range that holds all that the host may not write, or not even read.
  virtual ByteRange span(bool for_writing) const = 0;
  virtual bool is_busy(ByteRange range, bool for_writing) const = 0;
  // None if the access is no race, or is suppressed.
  virtual std::optional<Finding> report(ByteRange range, bool writes, const Origin& origin) const = 0;

  const Address address;
  const std::size_t bytes;
  const bool has_own_pages;  // Nothing else lies in its first and its last.

 protected:
  BusyMemory(Address its_address, std::size_t its_bytes, bool own_pages)
      : address(its_address), bytes(its_bytes), has_own_pages(own_pages) {}
  ~BusyMemory() = default;
};

// From `guard` until `release` the library neither touches the memory nor changes its answers, and any thread
// may ask.
class HostGuard {
 public:
  HostGuard(const HostGuard&) = delete;
  HostGuard& operator=(const HostGuard&) = delete;

  virtual void guard(const BusyMemory& memory) = 0;
  virtual void release(const BusyMemory& memory) = 0;

 protected:
  HostGuard() = default;
  ~HostGuard() = default;
};

// For all of the device's machine, which it has to outlive.
PTXEMU_API void set_host_guard(const Device& device, HostGuard& guard);

}  // namespace ptxemu
