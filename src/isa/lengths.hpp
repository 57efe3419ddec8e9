// The lengths of vector operands that follow from an instruction's modifiers.
#pragma once

#include <string_view>

#include "isa/operation.hpp"
#include "isa/type.hpp"

namespace ptxemu::isa {

// The m, n or k of a modifier such as "m16n8k16"; 0 if it has none.
unsigned shape_size(const Operation& operation, char letter);

// `length` is a number, or one of:
//   vec      that of .v2, .v4 or .v8; without one, 0 for a scalar
//   A, B, C  a thread's fragment of that matrix, whose elements have type `element`
//   num      the registers that .x1, .x2, ... move, in ldmatrix, stmatrix and tcgen05
//   geom     the coordinates in a texture or surface, layer and sample included
//   axes     its offsets or gradients
//   dim      the coordinates in a tensor
//   im2col   its offsets
//   lanes    the mask of lanes of a .cta_group
unsigned vector_length(std::string_view length, Type element, const Operation& operation);

}  // namespace ptxemu::isa
