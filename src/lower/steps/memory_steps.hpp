// Loads, stores and atomics, and the instructions that turn one kind of address into another.
#pragma once

#include "lower/steps/operands.hpp"

namespace ptxemu::lower {

// False if the instruction is none of them.
bool translate_memory(Operands& operands, const validate::Instruction& instruction);

// The instruction's access, with no source but the address and no result.
Step access_of(const validate::Instruction& instruction, Step::Kind kind, const Reference& at,
               const validate::Operand& data);

// One scalar of 1 to 8 bytes, for the plumbing of calls.
void emit_load(Emitter& emit, Slot to, const Reference& from, unsigned bytes);
void emit_store(Emitter& emit, const Reference& to, Slot from, unsigned bytes);

}  // namespace ptxemu::lower
