#include "lower/steps/multimem_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "lower/steps/memory_steps.hpp"

namespace ptxemu::lower {
namespace {

// Calls `visit(address, is_first)` for the first copy, and then in a loop for the others.
template <class Visit>
void for_each_copy(Emitter& emit, const Reference& at, Visit visit) {
  const Slot address = emit.plus(emit.in_bank(at.base, Bank::wide), at.offset), copy = emit.fresh(Bank::wide),
             number = emit.fresh(Bank::wide), is_over = emit.fresh(Bank::predicate),
             zero = emit.constant(Bank::wide, 0);
  emit.compute("multimem.u64", copy, {address, zero});
  visit(Reference{isa::Space::global, copy, 0}, true);
  emit.move(number, zero);
  const std::uint32_t next = emit.new_block(), after = emit.new_block();
  emit.enter(next);
  emit.move(number, emit.plus(number, 1));
  emit.compute("multimem.u64", copy, {address, number});
  emit.compute("setp.eq.u64", is_over, {copy, zero});
  emit.add({.kind = Step::Kind::branch, .sources = {is_over}, .targets = {after}});
  emit.split();
  visit(Reference{isa::Space::global, copy, 0}, false);
  emit.enter(next);
  emit.enter(after, false);
}

// Of one register. Elements of fewer than 32 bits are kept one by one, as f32.
class Total {
 public:
  Total(Emitter& emit, const isa::Operation& operation) : emit_(emit), type_(isa::name(operation.type())) {
    constexpr std::array names{"add", "min", "max", "and", "or", "xor"};
    combine_ = *std::ranges::find_if(names, [&](const char* name) { return operation.has(name); });
    const std::size_t x = type_.find('x'), count = x == std::string::npos ? 1 : type_[x + 1] - '0';
    type_ = type_.substr(0, x);
    bits_ = isa::bits(operation.type()) / count;
    precision_ = operation.has("acc::f32") ? "f32" : operation.has("acc::f16") ? "f16" : type_;
    for (std::size_t index = 0; index < count; ++index)
      sums_.push_back(emit.fresh(bank_of(operation.type())));
  }

  void add(Slot loaded, bool is_first) {
    for (std::size_t index = 0; index < sums_.size(); ++index) {
      const Slot sum = sums_[index],
                 term = is_small() ? made("cvt.f32." + type_, {made("shr.b32", {loaded, place(index)})})
                                   : loaded;
      if (is_first) {
        emit_.move(sum, term);
        continue;
      }
      emit_.compute(fmt::format("{}.{}", combine_, is_small() ? "f32" : type_), sum, {sum, term});
      if (is_small() && precision_ != "f32")
        emit_.compute("cvt.f32." + precision_, sum, {rounded(sum, precision_)});
    }
  }

  Slot result() {
    if (!is_small()) return sums_[0];
    Slot packed = emit_.constant(Bank::narrow, 0);
    for (std::size_t index = 0; index < sums_.size(); ++index)
      packed = made("bfi.b32", {rounded(sums_[index], type_), packed, place(index), place(1)});
    return packed;
  }

 private:
  bool is_small() const { return bits_ < 32; }
  Slot place(std::size_t index) { return emit_.constant(Bank::narrow, index * bits_); }
  Slot made(const std::string& spelling, std::initializer_list<Slot> sources) {
    const Slot result = emit_.fresh(Bank::narrow);
    emit_.compute(spelling, result, sources);
    return result;
  }
  // No conversion to fp8 gives an infinity.
  Slot rounded(Slot value, const std::string& type) {
    return made(fmt::format("cvt.rn{}.{}.f32", type.starts_with('e') ? ".satfinite" : "", type), {value});
  }

  Emitter& emit_;
  std::string type_, precision_, combine_;
  std::size_t bits_ = 0;
  std::vector<Slot> sums_;
};

}  // namespace

void translate_multimem(Operands& operands, const validate::Instruction& instruction) {
  Emitter& emit = operands.emit;
  const isa::Operation& operation = *instruction.operation;
  const bool loads = operation.is(isa::Family::load);
  const validate::Operand& data = instruction.operands[loads ? 0 : 1];
  const Step::Kind kind = loads                              ? Step::Kind::load
                          : operation.is(isa::Family::store) ? Step::Kind::store
                                                             : Step::Kind::atomic;
  std::vector<Total> totals;
  while (loads && totals.size() < data.values.size()) totals.emplace_back(emit, operation);
  const Reference address =
      operands.reference(instruction.operands[loads ? 1 : 0].values[0], operation.space());
  for_each_copy(emit, address, [&](const Reference& copy, bool is_first) {
    Step step = access_of(instruction, kind, copy, data);
    if (!loads) operands.read_into(step, data);
    while (step.results.size() < totals.size()) step.results.push_back(emit.fresh(bank_of(operation.type())));
    emit.add(step);
    for (std::size_t index = 0; index < totals.size(); ++index)
      totals[index].add(step.results[index], is_first);
  });
  for (std::size_t index = 0; index < totals.size(); ++index)
    operands.write(data.values[index], totals[index].result());
}

}  // namespace ptxemu::lower
