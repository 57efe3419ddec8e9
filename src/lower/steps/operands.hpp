// The operands of one function's instructions, as registers of the draft.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lower/steps/emitter.hpp"
#include "lower/variables.hpp"

namespace ptxemu::lower {

// A place in memory.
struct Reference {
  isa::Space space = isa::Space::generic;
  Slot base = 0;
  std::uint64_t offset = 0;
};

class Operands {
 public:
  Operands(Emitter& emitter, const validate::Module& checked, const validate::Function& of,
           const Variables& placed, const Placement& addresses);

  Emitter& emit;
  const validate::Module& module;
  const validate::Function& function;
  const Variables& variables;

  // Null unless the function has one.
  const SplitDepot* depot() const { return depot_; }
  Bank address_bank() const { return module.address_bits == 32 ? Bank::narrow : Bank::wide; }
  const Home& home(const validate::Value& variable) const { return variables.homes.at(variable.index); }
  bool lives_in_register(const validate::Value& value) const;

  // The register of a .reg, or of a variable that lives in one. The high half of a b128 is the next.
  Slot own_register(const validate::Value& value);
  const std::vector<std::optional<Slot>>& own_registers() const { return registers_; }
  Slot carry();
  Slot frame();      // The local address of a recursive function's frame.
  Slot stack_top();  // The local address of the stack's first free byte.

  // A register with the value, in the bank of its type.
  Slot read(const validate::Value& value);
  // Adds the operand's values to the step's sources.
  void read_into(Step& step, const validate::Operand& operand);
  // Adds registers for the operand's values to the step's results. `extended` says that the step fills
  // all 32 bits of a narrow one. `add` finishes the writes.
  void write_into(Step& step, const validate::Operand& operand, bool extended = false);
  // Adds the step, and then fits its results to registers that are wider than their types.
  void add(Step step);
  // Writes `from` to the value's register, as its type says.
  void write(const validate::Value& value, Slot from, bool extended = false);

  // What the base of an address operand points at, for an instruction that names `space`.
  Reference reference(const validate::Value& base, isa::Space space);
  Slot address(const Reference& reference) { return emit.plus(reference.base, reference.offset); }

 private:
  Slot special(const validate::Value& value);
  Slot variable_address(const validate::Value& value, Bank bank, std::uint64_t window = 0);

  struct LateWrite {
    validate::Value value;
    Slot from = 0;
    bool extended = false;
  };

  const Placement& placement_;
  const SplitDepot* depot_;
  std::vector<std::optional<Slot>> registers_;
  std::unordered_map<std::uint32_t, Slot> variable_registers_;
  std::optional<Slot> carry_;
  std::optional<Slot> frame_;
  std::vector<LateWrite> late_writes_;
};

}  // namespace ptxemu::lower
