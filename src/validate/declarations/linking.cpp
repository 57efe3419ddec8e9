#include "validate/declarations/linking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/words.hpp"
#include "report/text.hpp"
#include "validate/body/body.hpp"
#include "validate/reach.hpp"

namespace ptxemu::validate {
namespace {

constexpr const char* link_cure = "Build it into the same module, or link the modules before loading them.";

// The linker minds neither sign, alignment nor state space.
bool passed_alike(const Interface& one, const Interface& other) {
  const auto is_float = [](const Layout& formal) {
    return !formal.array && isa::kind(formal.type) == isa::TypeKind::floating;
  };
  const auto alike = [&](const Layout& a, const Layout& b) {
    return a.array == b.array && a.bytes == b.bytes && a.length == b.length && is_float(a) == is_float(b);
  };
  return std::ranges::equal(one.results, other.results, alike) &&
         std::ranges::equal(one.parameters, other.parameters, alike);
}

// The functions and variables that must be defined if they are .extern.
Reach what_is_needed(const Program& program) {
  const Module& module = program.analysis.module;
  if (program.linking == Linking::linked) return References(module).reach_of_all();
  Reach needed;
  if (program.linking == Linking::separate) return needed;
  for (const auto& [function, place] : program.first_use) needed.functions.push_back(function);
  for (std::uint32_t index = 0; index < module.variables.size(); ++index) needed.variables.push_back(index);
  return needed;
}

void refuse_function(std::uint32_t index, Unit& unit) {
  Program& program = unit.program;
  const std::string& name = unit.module.functions[index].name;
  const auto use = program.first_use.find(index);
  Problem& problem = unit.reporter.error(
      unit.own(use != program.first_use.end() ? use->second : program.function_linkage[index].place),
      {fmt::format("Unresolved extern function '{}'", name),
       fmt::format("{} is declared, and defined nowhere in the module.", demangle(name)), link_cure});
  problem.diagnostic.severity = Diagnostic::Severity::fatal;
  problem.log_place.clear();
}

void check_variable(std::uint32_t index, Unit& unit) {
  const Variable& variable = unit.module.variables[index];
  const bool shared = variable.space == isa::Space::shared;
  if (!variable.external || (shared && variable.bytes == 0)) return;
  const std::string_view place = unit.own(unit.program.variable_linkage[index].place);
  const std::string message = fmt::format("Unresolved extern variable '{}'", variable.name);
  if (variable.bytes == 0 && unit.module.version >= Version{2, 2})
    unit.reporter.fatal(place, {message, "It has no size, and is defined nowhere in the module."});
  if (unit.program.linking == Linking::linked && !shared)
    unit.reporter.fatal(place, {message, "None of the linked parts defines it.", link_cure});
  unit.reporter.warn(place, {message + " in whole program compilation, ignoring extern qualifier"});
}

}  // namespace

bool is_system_call(std::string_view name) {
  constexpr std::string_view names =
      "vprintf vfprintf malloc free __assertfail __profile cudaGetParameterBuffer cudaGetParameterBufferV2 "
      "cudaLaunchDevice cudaLaunchDeviceV2";
  return isa::Words(names, ' ').contain(name) || name.starts_with("cudaGraph") ||
         name.starts_with("__cudaCDP2") || name.starts_with("__cuda_syscall");
}

void join_to_earlier_texts(Unit& unit) {
  Program& program = unit.program;
  program.first_use.insert(unit.first_use.begin(), unit.first_use.end());
  for (const auto& [index, declared] : unit.functions) {
    Interface& here = program.interfaces[index];
    const bool binds = declared.defined || unit.first_use.contains(index);
    const auto earlier = binds ? program.agreed.try_emplace(index, here).first : program.agreed.find(index);
    if (earlier == program.agreed.end()) continue;
    if (binds && !passed_alike(earlier->second, here)) {
      unit.reporter.error(declared.place,
                          {fmt::format("Inconsistent prototypes of '{}', parameters differ", declared.place),
                           "An earlier part defines or calls it with other parameters or results."});
    }
    here = earlier->second;
  }
}

void settle_declarations(Unit& unit) {
  for (std::uint32_t index = 0; index < unit.module.functions.size(); ++index) {
    if (unit.module.functions[index].defined) continue;
    read_body({}, true, index, unit);
    const Function& function = unit.module.functions[index];
    if (is_system_call(function.name) && function.address_taken) {
      unit.reporter.fatal(
          unit.own(unit.program.first_use.at(index)),
          {fmt::format("Cannot take address of function '{}'", function.name), "The driver provides it."});
    }
  }
}

void refuse_unresolved(Unit& unit) {
  Program& program = unit.program;
  Reach needed = what_is_needed(program);
  std::ranges::sort(needed.functions);
  for (std::uint32_t index = 0; index < unit.module.functions.size(); ++index) {
    const Function& function = unit.module.functions[index];
    if (function.defined || is_system_call(function.name) || program.aliases.contains(index)) continue;
    // A reach leaves out the kernels that are named, which the device would launch.
    if (program.function_linkage[index].word != "extern" ||
        std::ranges::binary_search(needed.functions, index) ||
        (function.entry && function.address_taken && program.linking != Linking::separate))
      refuse_function(index, unit);
  }
  for (const std::uint32_t index : needed.variables) check_variable(index, unit);
}

}  // namespace ptxemu::validate
