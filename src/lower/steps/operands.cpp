#include "lower/steps/operands.hpp"

#include <algorithm>
#include <utility>

#include "memory/windows.hpp"

namespace ptxemu::lower {

using validate::Value;

Operands::Operands(Emitter& emitter, const validate::Module& checked, const validate::Function& of,
                   const Variables& placed, const Placement& addresses)
    : emit(emitter),
      module(checked),
      function(of),
      variables(placed),
      placement_(addresses),
      depot_(placed.depots.contains(&of) ? &placed.depots.at(&of) : nullptr),
      registers_(of.registers.size()) {}

bool Operands::lives_in_register(const Value& value) const {
  return value.kind == Value::Kind::reg ||
         (value.kind == Value::Kind::variable && home(value).kind == Home::Kind::reg);
}

Slot Operands::own_register(const Value& value) {
  if (value.kind == Value::Kind::variable) {
    const auto [entry, is_new] = variable_registers_.emplace(value.index, 0);
    if (is_new)
      entry->second = emit.fresh(module.variables[value.index].bytes == 8 ? Bank::wide : Bank::narrow);
    return entry->second;
  }
  std::optional<Slot>& reg = registers_[value.index];
  if (reg) return *reg;
  const validate::Register& declared = function.registers[value.index];
  const auto make = [&](std::uint64_t half) {
    const Bank bank = bank_of(declared.type);
    return declared.module_scope ? emit.lasting(bank, 2 * std::uint64_t{*declared.module_scope} + half)
                                 : emit.fresh(bank);
  };
  reg = make(0);
  if (declared.type == isa::Type::b128) make(1);
  return *reg;
}

Slot Operands::carry() { return carry_ ? *carry_ : carry_.emplace(emit.fresh(Bank::predicate)); }

Slot Operands::frame() { return frame_ ? *frame_ : frame_.emplace(emit.fresh(Bank::narrow)); }

Slot Operands::stack_top() { return emit.lasting(Bank::narrow, UINT64_MAX); }

Slot Operands::special(const Value& value) {
  const std::string& name = module.specials[value.index];
  if (!name.starts_with("%clock") && !name.starts_with("%globaltimer")) {
    return emit.input(Input::Kind::special, bank_of(value.type), value.index);
  }
  const Slot time = emit.fresh(Bank::wide);
  emit.add({.kind = Step::Kind::clock, .results = {time}});
  if (name.ends_with("_hi")) emit.compute("shr.u64", time, {time, emit.constant(Bank::narrow, 32)});
  return emit.in_bank(time, bank_of(value.type));
}

Slot Operands::variable_address(const Value& value, Bank bank, std::uint64_t window) {
  const Home& place = home(value);
  if (place.space == isa::Space::shared && variables.storage.has_ranked_addresses) {
    const Slot tag = emit.fresh(Bank::narrow);
    emit.compute("shl.b32", tag,
                 {emit.plus(emit.input(Input::Kind::rank, Bank::narrow, 0), memory::first_rank_tag),
                  emit.constant(Bank::narrow, memory::shared_offset_bits)});
    return emit.plus(emit.in_bank(tag, bank), window + place.address + value.bits);
  }
  if (place.kind == Home::Kind::fixed) return emit.constant(bank, window + place.address + value.bits);
  const Slot base = place.kind == Home::Kind::frame ? frame() : own_register(value);
  return emit.plus(emit.in_bank(base, bank), window + place.address + value.bits);
}

Slot Operands::read(const Value& value) {
  const Bank bank = bank_of(value.type);
  Slot reg = 0;
  switch (value.kind) {
    case Value::Kind::reg:
      reg = emit.plus(emit.in_bank(own_register(value), bank), value.bits);
      break;
    case Value::Kind::special:
      reg = emit.plus(special(value), value.bits);
      break;
    case Value::Kind::variable:
      return variable_address(value, bank);
    case Value::Kind::function:
      return emit.constant(bank, placement_.function(value.index));
    case Value::Kind::immediate:
      reg = emit.constant(bank, value.bits);
      break;
    default:
      emit.refuse(value.kind == Value::Kind::sink ? "a source that is left out" : "the address of a label");
      return emit.constant(bank, 0);
  }
  if (!value.negated || bank != Bank::predicate) return reg;
  const Slot negation = emit.fresh(bank);
  emit.compute("not.pred", negation, {reg});
  return negation;
}

void Operands::read_into(Step& step, const validate::Operand& operand) {
  for (const Value& value : operand.values) {
    if (value.kind == Value::Kind::variable && operand.kind == validate::Operand::Kind::address) {
      // An instruction that does not name the variable's space takes its generic address.
      const isa::Space space = home(value).space;
      const bool is_named = std::ranges::count(step.form->operation->spaces, space) > 0;
      step.sources.push_back(
          variable_address(value, address_bank(), is_named ? 0 : memory::window(space, module.address_bits)));
      continue;
    }
    step.sources.push_back(read(value));
    if (value.type != isa::Type::b128) continue;
    step.sources.push_back(value.kind == Value::Kind::reg ? step.sources.back() + 1
                                                          : emit.constant(Bank::wide, 0));
  }
}

void Operands::write_into(Step& step, const validate::Operand& operand, bool extended) {
  for (const Value& value : operand.values) {
    const Bank bank = bank_of(value.type);
    if (value.kind != Value::Kind::reg) {
      step.results.push_back(emit.fresh(bank));
      if (value.type == isa::Type::b128) emit.fresh(bank);
    } else if (const isa::Type declared = function.registers[value.index].type;
               bank_of(declared) == bank && (extended || isa::bytes(declared) <= isa::bytes(value.type)) &&
               (declared == isa::Type::b128) == (value.type == isa::Type::b128)) {
      step.results.push_back(own_register(value));
    } else {
      step.results.push_back(emit.fresh(bank));
      late_writes_.push_back({value, step.results.back(), extended});
    }
    if (value.type == isa::Type::b128) step.results.push_back(step.results.back() + 1);
  }
}

void Operands::add(Step step) {
  const bool may_wait = step.may_wait();
  if (may_wait) emit.split();
  emit.add(std::move(step));
  if (may_wait) emit.split();
  for (const LateWrite& late : std::exchange(late_writes_, {})) write(late.value, late.from, late.extended);
}

void Operands::write(const Value& value, Slot from, bool extended) {
  if (value.kind != Value::Kind::reg) return emit.add({});
  const isa::Type declared = function.registers[value.index].type;
  const Slot to = own_register(value);
  const bool is_signed = isa::kind(value.type) == isa::TypeKind::signed_integer;
  if (declared == isa::Type::b128) emit.refuse("a b128 register as the result of a narrower instruction");
  if (emit.bank(to) == emit.bank(from) && isa::bytes(declared) <= isa::bytes(value.type))
    return emit.move(to, from);
  emit.extend(to, from,
              extended ? integer_type(std::max(32U, isa::bits(value.type)), is_signed) : value.type);
}

Reference Operands::reference(const Value& base, isa::Space space) {
  if (depot_ != nullptr && depot_->is_pointer(base))
    return {space, own_register(base), depot_->displaced(base.bits)};
  if (base.kind == Value::Kind::reg) return {space, own_register(base), base.bits};
  if (base.kind != Value::Kind::variable) return {space, read(base), 0};
  const Home& place = home(base);
  if (place.kind == Home::Kind::fixed) {
    const Bank bank = place.space == isa::Space::global ? Bank::wide : Bank::narrow;
    return {place.space, emit.constant(bank, place.address), base.bits};
  }
  return {place.space, place.kind == Home::Kind::frame ? frame() : own_register(base),
          place.address + base.bits};
}

}  // namespace ptxemu::lower
