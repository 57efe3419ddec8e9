// From a function's instructions to blocks of steps.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "lower/call_steps.hpp"
#include "lower/draft.hpp"
#include "lower/memory_steps.hpp"

namespace ptxemu::lower {
namespace {

// Instructions that change only how fast a GPU runs. Launches run one after another, so none waits for a
// grid.
bool is_hint(const isa::Operation& operation) {
  static constexpr auto hints = std::to_array<std::string_view>(
      {"applypriority", "discard", "griddepcontrol", "pmevent", "prefetch", "prefetchu", "setmaxnreg"});
  return std::ranges::binary_search(hints, operation.opcode);
}

bool may_wait(const isa::Operation& operation) {
  return operation.has("sync") || operation.opcode == "bar" || operation.opcode == "barrier" ||
         operation.opcode == "mbarrier";
}

bool is_plain_move(const validate::Instruction& instruction) {
  return instruction.operation->opcode == "mov" && instruction.operation->type() != isa::Type::b128 &&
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

 private:
  void find_labels() {
    labels_.resize(function_.body.size() + 1);
    std::vector<bool> wanted(labels_.size());
    const auto want = [&](const validate::Value& value) {
      if (value.kind == validate::Value::Kind::label) wanted[value.index] = true;
    };
    for (const auto& instruction : function_.body) {
      if (instruction.operation->opcode == "bra") want(instruction.operands[0].values[0]);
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
    const std::string& opcode = instruction.operation->opcode;
    if (opcode == "bra" || (opcode == "ret" && !function_.entry)) {
      const auto& label = opcode == "bra" ? labels_[instruction.operands[0].values[0].index] : labels_.back();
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
    const isa::Operation& operation = *instruction.operation;
    if (operation.opcode == "ret" || operation.opcode == "exit") {
      emit_.add({.kind = Step::Kind::exit});
      emit_.split(false);
    } else if (operation.opcode == "brx") {
      translate_table(instruction);
    } else if (operation.opcode == "call") {
      translate_call(operands_, instruction, calls_);
    } else if (is_plain_move(instruction)) {
      translate_move(instruction);
    } else if (is_hint(operation)) {
      emit_.add({});
    } else if (!translate_stack(instruction) && !translate_memory(operands_, instruction)) {
      translate_other(instruction);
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

  bool translate_stack(const validate::Instruction& instruction) {
    const std::string& opcode = instruction.operation->opcode;
    const auto value = [&](std::size_t operand) { return instruction.operands[operand].values[0]; };
    if (opcode == "stacksave") {
      operands_.write(value(0), operands_.stack_top());
    } else if (opcode == "stackrestore") {
      emit_.move(operands_.stack_top(), emit_.in_bank(operands_.read(value(0)), Bank::narrow));
    } else if (opcode == "alloca") {
      const Slot address = emit_.fresh(Bank::narrow);
      emit_.add({.kind = Step::Kind::reserve,
                 .access = {.offset = std::max<std::uint64_t>(
                                instruction.operands.size() > 2 ? value(2).bits : 0, 8)},
                 .sources = {operands_.stack_top(), operands_.read(value(1))},
                 .results = {operands_.stack_top(), address}});
      operands_.write(value(0), address);
    } else {
      return false;
    }
    return true;
  }

  void translate_other(const validate::Instruction& instruction) {
    using Use = validate::Operand::Use;
    const isa::Operation& operation = *instruction.operation;
    Step step{.kind = Step::Kind::instruction, .may_wait = may_wait(operation), .form = &instruction};
    for (const auto& operand : instruction.operands) {
      if (operand.use != Use::written) operands_.read_into(step, operand);
    }
    for (const auto& operand : instruction.operands) {
      if (operand.use != Use::read) operands_.write_into(step, operand);
    }
    if (operation.opcode == "addc" || operation.opcode == "subc" || operation.opcode == "madc") {
      step.sources.push_back(operands_.carry());
    }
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
      body.link = Translator(operands, calls).run(function);
    }
  }
  draft.program.module = &module;
  draft.program.storage = std::move(variables.storage);
  return draft;
}

}  // namespace ptxemu::lower
