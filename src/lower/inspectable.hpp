// A program in which every PTX register can be read at any step, as a debugger needs it.
#pragma once

#include <vector>

#include "lower/program.hpp"

namespace ptxemu::lower {

// For each of Function::registers: one slot, two for a b128, and none if no step uses it.
using RegisterSlots = std::vector<boost::container::small_vector<Slot, 2>>;

struct Inspectable {
  Program program;                       // Not optimised.
  std::vector<RegisterSlots> registers;  // Of each routine.
};

Inspectable lower_inspectable(const validate::Module& module, std::uint32_t kernel,
                              const Placement& placement);

}  // namespace ptxemu::lower
