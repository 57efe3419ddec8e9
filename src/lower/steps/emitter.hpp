// Appends steps to a draft: its registers and inputs, its blocks, and arithmetic that lowering makes up.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "lower/draft.hpp"

namespace ptxemu::lower {

inline Bank bank_of(isa::Type type) {
  if (type == isa::Type::pred) return Bank::predicate;
  return isa::bits(type) > 32 ? Bank::wide : Bank::narrow;
}

// The integer type of 8 to 64 bits.
isa::Type integer_type(unsigned bits, bool is_signed = false);

class Emitter {
 public:
  explicit Emitter(Draft& draft) : draft_(draft) {}

  Slot fresh(Bank bank, Register::Role role = Register::Role::local);
  Bank bank(Slot reg) const { return draft_.registers[reg].bank; }

  Slot input(Input::Kind kind, Bank bank, std::uint64_t bits, isa::Type type = isa::Type::none);
  Slot constant(Bank bank, std::uint64_t bits);
  // Transfer registers are numbered within each bank. Lasting ones have a key of the caller's choice.
  Slot transfer(Bank bank, std::uint32_t number);
  Slot lasting(Bank bank, std::uint64_t key);

  Body& begin_body(std::uint32_t function, std::size_t family);
  std::uint32_t new_block();
  // Goes on in `block`. The current one falls through to it, if it `continues`.
  void enter(std::uint32_t block, bool continues = true);
  // The same, in a new block.
  void split(bool continues = true) { enter(new_block(), continues); }

  // Later steps are parts of this instruction, and the first of them counts for it.
  void begin_instruction(const validate::Instruction* instruction, bool counts = true);
  void add(Step step);
  void move(Slot to, Slot from) { add({.kind = Step::Kind::move, .sources = {from}, .results = {to}}); }
  // A made-up instruction, such as "add.u64".
  Step computation(const std::string& spelling, Slot result, std::initializer_list<Slot> sources);
  void compute(const std::string& spelling, Slot result, std::initializer_list<Slot> sources) {
    add(computation(spelling, result, sources));
  }

  Slot plus(Slot reg, std::uint64_t offset);
  // Copies the low bits of `from` that `type` has, extended by its sign or with zeros to all of `to`.
  void extend(Slot to, Slot from, isa::Type type);
  // The value in another bank: cut, or extended with zeros.
  Slot in_bank(Slot reg, Bank wanted);

  void refuse(std::string what) { draft_.program.unsupported.push_back({origin_, std::move(what)}); }

 private:
  Block& block() { return draft_.bodies.back().blocks[block_]; }
  Slot shared_register(Register::Role role, Bank bank, std::uint64_t key);

  Draft& draft_;
  std::uint32_t block_ = 0;
  const validate::Instruction* origin_ = nullptr;
  std::uint32_t weight_ = 0;
  std::map<std::tuple<Input::Kind, Bank, std::uint64_t, isa::Type>, Slot> inputs_;
  std::map<std::tuple<Register::Role, Bank, std::uint64_t>, Slot> shared_registers_;
  std::map<std::string, const validate::Instruction*, std::less<>> forms_;
};

}  // namespace ptxemu::lower
