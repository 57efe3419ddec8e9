// The handlers of per-thread instructions, which shapes fall back on.
#pragma once

#include <cstddef>

#include "engine/ops/binding.hpp"
#include "engine/state/cta.hpp"

namespace ptxemu::engine {

// Computes the op once, for sources that are all uniform.
[[gnu::noinline]] const Op* compute_uniform(Cta& cta, const Op* op);

// Runs the op's loop over lanes, for one result.
template <std::size_t Sources>
[[gnu::noinline]] const Op* compute_lanes(Cta& cta, const Op* op) {
  LaneOperands operands;
  operands.settings = &op->kept<Meaning>().lifted.settings;
  for (std::size_t index = 0; index < Sources; ++index)
    operands.sources[index] = cta.registers.view(op->sources[index]);
  std::byte* const result = operands.results[0] = cta.begin_write(op->result);
  op->loop(operands, cta.active().warps);
  cta.end_write(op->result, result);
  return op + 1;
}

// The least regular shape among the op's sources.
template <std::size_t Sources>
Shape joint_shape(const Cta& cta, const Op* op) {
  Shape shape = Shape::uniform;
  for (std::size_t index = 0; index < Sources; ++index)
    shape = std::max(shape, cta.registers[op->sources[index]].shape);
  return shape;
}

template <std::size_t Sources>
const Op* compute(Cta& cta, const Op* op) {
  return joint_shape<Sources>(cta, op) == Shape::uniform ? compute_uniform(cta, op)
                                                         : compute_lanes<Sources>(cta, op);
}

// Gives the active threads' values of one slot to another, in the same shape.
void copy_slot(Cta& cta, Slot to, Slot from);

// A handler that keeps affine values affine, for an op that has a loop; null if its operation cannot.
Handler* bind_shapes(Op& op);

}  // namespace ptxemu::engine
