// What the handles of the public headers point at.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/checked_code.hpp"
#include "api/limits/registers.hpp"
#include "api/streams/machine.hpp"
#include "checkers/checked_launch.hpp"
#include "host/suppressions.hpp"
#include "lower/variables.hpp"
#include "memory/address_space.hpp"
#include "ptxemu/device.hpp"
#include "validate/module.hpp"

namespace ptxemu::api {

struct DeviceState {
  // With no machine, it is the first of a new one.
  DeviceState(DeviceOptions given, std::shared_ptr<const memory::Part> part,
              std::shared_ptr<Machine> its_machine = {}, unsigned number = 0);

  const DeviceOptions options;
  const Gpu& gpu;
  const Driver& driver;
  const checkers::Checks checks;
  const engine::Mode mode;
  const host::Suppressions suppressions;

  const std::shared_ptr<Machine> machine;
  std::recursive_mutex& mutex =
      machine->mutex;  // For all below, and for what modules and kernels work out late.
  memory::AddressSpace memory;
  memory::DeclaredPools pools;
  std::shared_ptr<memory::Journal> journal = new_journal();  // Of the last launch that was watched.
  std::size_t stack_bytes = 1024;
  std::uint64_t launches = 0;
  std::uint64_t next_function = address_map::first_function;
  ServicesUsed services_used;

  std::shared_ptr<memory::Journal> new_journal() {
    return std::make_shared<memory::Journal>(memory.heap(), machine->engine.threads);
  }
};

// Frees the allocation with its last handle.
struct MemoryState {
  MemoryState(std::shared_ptr<DeviceState> on, const memory::Allocation& owned)
      : device(std::move(on)), allocation(owned.description()) {}
  ~MemoryState();
  MemoryState(const MemoryState&) = delete;
  MemoryState& operator=(const MemoryState&) = delete;

  const std::shared_ptr<DeviceState> device;
  memory::Allocation allocation;  // A description, since a kernel may free a block of the heap.
};

// Runs `allocate(address space)` under the device's mutex.
template <class Allocate>
Memory make_memory(const std::shared_ptr<DeviceState>& device, Allocate allocate) {
  const std::lock_guard lock(device->mutex);
  return Memory(std::make_shared<MemoryState>(device, allocate(device->memory)));
}

struct ModuleState;

// Its handle shares ownership of the module.
struct KernelState {
  ModuleState& module;
  std::uint32_t function = 0;
  const validate::Module& checked;    // A reading of the module that has this kernel's body,
  const lower::Placement& placement;  // and where the variables of that lie.
  KernelInfo info;
  std::unique_ptr<const engine::Executable> code;        // From the first launch on.
  std::unique_ptr<checkers::CheckedKernel> watched;      // From the first that a checker looks at,
  std::unique_ptr<checkers::CheckedKernel> unoptimised;  // and that has to show every instruction.
  std::optional<checkers::Conduct> conduct;
};

struct ModuleState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const CheckedCode> code;
  const validate::Module& checked = code->module;

  lower::Placement placement;
  std::map<std::uint32_t, Memory> variables;  // By index in the checked module.
  std::vector<engine::Constant> constants;

  std::map<const validate::Module*, lower::Placement> placements;  // For other readings than `checked`.
  std::map<std::uint32_t, KernelState> kernels;
  std::optional<std::vector<Diagnostic>> warnings;
  std::shared_ptr<Registers> registers;  // Like the code, they are shared with its copies on other devices.
};

// The caller holds the mutex.
std::shared_ptr<KernelState> kernel_state(const std::shared_ptr<ModuleState>& module, std::uint32_t function);

// Likewise. `reading` is one that the module's code has given.
const lower::Placement& placement_for(ModuleState& module, const validate::Module& reading);

// Gives the module's variables their memory and their first values. The managed ones are those of `twin`, if
// given.
std::shared_ptr<ModuleState> load_module(const std::shared_ptr<DeviceState>& device,
                                         std::shared_ptr<const CheckedCode> code,
                                         const ModuleState* twin = nullptr);

}  // namespace ptxemu::api
