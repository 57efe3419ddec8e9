#include "engine/ops/indexing.hpp"

#include <bit>

#include "engine/ops/arithmetic.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint64_t longest_shift = 16;

Scale scale_of(std::uint64_t shift, bool is_signed) {
  return {static_cast<std::uint8_t>(shift & 63), is_signed};
}

// Whether the first is indexed, the second is uniform, and the op may change its result's shape.
bool stays_indexed(const Cta& cta, const Op* op, Slot first, Slot second) {
  return cta.registers[first].shape == Shape::indexed && cta.registers[second].shape == Shape::uniform &&
         !cta.schedule.is_needed(op->result);
}

template <std::size_t Sources>
const Op* make_indexed(Cta& cta, const Op* op, bool is_signed) {
  std::array<std::uint64_t, 3> uniform{0, 1, 0};  // The factor and the base, after the index.
  for (std::size_t index = 1; index < Sources; ++index) {
    const Register& source = cta.registers[op->sources[index]];
    if (source.shape != Shape::uniform) return compute_lanes<Sources>(cta, op);
    uniform[index] = source.value.base;
  }
  const auto shift = static_cast<std::uint8_t>(std::countr_zero(uniform[1]));
  if (shift > longest_shift || uniform[1] >> shift != 1 || cta.schedule.is_needed(op->result))
    return compute_lanes<Sources>(cta, op);
  cta.registers.replace(op->result, uniform[2], cta.registers.view(op->sources[0]),
                        scale_of(shift, is_signed), cta.active().warps);
  return op + 1;
}

}  // namespace

const Op* widen_index(Cta& cta, const Op* op, bool is_signed) {
  const std::size_t sources = op->step->sources.size();
  return std::array{make_indexed<1>, make_indexed<2>, make_indexed<3>}[sources - 1](cta, op, is_signed);
}

const Op* add_to_indexed(Cta& cta, const Op* op) {
  const bool comes_first = cta.registers[op->sources[0]].shape == Shape::indexed;
  const Slot indexed = op->sources[comes_first ? 0 : 1], other = op->sources[comes_first ? 1 : 0];
  if (!stays_indexed(cta, op, indexed, other)) return compute_lanes<2>(cta, op);
  const Register& source = cta.registers[indexed];
  cta.registers.replace(op->result, source.value.base + cta.registers[other].value.base,
                        cta.registers.indices(indexed), source.scale, cta.active().warps);
  return op + 1;
}

const Op* shift_indexed(Cta& cta, const Op* op) {
  const Register& source = cta.registers[op->sources[0]];
  const std::uint64_t count = cta.registers[op->sources[1]].value.base, shift = source.scale.shift + count;
  if (!stays_indexed(cta, op, op->sources[0], op->sources[1]) || shift > longest_shift)
    return compute_lanes<2>(cta, op);
  cta.registers.replace(op->result, source.value.base << count, cta.registers.indices(op->sources[0]),
                        scale_of(shift, source.scale.is_signed), cta.active().warps);
  return op + 1;
}

}  // namespace ptxemu::engine
