#include "lower/steps/call_steps.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "lower/device_runtime.hpp"
#include "lower/steps/memory_steps.hpp"

namespace ptxemu::lower {
namespace {

constexpr std::uint64_t frame_alignment = 16;
constexpr std::uint64_t most_passed_bytes = 512 << 10;  // All the local memory that any GPU gives a thread.

// Hands out the transfer registers of one direction of a call.
class Transfers {
 public:
  explicit Transfers(Emitter& emit) : emit_(emit) { link = next(Bank::narrow); }

  Slot next(Bank bank) { return emit_.transfer(bank, counts_[static_cast<std::size_t>(bank)]++); }

  Slot link = 0;

 private:
  Emitter& emit_;
  std::array<std::uint32_t, bank_count> counts_{};
};

Bank passing_bank(Operands& operands, const validate::Value& value, std::uint64_t bytes) {
  const bool is_reg = value.kind == validate::Value::Kind::reg;
  if ((is_reg ? operands.function.registers[value.index].type : value.type) == isa::Type::pred)
    return Bank::predicate;
  return bytes == 8 ? Bank::wide : Bank::narrow;
}

Reference memory_of(Operands& operands, const validate::Value& value) {
  if (value.kind == validate::Value::Kind::variable && !operands.lives_in_register(value) &&
      operands.home(value).space == isa::Space::local) {
    return operands.reference(value, isa::Space::local);
  }
  operands.emit.refuse("a call with a wide argument that is no .param variable of a function");
  return {.base = operands.emit.constant(Bank::narrow, 0)};
}

// A register with an argument or a result that fits a slot.
Slot fetch(Operands& operands, const validate::Value& value, std::uint64_t bytes) {
  Emitter& emit = operands.emit;
  const Bank bank = passing_bank(operands, value, bytes);
  if (operands.lives_in_register(value)) return emit.in_bank(operands.own_register(value), bank);
  if (value.kind != validate::Value::Kind::variable ||
      operands.module.variables[value.index].space != isa::Space::param) {
    return emit.in_bank(operands.read(value), bank);
  }
  const Slot loaded = emit.fresh(bank);
  emit_load(emit, loaded, operands.reference(value, isa::Space::local), bytes);
  return loaded;
}

void deposit(Operands& operands, const validate::Value& value, Slot from, std::uint64_t bytes) {
  if (operands.lives_in_register(value)) {
    const Slot to = operands.own_register(value);
    operands.emit.move(to, operands.emit.in_bank(from, operands.emit.bank(to)));
  } else if (value.kind == validate::Value::Kind::variable) {
    emit_store(operands.emit, memory_of(operands, value), from, bytes);
  }
}

void copy_local(Emitter& emit, Reference to, Reference from, std::uint64_t bytes) {
  if (bytes > most_passed_bytes) return emit.refuse("a parameter or a result of more than 512 KiB");
  while (bytes > 0) {
    const auto piece = static_cast<unsigned>(std::bit_floor(std::min<std::uint64_t>(bytes, 8)));
    const Slot held = emit.fresh(piece == 8 ? Bank::wide : Bank::narrow);
    emit_load(emit, held, from, piece);
    emit_store(emit, to, held, piece);
    from.offset += piece;
    to.offset += piece;
    bytes -= piece;
  }
}

void call_service(Operands& operands, const validate::Instruction& call, const validate::Function& callee) {
  struct Row {
    std::string_view name;
    Service service;
    std::size_t parameters;
  };
  static constexpr std::array<Row, 4> services{{{"vprintf", Service::vprintf, 2},
                                                {"malloc", Service::malloc, 1},
                                                {"free", Service::free, 1},
                                                {"__assertfail", Service::assert_fail, 5}}};
  const auto* row = std::ranges::find(services, callee.name, &Row::name);
  const auto [results, parameters] = prototype_of(operands.module, callee);
  const bool is_of_runtime = find_runtime_call(callee.name, parameters).has_value();
  const bool is_known = row != services.end() && parameters.size() == row->parameters &&
                        std::ranges::all_of(parameters, fits_slot);
  if ((!is_known && !is_of_runtime) || results.size() > 1 || !std::ranges::all_of(results, fits_slot))
    return operands.emit.refuse("the function " + callee.name);
  Step step{.kind = Step::Kind::service, .service = is_known ? row->service : Service::runtime};
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const validate::Value& argument = call.operands[2].values[index];
    if (fits_slot(parameters[index])) {
      step.sources.push_back(fetch(operands, argument, parameters[index]));
      continue;
    }
    const unsigned piece = parameters[index] % 8 == 0 ? 8 : 4;
    Reference from = memory_of(operands, argument);
    for (std::uint64_t done = 0; done < parameters[index]; done += piece, from.offset += piece)
      emit_load(operands.emit,
                step.sources.emplace_back(operands.emit.fresh(piece == 8 ? Bank::wide : Bank::narrow)), from,
                piece);
  }
  const Slot result = operands.emit.fresh(!results.empty() && results[0] == 8 ? Bank::wide : Bank::narrow);
  step.results.push_back(result);
  operands.emit.add(std::move(step));
  for (const auto& value : call.operands[0].values) deposit(operands, value, result, results.at(0));
}

}  // namespace

void translate_call(Operands& operands, const validate::Instruction& call, const CallGraph& calls) {
  Emitter& emit = operands.emit;
  const auto &results = call.operands[0].values, &arguments = call.operands[2].values;
  const validate::Value& callee = call.operands[1].values[0];
  const bool is_direct = callee.kind == validate::Value::Kind::function;
  const std::vector<std::uint32_t>& callees = calls.callees(call);
  if (is_direct && callees.empty())
    return call_service(operands, call, operands.module.functions[callee.index]);

  Step step{.kind = is_direct ? Step::Kind::call : Step::Kind::call_indirect};
  step.targets.assign(callees.begin(), callees.end());
  if (!is_direct) step.sources.push_back(operands.read(callee));
  Transfers in(emit), out(emit);
  step.results.push_back(in.link);
  if (callees.empty()) {  // Whatever it calls is a fault.
    emit.add(std::move(step));
    return emit.split(false);
  }

  const auto pass = [&](Slot value) {
    step.sources.push_back(in.next(emit.bank(value)));
    emit.move(step.sources.back(), value);
  };
  const validate::Prototype prototype = prototype_of(operands.module, operands.module.functions[callees[0]]);
  for (std::size_t index = 0; index < prototype.parameters.size(); ++index) {
    const std::uint64_t bytes = prototype.parameters[index];
    if (index >= arguments.size()) {  // An array of no size may be left out.
      pass(emit.constant(Bank::narrow, 0));
    } else {
      pass(fits_slot(bytes) ? fetch(operands, arguments[index], bytes)
                            : operands.address(memory_of(operands, arguments[index])));
    }
  }
  std::vector<std::pair<std::size_t, Slot>> returned;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (fits_slot(prototype.results[index])) {
      step.results.push_back(out.next(passing_bank(operands, results[index], prototype.results[index])));
      returned.emplace_back(index, step.results.back());
    } else {
      pass(operands.address(memory_of(operands, results[index])));
    }
  }
  emit.add(std::move(step));
  emit.split();
  for (const auto& [index, from] : returned)
    deposit(operands, results[index], from, prototype.results[index]);
}

Activation enter_function(Operands& operands, std::uint32_t function) {
  Emitter& emit = operands.emit;
  const auto frame = operands.variables.frame_bytes.find(function);
  Activation activation{.link = emit.fresh(Bank::narrow),
                        .recursive = frame != operands.variables.frame_bytes.end()};
  Transfers in(emit);
  if (activation.recursive) emit.add({.kind = Step::Kind::save});
  emit.move(activation.link, in.link);
  if (operands.variables.storage.has_stack) {
    emit.move(activation.stack_top.emplace(emit.fresh(Bank::narrow)), operands.stack_top());
  }
  if (activation.recursive) {
    emit.add({.kind = Step::Kind::reserve,
              .access = {.offset = frame_alignment},
              .sources = {operands.stack_top(), emit.constant(Bank::narrow, frame->second)},
              .results = {operands.stack_top(), operands.frame()}});
  }

  for (const validate::Value& parameter : operands.function.parameters) {
    const std::uint64_t bytes = formal_bytes(operands.module, operands.function, parameter);
    if (fits_slot(bytes)) {
      deposit(operands, parameter, in.next(passing_bank(operands, parameter, bytes)), bytes);
    } else if (bytes == 0) {
      emit.move(operands.own_register(parameter), in.next(Bank::narrow));
    } else {
      copy_local(emit, memory_of(operands, parameter), {isa::Space::local, in.next(Bank::narrow)}, bytes);
    }
  }
  for (const validate::Value& result : operands.function.results) {
    if (fits_slot(formal_bytes(operands.module, operands.function, result))) continue;
    emit.move(activation.result_addresses.emplace_back(emit.fresh(Bank::narrow)), in.next(Bank::narrow));
  }
  return activation;
}

void leave_function(Operands& operands, const Activation& activation) {
  Emitter& emit = operands.emit;
  Transfers out(emit);
  Step step{.kind = Step::Kind::ret, .sources = {out.link}};
  auto address = activation.result_addresses.begin();
  for (const validate::Value& result : operands.function.results) {
    const std::uint64_t bytes = formal_bytes(operands.module, operands.function, result);
    if (fits_slot(bytes)) {
      const Slot value = fetch(operands, result, bytes);
      step.sources.push_back(out.next(emit.bank(value)));
      emit.move(step.sources.back(), value);
    } else {
      copy_local(emit, {isa::Space::local, *address++}, memory_of(operands, result), bytes);
    }
  }
  emit.move(out.link, activation.link);
  if (activation.stack_top) emit.move(operands.stack_top(), *activation.stack_top);
  if (activation.recursive) emit.add({.kind = Step::Kind::restore});
  emit.add(std::move(step));
}

}  // namespace ptxemu::lower
