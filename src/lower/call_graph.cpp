#include "lower/call_graph.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "lower/components.hpp"

namespace ptxemu::lower {
namespace {

using validate::Value;

// A pointer can come from any kernel of the module, through memory.
std::set<std::uint32_t> functions_with_address_taken(const validate::Module& module) {
  std::set<std::uint32_t> taken;
  const auto note = [&](const Value& value) {
    if (value.kind == Value::Kind::function) taken.insert(value.index);
  };
  for (const auto& variable : module.variables) {
    for (const auto& relocation : variable.relocations) note(relocation.target);
  }
  for (const auto& function : module.functions) {
    for (const auto& instruction : function.body) {
      for (std::size_t index = 0; index < instruction.operands.size(); ++index) {
        if (index == 1 && instruction.operation->opcode == "call") continue;
        std::ranges::for_each(instruction.operands[index].values, note);
      }
    }
  }
  return taken;
}

class CalleeFinder {
 public:
  explicit CalleeFinder(const validate::Module& module) : module_(module) {}

  std::vector<std::uint32_t> operator()(const validate::Function& caller, const validate::Instruction& call) {
    std::vector<std::uint32_t> found;
    if (const Value& callee = call.operands[1].values[0]; callee.kind == Value::Kind::function) {
      found.push_back(callee.index);
    } else if (const Value& choice = call.operands[3].values[0]; choice.kind == Value::Kind::targets) {
      for (const Value& target : caller.targets[choice.index]) found.push_back(target.index);
    } else {
      if (!taken_) taken_ = functions_with_address_taken(module_);
      std::ranges::copy_if(*taken_, std::back_inserter(found), [&](std::uint32_t function) {
        return choice.kind != Value::Kind::prototype ||
               prototype_of(module_, module_.functions[function]) == caller.prototypes[choice.index];
      });
    }
    std::erase_if(found, [&](std::uint32_t function) {
      return !module_.functions[function].defined || module_.functions[function].entry;
    });
    return found;
  }

 private:
  const validate::Module& module_;
  std::optional<std::set<std::uint32_t>> taken_;
};

}  // namespace

std::uint64_t formal_bytes(const validate::Module& module, const validate::Function& function,
                           const Value& formal) {
  return formal.kind == Value::Kind::variable ? module.variables[formal.index].bytes
                                              : isa::bytes(function.registers[formal.index].type);
}

validate::Prototype prototype_of(const validate::Module& module, const validate::Function& function) {
  validate::Prototype prototype;
  for (const Value& result : function.results)
    prototype.results.push_back(formal_bytes(module, function, result));
  for (const Value& parameter : function.parameters) {
    prototype.parameters.push_back(formal_bytes(module, function, parameter));
  }
  return prototype;
}

CallGraph::CallGraph(const validate::Module& module, std::uint32_t kernel) {
  CalleeFinder find_callees(module);
  std::vector<std::uint32_t> functions{kernel};
  std::unordered_map<std::uint32_t, std::uint32_t> node_of{{kernel, 0}};
  Graph graph;
  while (graph.size() < functions.size()) {
    const validate::Function& caller = module.functions[functions[graph.size()]];
    auto& edges = graph.emplace_back();
    for (const auto& instruction : caller.body) {
      if (instruction.operation->opcode != "call") continue;
      for (const std::uint32_t callee : callees_[&instruction] = find_callees(caller, instruction)) {
        const auto [node, is_new] = node_of.emplace(callee, functions.size());
        if (is_new) functions.push_back(callee);
        edges.push_back(node->second);
      }
    }
  }

  std::vector<std::size_t> family_of(graph.size());
  for (const auto& component : components_in_order(graph)) {
    Family& family = families_.emplace_back(Family{.recursive = is_cyclic(graph, component)});
    for (const std::uint32_t node : component) {
      family_of[node] = families_.size() - 1;
      family.functions.push_back(functions[node]);
    }
  }
  for (std::size_t caller = 0; caller < graph.size(); ++caller) {
    for (const std::uint32_t callee : graph[caller]) {
      if (family_of[callee] != family_of[caller])
        families_[family_of[callee]].callers.push_back(family_of[caller]);
    }
  }
}

}  // namespace ptxemu::lower
