#include "api/describe.hpp"

#include <set>
#include <string>

#include "engine/executable.hpp"
#include "lower/program.hpp"

namespace ptxemu::api {
namespace {

lower::Placement nowhere_in_particular(const validate::Module& module) {
  return {.variables = std::vector<std::uint64_t>(module.variables.size())};
}

}  // namespace

KernelInfo describe(const validate::Module& module, std::uint32_t kernel) {
  const lower::CallGraph calls(module, kernel);
  return lower::describe(module, kernel,
                         lower::place_variables(module, calls, nowhere_in_particular(module)).storage);
}

std::vector<Diagnostic> unimplemented(const validate::Module& module, const Gpu& gpu) {
  const lower::Placement placement = nowhere_in_particular(module);
  std::vector<Diagnostic> warnings;
  std::set<std::string> named;
  for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
    if (!module.functions[index].entry || !module.functions[index].defined) continue;
    const engine::Executable code(lower::lower(module, index, placement, {.optimise = false}), gpu.sm,
                                  {.plain = true});
    for (Diagnostic warning : code.unimplemented) {
      warning.severity = Diagnostic::Severity::warning;
      if (named.insert(warning.message).second) warnings.push_back(std::move(warning));
    }
  }
  return warnings;
}

}  // namespace ptxemu::api
