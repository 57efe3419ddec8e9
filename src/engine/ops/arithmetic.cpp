#include "engine/ops/arithmetic.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cfenv>

namespace ptxemu::engine {
namespace {

using Values = boost::container::small_vector<std::uint64_t, 8>;

const Op* compute_lane_by_lane(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const semantics::LaneFunction& function = op->kept<Meaning>().scalar;
  Values sources(step.sources.size()), results(step.results.size());
  cta.active().for_each([&](std::uint32_t thread) {
    for (std::size_t index = 0; index < sources.size(); ++index)
      sources[index] = cta.registers.get(step.sources[index], thread);
    function({sources.data(), sources.size()}, {results.data(), results.size()});
    for (std::size_t index = 0; index < results.size(); ++index)
      cta.registers.set(step.results[index], thread, results[index]);
  });
  return op + 1;
}

const Op* compute_two_results(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  const auto is_uniform = [&](Slot slot) { return cta.registers[slot].shape == Shape::uniform; };
  if (std::ranges::all_of(step.sources, is_uniform)) return compute_uniform(cta, op);
  LaneOperands operands;
  operands.settings = &op->kept<Meaning>().lifted.settings;
  for (std::size_t index = 0; index < step.sources.size(); ++index)
    operands.sources[index] = cta.registers.view(op->sources[index]);
  for (std::size_t index = 0; index < 2; ++index)
    operands.results[index] = cta.begin_write(step.results[index], index);
  op->loop(operands, cta.active().warps);
  for (std::size_t index = 0; index < 2; ++index) cta.end_write(step.results[index], operands.results[index]);
  return op + 1;
}

// Logic on one or two predicates goes a word at a time. Bit a + 2b of the constant is the result for a and b.
const Op* combine_predicates(Cta& cta, const Op* op) {
  const std::uint32_t table = op->constant;
  const Register &first = cta.registers[op->sources[0]], &second = cta.registers[op->sources[1]];
  if (first.shape == Shape::uniform && second.shape == Shape::uniform) {
    cta.assign(op->result, {table >> (first.value.base + 2 * second.value.base)});
    return op + 1;
  }
  const View as = cta.registers.view(op->sources[0]), bs = cta.registers.view(op->sources[1]);
  std::byte* const result = cta.begin_write(op->result);
  const auto where = [&](unsigned row) { return -(table >> row & 1); };
  const std::uint32_t neither = where(0), only_a = where(1), only_b = where(2), both = where(3);
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    const std::uint32_t a = *as.warp<std::uint32_t>(warp), b = *bs.warp<std::uint32_t>(warp);
    reinterpret_cast<std::uint32_t*>(result)[warp] =
        (~b & ((~a & neither) | (a & only_a))) | (b & ((~a & only_b) | (a & both)));
  });
  cta.end_write(op->result, result);
  return op + 1;
}

Handler* bind_predicate_logic(Op& op) {
  const std::size_t count = op.step->sources.size();
  if (count == 1) op.sources[1] = op.sources[0];
  for (std::uint64_t row = 0; row < 4; ++row) {
    const std::array sources{row & 1, row >> 1};
    std::uint64_t result = 0;
    op.kept<Meaning>().scalar({sources.data(), count}, {&result, 1});
    op.constant |= (result & 1) << row;
  }
  return combine_predicates;
}

template <int Rounding>
const Op* with_rounding(Cta& cta, const Op* op) {
  std::fesetround(Rounding);
  const Op* const next = op->inner(cta, op);
  std::fesetround(FE_TONEAREST);
  return next;
}

const Op* move_slot(Cta& cta, const Op* op) {
  copy_slot(cta, op->result, op->sources[0]);
  return op + 1;
}

// Nothing reads the source again, so the result can have its lanes.
const Op* hand_over_slot(Cta& cta, const Op* op) {
  const Slot from = op->sources[0];
  if (cta.registers[from].is_affine() || cta.schedule.is_needed(op->result) || cta.schedule.is_needed(from))
    return move_slot(cta, op);
  cta.registers.swap(op->result, from);
  return op + 1;
}

const Op* move_lane_by_lane(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    cta.registers.set(op->result, thread, cta.registers.get(op->sources[0], thread));
  });
  return op + 1;
}

std::shared_ptr<const Meaning> find_meaning(const lower::Step& step, Binding& binding) {
  auto& known = binding.meanings[{step.form->operation, step.sources.size(), step.results.size()}];
  if (known) return known;
  const semantics::Usage form{*step.form, binding.dialect};
  auto meaning = std::make_shared<Meaning>(Meaning{.scalar = semantics::lane_function(form)});
  for (const auto lift : {lift_integer, lift_floating, lift_comparison, lift_conversion, lift_approximation,
                          lift_clamped, lift_seldom}) {
    if (!meaning->lifted) meaning->lifted = lift(form);
  }
  if (meaning->lifted && meaning->lifted.settings.is_empty)
    known = meaning;  // Others may depend on their operands.
  return meaning;
}

template <class Slots, class Sizes>
bool has_lane_sizes(const Slots& slots, const Sizes& sizes, const Binding& binding) {
  const auto size_of = [&](Slot slot) {
    return std::max<std::size_t>(warp_bytes(binding.bank(slot)) / warp_size, 1);
  };
  return std::ranges::equal(slots.begin(), slots.end(), sizes.begin(), std::ranges::find(sizes, 0), {},
                            size_of);
}

Handler* bind_loop(Op& op, const Binding& binding) {
  const lower::Step& step = *op.step;
  const Mode& mode = binding.code.mode;
  if (mode.plain) return compute_lane_by_lane;
  const auto is_predicate = [&](Slot slot) { return binding.bank(slot) == Bank::predicate; };
  if (step.results.size() == 1 && is_predicate(op.result) && step.sources.size() <= 2 &&
      std::ranges::all_of(step.sources, is_predicate)) {
    return bind_predicate_logic(op);
  }
  const Lifted& lifted = op.kept<Meaning>().lifted;
  if (!lifted || !has_lane_sizes(step.sources, lifted.sources, binding) ||
      !has_lane_sizes(step.results, lifted.results, binding)) {
    return compute_lane_by_lane;
  }
  op.loop = lifted.loop[mode.instructions];
  if (step.results.size() == 2) return compute_two_results;
  if (Handler* shaped = bind_shapes(op)) return shaped;
  return std::array{compute<1>, compute<2>, compute<3>, compute<4>}.at(step.sources.size() - 1);
}

}  // namespace

const Op* compute_uniform(Cta& cta, const Op* op) {
  const lower::Step& step = *op->step;
  std::array<std::uint64_t, 4> sources;
  std::array<std::uint64_t, 2> results;
  for (std::size_t index = 0; index < step.sources.size(); ++index)
    sources[index] = cta.registers[op->sources[index]].value.base;
  op->kept<Meaning>().scalar({sources.data(), step.sources.size()}, {results.data(), step.results.size()});
  for (std::size_t index = 0; index < step.results.size(); ++index)
    cta.assign(step.results[index], {results[index]});
  return op + 1;
}

void copy_slot(Cta& cta, Slot to, Slot from) {
  const Register& source = cta.registers[from];
  if (source.is_affine()) {
    cta.assign(to, Affine(source.value));
  } else if (cta.schedule.is_needed(to)) {
    cta.registers.blend(to, cta.registers.view(from), cta.active());
  } else if (source.shape == Shape::indexed) {
    cta.registers.replace(to, source.value.base, cta.registers.indices(from), source.scale,
                          cta.active().warps);
  } else if (to != from) {
    cta.registers.replace(to, source.lanes, cta.active().warps);
  }
}

Handler* bind_move(Op& op, Binding& binding) {
  if (binding.code.mode.plain) return move_lane_by_lane;
  return op.step->is_last_read && binding.bank(op.result) == binding.bank(op.sources[0]) ? hand_over_slot
                                                                                         : move_slot;
}

Handler* bind_arithmetic(Op& op, Binding& binding) {
  op.details = find_meaning(*op.step, binding);
  if (!op.kept<Meaning>().scalar) return nullptr;
  op.inner = bind_loop(op, binding);
  const isa::Operation& operation = op.operation();
  if (operation.has("rz")) return with_rounding<FE_TOWARDZERO>;
  if (operation.has("rm")) return with_rounding<FE_DOWNWARD>;
  return operation.has("rp") ? with_rounding<FE_UPWARD> : op.inner;
}

}  // namespace ptxemu::engine
