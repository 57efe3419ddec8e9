// The memory that a launch can reach, as it is before the launch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/work.hpp"

namespace ptxemu::driver {

// What each pointer points at, by its offset: "buffer1 + 16 bytes".
using PointerNames = std::map<std::size_t, std::string>;

struct Region {
  enum class Kind { buffer, unwritten, freed, variable };

  Kind kind;
  Address start;
  std::size_t bytes;
  std::string name;
  std::vector<std::byte> contents;
  PointerNames pointers;
};

struct Snapshot {
  std::vector<PointerNames> argument_pointers;  // Of each parameter.
  std::vector<Region> regions;
};

// Starts from the arguments and the module's variables. Any aligned word that holds an address in an
// allocation, or just past one, is taken for a pointer and followed.
Snapshot take_snapshot(const Launch& launch);

}  // namespace ptxemu::driver
