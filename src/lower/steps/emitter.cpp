#include "lower/steps/emitter.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

namespace ptxemu::lower {

isa::Type integer_type(unsigned bits, bool is_signed) {
  const auto smallest = static_cast<int>(is_signed ? isa::Type::s8 : isa::Type::u8);
  return static_cast<isa::Type>(smallest + std::countr_zero(std::bit_ceil((bits + 7) / 8)));
}

Slot Emitter::fresh(Bank bank, Register::Role role) {
  draft_.registers.push_back({bank, role});
  return draft_.registers.size() - 1;
}

Slot Emitter::input(Input::Kind kind, Bank bank, std::uint64_t bits, isa::Type type) {
  const auto [entry, is_new] = inputs_.emplace(std::tuple(kind, bank, bits, type), 0);
  if (is_new) {
    entry->second = fresh(bank, Register::Role::input);
    draft_.program.inputs.push_back({kind, entry->second, bits, type, origin_});
  }
  return entry->second;
}

Slot Emitter::constant(Bank bank, std::uint64_t bits) {
  if (bank == Bank::predicate) bits = bits != 0 ? 1 : 0;
  return input(Input::Kind::constant, bank, bank == Bank::wide ? bits : static_cast<std::uint32_t>(bits));
}

Slot Emitter::shared_register(Register::Role role, Bank bank, std::uint64_t key) {
  const auto [entry, is_new] = shared_registers_.emplace(std::tuple(role, bank, key), 0);
  if (is_new) entry->second = fresh(bank, role);
  return entry->second;
}

Slot Emitter::transfer(Bank bank, std::uint32_t number) {
  return shared_register(Register::Role::transfer, bank, number);
}

Slot Emitter::lasting(Bank bank, std::uint64_t key) {
  return shared_register(Register::Role::lasting, bank, key);
}

Body& Emitter::begin_body(std::uint32_t function, std::size_t family) {
  begin_instruction(nullptr, false);
  block_ = 0;
  return draft_.bodies.emplace_back(Body{.function = function, .family = family, .blocks = {Block{}}});
}

std::uint32_t Emitter::new_block() {
  auto& blocks = draft_.bodies.back().blocks;
  blocks.emplace_back();
  return blocks.size() - 1;
}

void Emitter::enter(std::uint32_t next, bool continues) {
  if (continues) block().next = next;
  block_ = next;
}

void Emitter::begin_instruction(const validate::Instruction* instruction, bool counts) {
  origin_ = instruction;
  weight_ = counts ? 1 : 0;
}

void Emitter::add(Step step) {
  step.origin = origin_;
  step.weight = std::exchange(weight_, 0);
  block().steps.push_back(std::move(step));
}

Step Emitter::computation(const std::string& spelling, Slot result, std::initializer_list<Slot> sources) {
  const validate::Instruction*& form = forms_[spelling];
  if (form == nullptr) {
    Program& program = draft_.program;
    const isa::Operation& operation = program.made_operations.emplace_back(spelling);
    const auto operand = [](isa::Type type, validate::Operand::Use use) {
      return validate::Operand{.use = use, .values = {{.kind = validate::Value::Kind::reg, .type = type}}};
    };
    auto& made = program.made_forms.emplace_back(validate::Instruction{.operation = &operation});
    const isa::Type written = bank(result) == Bank::predicate ? isa::Type::pred : operation.type();
    made.operands.push_back(operand(written, validate::Operand::Use::written));
    made.operands.resize(1 + sources.size(), operand(operation.types.back(), validate::Operand::Use::read));
    form = &made;
  }
  return {.kind = Step::Kind::instruction, .sources = sources, .results = {result}, .form = form};
}

Slot Emitter::plus(Slot reg, std::uint64_t offset) {
  if (offset == 0) return reg;
  const Slot sum = fresh(bank(reg));
  compute(bank(reg) == Bank::wide ? "add.u64" : "add.u32", sum, {reg, constant(bank(reg), offset)});
  return sum;
}

void Emitter::extend(Slot to, Slot from, isa::Type type) {
  const auto width = [&](Slot reg) { return bank(reg) == Bank::wide ? 64U : 32U; };
  const unsigned bits = std::min(isa::bits(type), width(from));
  if (bank(to) == bank(from) && (bits >= width(to) || bank(to) == Bank::predicate)) return move(to, from);
  if (bank(from) == Bank::wide && bits < 64) return extend(to, in_bank(from, Bank::narrow), type);
  const bool is_signed = isa::kind(type) == isa::TypeKind::signed_integer;
  compute(fmt::format("cvt.{}.{}", isa::name(integer_type(width(to), is_signed)),
                      isa::name(integer_type(bits, is_signed))),
          to, {from});
}

Slot Emitter::in_bank(Slot reg, Bank wanted) {
  if (bank(reg) == wanted) return reg;
  const Slot converted = fresh(wanted);
  if (wanted == Bank::predicate) {
    compute("setp.ne.u32", converted, {in_bank(reg, Bank::narrow), constant(Bank::narrow, 0)});
  } else {
    compute(wanted == Bank::wide ? "cvt.u64.u32" : "cvt.u32.u64", converted, {reg});
  }
  return converted;
}

}  // namespace ptxemu::lower
