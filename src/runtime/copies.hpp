// The runtime's ways to describe a copy, each as the driver's one way.
#pragma once

#include "runtime/entry.hpp"

namespace ptxemu::runtime {

enum class Direction { host_to_host, host_to_device, device_to_host, device_to_device, inferred };

// A size or a position. In linear memory `x` counts bytes.
struct Extent {
  std::size_t x, y, z;
};

struct PitchedPointer {
  Address address;
  std::size_t pitch, width, height;
};

struct BoxEnd {
  Array* array;
  Extent position;
  PitchedPointer pointer;
};

struct BoxCopy {
  BoxEnd from, to;
  Extent extent;
  Direction direction;
};

Copy linear_copy(Address to, Address from, std::size_t bytes, Direction direction);
Copy box_copy(const BoxCopy* box);
BoxCopy box_of(const Copy& copy);
Copy copy_to_symbol(const void* symbol, Address from, std::size_t bytes, std::size_t offset,
                    Direction direction);
Copy copy_from_symbol(Address to, const void* symbol, std::size_t bytes, std::size_t offset,
                      Direction direction);

}  // namespace ptxemu::runtime
