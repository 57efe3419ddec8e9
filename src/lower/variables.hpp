// Where a kernel's variables lie.
//
// Within a state space, variables get addresses far apart, so that each is bounded by itself however a
// pointer to it is made. Their bytes are stored side by side.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <optional>
#include "lower/call_graph.hpp"
#include "lower/steps/depot.hpp"
#include "ptxemu/module.hpp"
#include "validate/module.hpp"

namespace ptxemu::lower {

// The addresses that loading gave to a module's .global and .const variables, and to its functions.
struct Placement {
  std::vector<std::uint64_t> variables;  // Each in its own state space; as long as Module::variables.
  std::uint64_t first_function = 0;
  bool fuses = true;  // The options with which it was loaded let ptxas fuse `mul` and `add`.

  std::uint64_t function(std::uint32_t index) const { return first_function + std::uint64_t{16} * index; }
  std::optional<std::uint32_t> function_at(std::uint64_t address, std::size_t functions) const {
    const std::uint64_t index = (address - first_function) / 16;
    return index < functions && address % 16 == first_function % 16 ? std::optional<std::uint32_t>(index)
                                                                    : std::nullopt;
  }
};

// The start of a CTA's shared memory is the system's. It has storage only if the module asks where it is.
inline constexpr std::uint64_t reserved_shared_bytes = 1024;

inline constexpr std::uint64_t most_stack = 64 << 20;

struct Extent {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;                      // In the storage of its space.
  const validate::Variable* variable = nullptr;  // Null where there is no name.
  bool is_part = false;                          // One of several arrays in that variable,
  std::uint64_t part_offset = 0;                 // which begins so far into it.
};

// "`tile`", or "the array at `__local_depot0` + 32". It must have a variable.
std::string name_of(const Extent& extent);

// Gives the extents addresses in [first, end), in their order and as far apart as is useful.
void spread(std::vector<Extent>& extents, std::uint64_t first, std::uint64_t end);

struct Storage {
  std::vector<Extent> parameters;  // The kernel's.
  std::uint64_t parameter_bytes = 0;

  // The last extent of these two has no bytes until the launch: dynamic shared memory, and the stack that
  // serves recursion and alloca.
  std::vector<Extent> shared;
  std::vector<Extent> local;
  bool has_stack = false;
  // Whether the address of a shared variable names its CTA. Code for pairs of CTAs gets from it to the
  // other's.
  bool has_ranked_addresses = false;
  // A GPU passes most parameters in registers, so a frame's .param variables do not count against the stack's
  // limit. To make room for them, each byte that does count takes this many.
  std::uint64_t stack_scale = 1;

  std::uint64_t static_shared_bytes = 0;  // As a GPU would pack them.
  std::uint64_t const_bytes = 0;

  std::uint64_t stack_bytes(std::uint64_t limit) const {
    return has_stack ? std::min(limit * stack_scale, most_stack) : 0;
  }
};

struct Home {
  enum class Kind : std::uint8_t {
    fixed,     // At `address` in `space`.
    frame,     // At `address` from the start of a recursive function's frame, in local space.
    reg,       // A .param scalar whose address nobody takes.
    borrowed,  // A .param array of no size, which stays in the caller's local memory.
  };

  Kind kind = Kind::fixed;
  isa::Space space = isa::Space::global;
  std::uint64_t address = 0;
};

// A depot whose arrays lie apart.
struct SplitDepot : Depot {
  // What to add to its pointer, to reach the byte at that offset.
  std::uint64_t displaced(std::uint64_t offset) const {
    const auto next = shifts.upper_bound(offset);
    return static_cast<std::int64_t>(offset) < 0 ? offset : offset + std::prev(next)->second;
  }

  std::map<std::uint64_t, std::uint64_t> shifts;  // By the start of each array.
};

struct Variables {
  Storage storage;
  std::unordered_map<std::uint32_t, Home> homes;  // By index in the module.
  std::unordered_map<std::uint32_t, std::uint64_t>
      frame_bytes;  // Of each recursive function: those that count.
  std::unordered_map<const validate::Function*, SplitDepot> depots;
};

Variables place_variables(const validate::Module& module, const CallGraph& calls, const Placement& placement);

// Whether a parameter or result of that size is passed in a slot. Any other is passed by its local address.
constexpr bool fits_slot(std::uint64_t bytes) { return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8; }

// The kernel's parameters and memory, as users see them.
KernelInfo describe(const validate::Module& module, std::uint32_t kernel, const Storage& storage);

}  // namespace ptxemu::lower
