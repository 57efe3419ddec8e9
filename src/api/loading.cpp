// Puts a checked module's variables into a device's memory.
#include <algorithm>
#include <cstring>
#include <utility>

#include "api/state.hpp"
#include "memory/windows.hpp"

namespace ptxemu::api {
namespace {

constexpr std::uint64_t first_constant_address = 1 << 20;

void allocate_variables(ModuleState& module, const ModuleState* twin) {
  const auto& variables = module.checked.variables;
  module.placement.variables.resize(variables.size());
  std::vector<lower::Extent> constants;
  for (std::uint32_t index = 0; index < variables.size(); ++index) {
    const validate::Variable& variable = variables[index];
    if (!is_resident(variable)) continue;
    if (variable.managed && twin != nullptr) {
      module.placement.variables[index] = twin->placement.variables[index];
      module.variables.emplace(index, twin->variables.at(index));
      continue;
    }
    const auto allocate = [&](memory::AddressSpace& space) -> auto& {
      const memory::Allocation& allocation =
          variable.managed ? space.allocate_on_host(true, variable.bytes, variable.name, {})
                           : space.allocate(memory::Allocation::Kind::variable, variable.bytes, variable.name,
                                            {}, variable.alignment);
      std::ranges::copy(variable.initial, allocation.host);
      module.placement.variables[index] = allocation.address;
      if (variable.space == isa::Space::constant) module.constants.push_back({.allocation = &allocation});
      return allocation;
    };
    module.variables.emplace(index, make_memory(module.device, allocate));
    if (variable.space == isa::Space::constant)
      constants.push_back({.bytes = variable.bytes, .variable = &variable});
  }

  lower::spread(constants, first_constant_address, memory::window_bytes);
  for (std::size_t index = 0; index < constants.size(); ++index) {
    module.constants[index].address = constants[index].address;
    module.placement.variables[constants[index].variable - variables.data()] = constants[index].address;
  }
}

std::uint64_t relocated(const ModuleState& module, const validate::Relocation& relocation) {
  const validate::Value& target = relocation.target;
  if (target.kind == validate::Value::Kind::function) return module.placement.function(target.index);
  const isa::Space space =
      relocation.generic ? module.checked.variables[target.index].space : isa::Space::global;
  return memory::window(space, module.checked.address_bits) + module.placement.variables[target.index] +
         target.bits;
}

}  // namespace

const lower::Placement& placement_for(ModuleState& module, const validate::Module& reading) {
  if (&reading == &module.checked) return module.placement;
  if (const auto known = module.placements.find(&reading); known != module.placements.end())
    return known->second;
  lower::Placement placement = module.placement;
  placement.variables.assign(reading.variables.size(), 0);
  auto resident = module.variables.begin();
  for (std::size_t index = 0; index < reading.variables.size(); ++index) {
    if (is_resident(reading.variables[index]))
      placement.variables[index] = module.placement.variables[resident++->first];
  }
  return module.placements[&reading] = std::move(placement);
}

std::shared_ptr<ModuleState> load_module(const std::shared_ptr<DeviceState>& device,
                                         std::shared_ptr<const CheckedCode> code, const ModuleState* twin) {
  auto module = std::make_shared<ModuleState>(ModuleState{.device = device, .code = std::move(code)});
  const auto& functions = module->checked.functions;
  {
    const std::lock_guard lock(device->mutex);
    if (module->checked.address_bits == 32) device->memory.narrow();
    module->placement.first_function = device->next_function;
    device->next_function = module->placement.function(functions.size());
  }
  allocate_variables(*module, twin);
  for (const auto& [index, memory] : module->variables) {
    if (twin != nullptr && module->checked.variables[index].managed) continue;
    for (const validate::Relocation& relocation : module->checked.variables[index].relocations) {
      const std::uint64_t bits = relocated(*module, relocation) >> relocation.shift;
      memory.write(std::as_bytes(std::span(&bits, 1)).first(relocation.bytes), relocation.offset);
    }
  }
  return module;
}

}  // namespace ptxemu::api
