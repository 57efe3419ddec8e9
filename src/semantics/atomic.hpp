// What atom and red, and the other reductions in memory, make of one element.
#pragma once

#include <cstdint>

#include "isa/operation.hpp"

namespace ptxemu::semantics {

// Gives the element's new value, extended with zeros. Only cas looks at `c`. The arguments may hold anything
// above the element's width. The host must be rounding to nearest.
using AtomicFunction = std::uint64_t (*)(std::uint64_t old, std::uint64_t b, std::uint64_t c);

// For the one of add, min, max, inc, dec, and, or, xor, exch and cas that is among the modifiers. A pair such
// as f16x2 counts as one element. Null if there is no such operation on that type.
AtomicFunction atomic_function(const isa::Operation& operation, isa::Type element, bool in_shared);

}  // namespace ptxemu::semantics
