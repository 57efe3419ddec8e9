#include <fmt/format.h>

#include <algorithm>

#include "api/describe.hpp"
#include "api/host_memory.hpp"
#include "api/state.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

constexpr std::size_t most_names_listed = 8;

std::string listed(const std::vector<std::string>& names) {
  std::vector<std::string> shown;
  for (std::size_t index = 0; index < std::min(names.size(), most_names_listed); ++index)
    shown.push_back(printable(names[index]));
  if (names.size() > shown.size()) shown.push_back(fmt::format("{} more", names.size() - shown.size()));
  return fmt::to_string(fmt::join(shown, ", "));
}

// The one of `names` that is `wanted` once it is demangled.
std::size_t find_name(const std::vector<std::string>& names, std::string_view wanted, std::string_view what,
                      const std::string& module) {
  std::vector<std::string> plain, matching;
  for (const std::string& name : names) {
    plain.push_back(function_name(name));
    if (plain.back() == wanted || demangle(name) == wanted) matching.push_back(name);
  }
  if (matching.size() == 1) return std::ranges::find(names, matching[0]) - names.begin();

  std::string hint = fmt::format("it has {}", names.empty() ? "none" : listed(plain));
  if (names.size() > most_names_listed) hint = "the nearest is " + printable(nearest_name(wanted, plain));
  if (!matching.empty()) hint = "that name fits " + listed(matching);
  throw Error(Status::not_found,
              fmt::format("{} has no {}{} `{}`: {}", printable(module), matching.empty() ? "" : "single ",
                          what, printable(wanted), hint));
}

}  // namespace

const std::string& Module::name() const { return state_->checked.name; }

std::string_view Module::ptx() const { return *state_->checked.text; }

std::vector<std::string_view> Module::units() const {
  if (state_->units.empty()) return {ptx()};
  return {state_->units.begin(), state_->units.end()};
}

std::size_t Module::address_bytes() const { return state_->checked.address_bits / 8; }

const std::vector<Diagnostic>& Module::warnings() const {
  const std::lock_guard lock(state_->device->mutex);
  if (!state_->warnings) {
    std::vector<Diagnostic> warnings = state_->checked.warnings;
    const auto find = [&] {
      return api::UnimplementedFinder().warnings_for(state_->checked, state_->device->gpu);
    };
    std::ranges::move(api::within_host_memory(find), std::back_inserter(warnings));
    state_->warnings = std::move(warnings);
  }
  return *state_->warnings;
}

std::vector<std::string> Module::kernel_names() const {
  std::vector<std::string> names;
  for (const validate::Function& function : state_->checked.functions) {
    if (function.entry && function.defined) names.push_back(function.name);
  }
  return names;
}

std::vector<std::string> Module::variable_names() const {
  std::vector<std::string> names;
  for (const auto& entry : state_->variables) names.push_back(state_->checked.variables[entry.first].name);
  return names;
}

Kernel Module::kernel(std::string_view wanted) const {
  auto entry = state_->entries.find(wanted);
  if (entry == state_->entries.end()) {
    const std::vector<std::string> names = kernel_names();
    entry = state_->entries.find(names[find_name(names, wanted, "kernel", name())]);
  }
  const std::uint32_t function = entry->second;
  const std::lock_guard lock(state_->device->mutex);
  auto known = state_->kernels.find(function);
  if (known == state_->kernels.end()) {
    known = api::within_host_memory([&] {
      api::KernelState kernel{*state_, function, api::describe(state_->checked, function)};
      return state_->kernels.emplace(function, std::move(kernel)).first;
    });
  }
  return Kernel({state_, &known->second});
}

Kernel Module::kernel() const {
  const std::vector<std::string> names = kernel_names();
  if (names.size() == 1) return kernel(names[0]);
  throw Error(Status::not_found, names.empty() ? fmt::format("{} has no kernel", printable(name()))
                                               : fmt::format("{} has {} kernels, so one must be named: {}",
                                                             printable(name()), names.size(), listed(names)));
}

Memory Module::variable(std::string_view wanted) const {
  auto entry = state_->variable_indices.find(wanted);
  if (entry == state_->variable_indices.end()) {
    const std::vector<std::string> names = variable_names();
    entry = state_->variable_indices.find(names[find_name(names, wanted, "variable", name())]);
  }
  return state_->variables.at(entry->second);
}

}  // namespace ptxemu
