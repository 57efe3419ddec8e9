#include "lower/program.hpp"

#include <algorithm>
#include <utility>

#include "lower/draft.hpp"
#include "lower/passes/constants.hpp"

namespace ptxemu::lower {
namespace {

Program run_passes(const validate::Module& module, std::uint32_t kernel, const Placement& placement,
                   const Options& options, std::vector<RegisterSlots>* kept) {
  const CallGraph calls(module, kernel);
  Draft draft = translate(module, calls, placement);
  for (Body& body : draft.bodies) order_blocks(body);
  mark_idioms(draft);
  const Constants constants = fold_approximations(draft);
  if (placement.fuses) contract(draft, constants, options.optimise);
  if (options.optimise) {
    std::ranges::for_each(draft.bodies, join_blocks);
    forward_locals(draft);
    propagate_copies(draft);
  }
  if (options.preloads) std::ranges::for_each(draft.bodies, add_preloads);
  return assemble(std::move(draft), calls, kept);
}

}  // namespace

std::size_t first_value(const Step& step, std::size_t operand) {
  using Use = validate::Operand::Use;
  const auto& operands = step.form->operands;
  const Use other_side = operands[operand].use == Use::written ? Use::read : Use::written;
  std::size_t first = 0;
  for (std::size_t index = 0; index < operand; ++index) {
    if (operands[index].use == other_side) continue;
    for (const auto& value : operands[index].values) first += value.type == isa::Type::b128 ? 2 : 1;
  }
  return first;
}

Program lower(const validate::Module& module, std::uint32_t kernel, const Placement& placement,
              const Options& options) {
  return run_passes(module, kernel, placement, options, nullptr);
}

Inspectable lower_inspectable(const validate::Module& module, std::uint32_t kernel,
                              const Placement& placement) {
  std::vector<RegisterSlots> registers;
  Program program = run_passes(module, kernel, placement, {.optimise = false}, &registers);
  return {std::move(program), std::move(registers)};
}

}  // namespace ptxemu::lower
