#include "lower/steps/memory_steps.hpp"

#include <algorithm>
#include <utility>

#include "lower/steps/multimem_steps.hpp"
#include "memory/windows.hpp"

namespace ptxemu::lower {
namespace {

using isa::Space;

Step access_step(Step::Kind kind, const Reference& at, unsigned element_bytes) {
  return {.kind = kind,
          .access = {.space = at.space,
                     .element_bytes = static_cast<std::uint8_t>(element_bytes),
                     .offset = at.offset},
          .sources = {at.base}};
}

Step access_step(Step::Kind kind, Operands& operands, const validate::Instruction& instruction,
                 const validate::Operand& address, const validate::Operand& data) {
  return access_of(instruction, kind, operands.reference(address.values[0], instruction.operation->space()),
                   data);
}

// A kernel's parameter is an input, if the load lies within it.
bool read_kernel_parameter(Operands& operands, const validate::Instruction& instruction) {
  const validate::Value& base = instruction.operands[1].values[0];
  if (base.kind != validate::Value::Kind::variable || operands.home(base).space != Space::param) return false;
  const auto& extents = operands.variables.storage.parameters;
  const Extent& extent =
      *std::ranges::find(extents, &operands.module.variables[base.index], &Extent::variable);
  const isa::Type type = instruction.operation->type();
  const auto& values = instruction.operands[0].values;
  const std::uint64_t bytes = isa::bytes(type) * values.size();
  std::uint64_t offset = extent.offset + base.bits;
  if (type == isa::Type::b128 || bytes > extent.bytes || base.bits > extent.bytes - bytes ||
      offset % bytes != 0) {
    return false;
  }
  for (const validate::Value& value : values) {
    operands.write(value, operands.emit.input(Input::Kind::parameter, bank_of(type), offset, type), true);
    offset += isa::bytes(type);
  }
  return true;
}

bool names_register_variable(const Operands& operands, const validate::Operand& address) {
  return address.values[0].kind == validate::Value::Kind::variable &&
         operands.lives_in_register(address.values[0]);
}

void translate_load(Operands& operands, const validate::Instruction& instruction) {
  const validate::Operand &data = instruction.operands[0], &address = instruction.operands[1];
  if (names_register_variable(operands, address)) {
    return operands.write(data.values[0], operands.own_register(address.values[0]));
  }
  if (read_kernel_parameter(operands, instruction)) return;
  Step step = access_step(Step::Kind::load, operands, instruction, address, data);
  operands.write_into(step, data, true);
  operands.add(std::move(step));
}

void translate_store(Operands& operands, const validate::Instruction& instruction) {
  const validate::Operand &address = instruction.operands[0], &data = instruction.operands[1];
  if (names_register_variable(operands, address)) {
    return operands.emit.move(operands.own_register(address.values[0]), operands.read(data.values[0]));
  }
  Step step = access_step(Step::Kind::store, operands, instruction, address, data);
  operands.read_into(step, data);
  operands.add(std::move(step));
}

void translate_atomic(Operands& operands, const validate::Instruction& instruction) {
  const std::size_t address = instruction.operands[0].kind == validate::Operand::Kind::address ? 0 : 1;
  const auto& all = instruction.operands;
  Step step = access_step(Step::Kind::atomic, operands, instruction, all[address], all[address + 1]);
  operands.read_into(step, all[address + 1]);
  if (instruction.operation->effects.compares) operands.read_into(step, all[address + 2]);
  if (address == 1) operands.write_into(step, all[0]);
  operands.add(std::move(step));
}

void translate_cvta(Operands& operands, const validate::Instruction& instruction) {
  const isa::Operation& operation = *instruction.operation;
  const validate::Value& source = instruction.operands[1].values[0];
  const bool names_variable = source.kind == validate::Value::Kind::variable;
  const Space space = names_variable ? operands.home(source).space : operation.space();
  const std::uint64_t window = memory::window(space, operands.module.address_bits);
  const std::uint64_t change = !operation.has("to") ? window : names_variable ? 0 : -window;
  operands.write(instruction.operands[0].values[0], operands.emit.plus(operands.read(source), change));
}

void translate_isspacep(Operands& operands, const validate::Instruction& instruction) {
  Emitter& emit = operands.emit;
  const Slot address = emit.in_bank(operands.read(instruction.operands[1].values[0]), Bank::wide);
  const auto lies_in = [&](Space space) {
    const Slot inside = emit.fresh(Bank::predicate);
    const Slot offset = emit.plus(address, -memory::window(space, operands.module.address_bits));
    emit.compute("setp.lt.u64", inside, {offset, emit.constant(Bank::wide, memory::window_size(space))});
    return inside;
  };
  const Space space = instruction.operation->space();
  const Slot answer = lies_in(space == Space::global ? Space::shared : space);
  if (space == Space::global) {
    // The kernel's parameters lie within the global window.
    for (const Space other : {Space::local, Space::constant})
      emit.compute("or.pred", answer, {answer, lies_in(other)});
    emit.compute("not.pred", answer, {answer});
  }
  operands.write(instruction.operands[0].values[0], answer);
}

}  // namespace

Step access_of(const validate::Instruction& instruction, Step::Kind kind, const Reference& at,
               const validate::Operand& data) {
  const isa::Operation& operation = *instruction.operation;
  const unsigned bytes = isa::bytes(operation.type());
  Step step = access_step(kind, at, std::min(bytes, 8U));
  step.form = &instruction;
  step.access.elements = data.values.size() * (bytes > 8 ? 2 : 1);
  step.access.sign_extends = isa::kind(operation.type()) == isa::TypeKind::signed_integer;
  step.access.strong = operation.effects.scope != isa::Scope::plain;
  return step;
}

bool translate_memory(Operands& operands, const validate::Instruction& instruction) {
  const isa::Operation& operation = *instruction.operation;
  using isa::Family;
  if (operation.opcode == "multimem" && !operation.is(Family::bulk_copy)) {
    translate_multimem(operands, instruction);
  } else if (operation.is(Family::load)) {
    translate_load(operands, instruction);
  } else if (operation.is(Family::store)) {
    translate_store(operands, instruction);
  } else if (operation.is(Family::atomic)) {
    translate_atomic(operands, instruction);
  } else if (operation.is(Family::convert_address)) {
    translate_cvta(operands, instruction);
  } else if (operation.is(Family::test_space) && operation.space() != Space::shared) {
    translate_isspacep(operands, instruction);
  } else {
    return false;
  }
  return true;
}

void emit_load(Emitter& emit, Slot to, const Reference& from, unsigned bytes) {
  Step step = access_step(Step::Kind::load, from, bytes);
  step.results.push_back(to);
  emit.add(std::move(step));
}

void emit_store(Emitter& emit, const Reference& to, Slot from, unsigned bytes) {
  Step step = access_step(Step::Kind::store, to, bytes);
  step.sources.push_back(from);
  emit.add(std::move(step));
}

}  // namespace ptxemu::lower
