// From a function's instructions to blocks of steps.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "lower/draft.hpp"
#include "lower/steps/call_steps.hpp"
#include "lower/steps/memory_steps.hpp"

namespace ptxemu::lower {
namespace {

using isa::Family;

bool is_plain_move(const validate::Instruction& instruction) {
  return instruction.operation->type() != isa::Type::b128 &&
         instruction.operands[0].values.size() == instruction.operands[1].values.size();
}

class Translator {
 public:
  Translator(Operands operands, const CallGraph& calls)
      : operands_(std::move(operands)), emit_(operands_.emit), function_(operands_.function), calls_(calls) {}

  // Gives the register of the return address.
  std::optional<Slot> run(std::uint32_t function) {
    std::optional<Activation> activation;
    if (!function_.entry) {
      activation = enter_function(operands_, function);
    } else if (const Storage& storage = operands_.variables.storage; storage.has_stack) {
      emit_.move(operands_.stack_top(), emit_.constant(Bank::narrow, storage.local.back().address));
    }
    find_labels();
    emit_.split();
    for (std::size_t index = 0; index < function_.body.size(); ++index) {
      if (labels_[index]) emit_.enter(*labels_[index]);
      translate_guarded(function_.body[index]);
    }
    emit_.enter(*labels_.back());
    emit_.begin_instruction(nullptr, false);
    if (!activation) {
      emit_.add({.kind = Step::Kind::exit});
      return std::nullopt;
    }
    leave_function(operands_, *activation);
    return activation->link;
  }
  const Operands& operands() const { return operands_; }

 private:
  void find_labels() {
    labels_.resize(function_.body.size() + 1);
    std::vector<bool> wanted(labels_.size());
    const auto want = [&](const validate::Value& value) {
      if (value.kind == validate::Value::Kind::label) wanted[value.index] = true;
    };
    for (const auto& instruction : function_.body) {
      if (instruction.operation->is(Family::branch)) want(instruction.operands[0].values[0]);
    }
    for (const auto& targets : function_.targets) std::ranges::for_each(targets, want);
    wanted.back() = true;
    for (std::size_t index = 0; index < labels_.size(); ++index) {
      if (wanted[index]) labels_[index] = emit_.new_block();
    }
  }

  void branch_if(const validate::Value& guard, bool holds, std::uint32_t target) {
    validate::Value predicate = guard;
    predicate.type = isa::Type::pred;
    predicate.negated = false;
    emit_.add({.kind = Step::Kind::branch,
               .negated = guard.negated == holds,
               .sources = {operands_.read(predicate)},
               .targets = {target}});
    emit_.split();
  }

  void translate_guarded(const validate::Instruction& instruction) {
    emit_.begin_instruction(&instruction);
    const bool is_branch = instruction.operation->is(Family::branch);
    if (is_branch || (instruction.operation->is(Family::ret) && !function_.entry)) {
      const auto& label = is_branch ? labels_[instruction.operands[0].values[0].index] : labels_.back();
      if (!label) return emit_.refuse("a branch through a register");
      if (instruction.guard) return branch_if(*instruction.guard, true, *label);
      emit_.add({});
      emit_.enter(*label);
      return emit_.split(false);
    }
    if (!instruction.guard) return translate(instruction);
    const std::uint32_t after = emit_.new_block();
    branch_if(*instruction.guard, false, after);
    translate(instruction);
    emit_.enter(after);
  }

  void translate(const validate::Instruction& instruction) {
    const auto value = [&](std::size_t operand) { return instruction.operands[operand].values[0]; };
    if (const SplitDepot* depot = operands_.depot(); depot != nullptr && depot->takes_address(instruction))
      return operands_.write(value(0), emit_.plus(operands_.read(value(1)), depot->displaced(value(2).bits)));
    switch (instruction.operation->effects.family) {
      case Family::ret:
      case Family::exit:
        emit_.add({.kind = Step::Kind::exit});
        return emit_.split(false);
      case Family::branch_table:
        return translate_table(instruction);
      case Family::call:
        return translate_call(operands_, instruction, calls_);
      case Family::move:
        return is_plain_move(instruction) ? translate_move(instruction) : translate_other(instruction);
      case Family::hint:
        return emit_.add({});
      case Family::stack_save:
        return operands_.write(value(0), operands_.stack_top());
      case Family::stack_restore:
        return emit_.move(operands_.stack_top(), emit_.in_bank(operands_.read(value(0)), Bank::narrow));
      case Family::stack_allocate:
        return translate_alloca(instruction);
      default:
        if (!translate_memory(operands_, instruction)) translate_other(instruction);
    }
  }

  void translate_table(const validate::Instruction& instruction) {
    Step step{.kind = Step::Kind::branch_table,
              .sources = {operands_.read(instruction.operands[0].values[0])}};
    for (const auto& label : function_.targets[instruction.operands[1].values[0].index]) {
      step.targets.push_back(*labels_[label.index]);
    }
    emit_.add(std::move(step));
    emit_.split(false);
  }

  void translate_move(const validate::Instruction& instruction) {
    const auto &to = instruction.operands[0].values, &from = instruction.operands[1].values;
    if (to.size() == 1) return operands_.write(to[0], operands_.read(from[0]));
    std::vector<Slot> held;  // The two vectors may overlap.
    for (const validate::Value& value : from) {
      emit_.move(held.emplace_back(emit_.fresh(bank_of(value.type))), operands_.read(value));
    }
    for (std::size_t index = 0; index < to.size(); ++index) operands_.write(to[index], held[index]);
  }

  void translate_alloca(const validate::Instruction& instruction) {
    const auto& all = instruction.operands;
    const Slot address = emit_.fresh(Bank::narrow);
    emit_.add({.kind = Step::Kind::reserve,
               .access = {.offset = std::max<std::uint64_t>(all.size() > 2 ? all[2].values[0].bits : 0, 8)},
               .sources = {operands_.stack_top(), operands_.read(all[1].values[0])},
               .results = {operands_.stack_top(), address}});
    operands_.write(all[0].values[0], address);
  }

  void translate_other(const validate::Instruction& instruction) {
    using Use = validate::Operand::Use;
    const isa::Operation& operation = *instruction.operation;
    Step step{.kind = Step::Kind::instruction, .form = &instruction};
    for (const auto& operand : instruction.operands) {
      if (operand.use != Use::written) operands_.read_into(step, operand);
    }
    for (const auto& operand : instruction.operands) {
      if (operand.use != Use::read) operands_.write_into(step, operand);
    }
    if (operation.effects.takes_carry) step.sources.push_back(operands_.carry());
    if (operation.has("cc")) step.results.push_back(operands_.carry());
    operands_.add(std::move(step));
  }

  Operands operands_;
  Emitter& emit_;
  const validate::Function& function_;
  const CallGraph& calls_;
  std::vector<std::optional<std::uint32_t>>
      labels_;  // The block that begins at each instruction, and at the end.
};

}  // namespace

Draft translate(const validate::Module& module, const CallGraph& calls, const Placement& placement) {
  Draft draft;
  Variables variables = place_variables(module, calls, placement);
  Emitter emit(draft);
  for (std::size_t family = 0; family < calls.families().size(); ++family) {
    for (const std::uint32_t function : calls.families()[family].functions) {
      Body& body = emit.begin_body(function, family);
      const Operands operands(emit, module, module.functions[function], variables, placement);
      Translator translator(operands, calls);
      body.link = translator.run(function);
      body.declared = translator.operands().own_registers();
    }
  }
  draft.program.module = &module;
  draft.program.storage = std::move(variables.storage);
  return draft;
}

}  // namespace ptxemu::lower
