#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>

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

// Gives its index in the checked module.
std::uint32_t find_symbol(const api::Symbols& symbols, std::string_view wanted, std::string_view what,
                          const std::string& module) {
  if (const auto exact = symbols.indices.find(wanted); exact != symbols.indices.end()) return exact->second;
  std::vector<std::string> matching = symbols.names.fitting(wanted);
  if (matching.size() == 1) return symbols.indices.at(matching[0]);

  std::vector<std::string> plain;
  std::ranges::transform(symbols.names.all(), std::back_inserter(plain), function_name);
  std::string hint = fmt::format("it has {}", plain.empty() ? "none" : listed(plain));
  if (plain.size() > most_names_listed) hint = "the nearest is " + printable(nearest_name(wanted, plain));
  for (std::string& name : matching) {
    if (demangle(name) != name) name += fmt::format(" ({})", demangle(name));
  }
  if (!matching.empty()) hint = "that name fits " + listed(matching);
  throw Error(Status::not_found,
              fmt::format("{} has no {}{} `{}`: {}", printable(module), matching.empty() ? "" : "single ",
                          what, printable(wanted), hint));
}

}  // namespace

std::shared_ptr<api::KernelState> api::kernel_state(const std::shared_ptr<ModuleState>& module,
                                                    std::uint32_t function) {
  auto known = module->kernels.find(function);
  if (known == module->kernels.end()) {
    const validate::Module& checked = module->code->with_body_of(function);
    known = module->kernels
                .emplace(function, KernelState{*module, function, checked, placement_for(*module, checked),
                                               describe(checked, function)})
                .first;
  }
  return {module, &known->second};
}

const std::string& Module::name() const { return state_->checked.name; }

std::string_view Module::ptx() const { return *state_->checked.text; }

std::vector<std::string_view> Module::units() const {
  const std::vector<std::string>& units = state_->code->units;
  if (units.empty()) return {ptx()};
  return {units.begin(), units.end()};
}

std::size_t Module::address_bytes() const { return state_->checked.address_bits / 8; }

const std::vector<Diagnostic>& Module::warnings() const {
  const std::lock_guard lock(state_->device->mutex);
  if (!state_->warnings) {
    const validate::Module& whole =
        *api::within_host_memory([&] { return &state_->code->with_all_bodies(); });
    std::vector<Diagnostic> warnings = whole.warnings;
    const auto find = [&] { return api::UnimplementedFinder().warnings_for(whole, state_->device->gpu); };
    std::ranges::move(api::within_host_memory(find), std::back_inserter(warnings));
    state_->warnings = std::move(warnings);
  }
  return *state_->warnings;
}

std::vector<std::string> Module::kernel_names() const { return state_->code->kernels.names.all(); }

std::vector<std::string> Module::variable_names() const { return state_->code->variables.names.all(); }

std::map<std::string, Address> Module::function_addresses() const {
  std::map<std::string, Address> addresses;
  const auto& functions = state_->checked.functions;
  for (std::uint32_t index = 0; index < functions.size(); ++index) {
    if (functions[index].address_taken)
      addresses.emplace(functions[index].name, Address{state_->placement.function(index)});
  }
  return addresses;
}

Kernel Module::kernel(std::string_view wanted) const {
  const std::uint32_t function = find_symbol(state_->code->kernels, wanted, "kernel", name());
  const std::lock_guard lock(state_->device->mutex);
  return Kernel(api::within_host_memory([&] { return api::kernel_state(state_, function); }));
}

Kernel Module::kernel() const {
  const std::vector<std::string> names = kernel_names();
  if (names.size() == 1) return kernel(names[0]);
  throw Error(Status::not_found, names.empty() ? fmt::format("{} has no kernel", printable(name()))
                                               : fmt::format("{} has {} kernels, so one must be named: {}",
                                                             printable(name()), names.size(), listed(names)));
}

Memory Module::variable(std::string_view wanted) const {
  return state_->variables.at(find_symbol(state_->code->variables, wanted, "variable", name()));
}

}  // namespace ptxemu
