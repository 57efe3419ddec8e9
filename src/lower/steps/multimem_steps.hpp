// multimem.ld_reduce, .st and .red, as a loop of ordinary accesses to each copy. So every check sees them.
#pragma once

#include "lower/steps/operands.hpp"

namespace ptxemu::lower {

void translate_multimem(Operands& operands, const validate::Instruction& instruction);

}  // namespace ptxemu::lower
