// ptxas works out an approximate function of a constant by itself, and better than the GPU would. That
// includes the reciprocal of a divisor.
#include "lower/passes/constants.hpp"

#include <bit>
#include <cmath>

#include "lower/steps/emitter.hpp"

namespace ptxemu::lower {
namespace {

// Of its last source, for the forms on f32. A NaN for any other instruction.
double exact_value(const isa::Operation& operation, double a) {
  const std::string& opcode = operation.opcode;
  if (opcode == "rcp" || opcode == "div") return 1 / a;
  if (opcode == "rsqrt") return 1 / std::sqrt(a);
  if (opcode == "sqrt") return std::sqrt(a);
  if (opcode == "ex2") return std::exp2(a);
  if (opcode == "lg2") return std::log2(a);
  if (opcode == "sin") return std::sin(a);
  return opcode == "cos" ? std::cos(a) : NAN;
}

void fold(Step& step, const Constants& constants, Emitter& emit) {
  const isa::Operation& operation = *step.form->operation;
  if (operation.type() != isa::Type::f32 || !(operation.has("approx") || operation.has("full"))) return;
  const auto argument = static_cast<float>(constants.number(step.sources.back(), isa::Type::f32).value_or(0));
  const auto value = static_cast<float>(exact_value(operation, argument));
  if (!std::isnormal(argument) || !std::isnormal(value)) return;
  step.sources.back() = emit.constant(Bank::narrow, std::bit_cast<std::uint32_t>(value));
  if (operation.opcode == "div") {
    step.form = emit.computation(operation.has("ftz") ? "mul.ftz.f32" : "mul.f32", step.results[0],
                                 {step.sources[0], step.sources[1]})
                    .form;
  } else {
    step.kind = Step::Kind::move;
    step.form = nullptr;
  }
}

}  // namespace

std::optional<double> Constants::number(Slot reg, isa::Type type) const {
  const auto found = find(reg);
  if (found == end()) return std::nullopt;
  if (type == isa::Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(found->second));
  return type == isa::Type::f64 ? std::optional(std::bit_cast<double>(found->second)) : std::nullopt;
}

Constants fold_approximations(Draft& draft) {
  Constants constants;
  std::size_t inputs_seen = 0;
  const auto take_inputs = [&] {
    for (; inputs_seen < draft.program.inputs.size(); ++inputs_seen) {
      const Input& input = draft.program.inputs[inputs_seen];
      if (input.kind == Input::Kind::constant) constants[input.slot] = input.bits;
    }
  };
  take_inputs();
  const std::vector<std::uint32_t> writes = count_operands(draft, &Step::results);
  Emitter emit(draft);
  for (Body& body : draft.bodies) {
    if (draft.program.module->functions[body.function].is_debug) continue;
    for (Block& block : body.blocks) {
      for (Step& step : block.steps) {
        if (step.is(isa::Family::arithmetic)) fold(step, constants, emit);
        take_inputs();
        if (step.kind == Step::Kind::move && writes[step.results[0]] == 1 &&
            draft.registers[step.results[0]].role == Register::Role::local &&
            constants.contains(step.sources[0])) {
          constants.emplace(step.results[0], constants.at(step.sources[0]));
        }
      }
    }
  }
  return constants;
}

}  // namespace ptxemu::lower
