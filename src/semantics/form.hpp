// How the meaning of a per-thread instruction reaches the engine.
//
// A per-thread instruction maps sources to results and touches nothing else. Its sources are the
// values of the operands that it reads, in written order, with vectors laid flat. Its results are
// those of the operands that it writes, likewise, sinks included. The carry flag is one more source,
// or result, after the others. The engine has already applied the `!` of a predicate, and fitted
// registers to the instruction's types. A b128 is two 64-bit values, the low one first.
//
// Every function runs with the host's rounding mode set to the instruction's .rz, .rm or .rp, and
// otherwise to nearest.
//
// A form is common or rare, never both.
//
// Common forms are listed in the headers of semantics/common/, a family each:
//
//   template <class Lift>
//   typename Lift::Result integer_form(const Form& form) {
//     if (form.operation().opcode == "popc") return Lift::template of<popc<std::uint32_t>>();
//     return {};
//   }
//
// `of` takes a plain function, which the engine inlines into a loop over lanes, once for each
// instruction set. So it should be short and free of branches. Its parameters are the sources: bool,
// float, double, or an integer of 8 to 64 bits. It returns one of those, or a std::pair of them.
//
// `with` takes an object instead, whose call is such a function. Its few members are numbers that stand for
// modifiers, so that one loop serves many spellings.
//
// `tabulated<Form, Sources...>` takes a class instead. Its `of` has a first parameter with which it fetches
// one row of its `table`.
//
// Rare forms run lane by lane, and may look at their modifiers as they run.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "isa/operation.hpp"
#include "ptxemu/gpu.hpp"
#include "validate/module.hpp"

namespace ptxemu::semantics {

// What decides an instruction's meaning, apart from the instruction.
struct Dialect {
  Version version;
  int target = 0;
  int device = 0;
};

struct Usage {
  const validate::Instruction& instruction;
  Dialect dialect;

  const isa::Operation& operation() const { return *instruction.operation; }
};

// Values are bits. A source may hold anything above its type's width. A result of a signed integer
// type is extended to 64 bits by its sign, any other with zeros.
using LaneFunction =
    std::function<void(std::span<const std::uint64_t> sources, std::span<std::uint64_t> results)>;

// The meaning of any per-thread form, common or rare. Empty if it is not one, or is not implemented.
LaneFunction lane_function(const Usage& usage);

}  // namespace ptxemu::semantics
