#include <set>

#include "validate/validate.hpp"

namespace ptxemu::validate {

Reach reach(const Module& module, std::uint32_t kernel) {
  std::set<std::uint32_t> functions{kernel};
  std::set<std::uint32_t> variables;
  std::vector<Value> pending{{.kind = Value::Kind::function, .index = kernel}};
  const auto meet = [&](const Value& value) {
    const bool is_new = value.kind == Value::Kind::variable
                            ? variables.insert(value.index).second
                            : value.kind == Value::Kind::function && !module.functions[value.index].entry &&
                                  functions.insert(value.index).second;
    if (is_new) pending.push_back(value);
  };

  bool calls_anything = false;
  while (!pending.empty()) {
    const Value next = pending.back();
    pending.pop_back();
    if (next.kind == Value::Kind::variable) {
      for (const Relocation& relocation : module.variables[next.index].relocations) meet(relocation.target);
      continue;
    }
    const Function& function = module.functions[next.index];
    for (const Value& value : function.results) meet(value);
    for (const Value& value : function.parameters) meet(value);
    for (const std::vector<Value>& targets : function.targets) {
      for (const Value& value : targets) meet(value);
    }
    for (const Instruction& instruction : function.body) {
      for (const Operand& operand : instruction.operands) {
        for (const Value& value : operand.values) meet(value);
      }
    }
    if (function.prototypes.empty() || calls_anything) continue;
    calls_anything = true;
    for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
      if (module.functions[index].address_taken) meet({.kind = Value::Kind::function, .index = index});
    }
  }
  return {{functions.begin(), functions.end()}, {variables.begin(), variables.end()}};
}

}  // namespace ptxemu::validate
