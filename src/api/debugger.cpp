#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/host_memory.hpp"
#include "api/streams/launch_task.hpp"
#include "checkers/replay/journey.hpp"
#include "host/floating_point.hpp"
#include "memory/windows.hpp"
#include "ptxemu/debug.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

// It is never submitted: it only holds what a launch needs.
std::unique_ptr<api::LaunchTask> task_to_debug(const std::shared_ptr<api::KernelState>& kernel,
                                               const LaunchConfig& asked,
                                               std::span<const Argument> arguments) {
  const LaunchConfig config{.grid = asked.grid,
                            .block = asked.block,
                            .shared = asked.shared,
                            .cluster = asked.cluster,
                            .cooperative = asked.cooperative,
                            .blocks = asked.blocks,
                            .recallable = true};
  std::unique_ptr<api::LaunchTask> task;
  const auto keep = [&](std::unique_ptr<queue::Task> made) {
    task.reset(static_cast<api::LaunchTask*>(made.release()));
  };
  if (const auto refusal =
          api::make_launch(kernel, config, api::pack_arguments(*kernel, arguments), {}, keep))
    throw Error(refusal->status, refusal->refusal, "");
  if (task->launch().code.calls_runtime)
    throw Error(Status::not_supported, "debugging a kernel that calls the device runtime is not implemented");
  if (kernel->module.device->options.schedules != 0)
    throw Error(Status::invalid_value,
                "a debugger follows one order: give --schedule SEED in place of --schedules");
  return task;
}

lower::Inspectable lower_to_debug(const api::KernelState& kernel) {
  const host::DefaultFloatingPoint floating_point;
  return lower::lower_inspectable(kernel.checked, kernel.function, kernel.placement);
}

checkers::Checking checking_on(api::DeviceState& device) {
  return {.engine = device.machine->engine,
          .checks = device.checks,
          .suppressions = device.suppressions,
          .journal = *device.journal,
          .pools = &device.pools};
}

// "tile" for the variable that is `k(float*)::tile` in the source.
std::string short_name(const validate::Variable& variable) {
  const std::string name = demangle(variable.name);
  const std::size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

std::string with_offset(const std::string& name, std::uint64_t offset) {
  return offset == 0 ? name : fmt::format("{}{:+}", name, static_cast<std::int64_t>(offset));
}

}  // namespace

struct api::DebuggerState {
  DebuggerState(std::shared_ptr<KernelState> of, const LaunchConfig& config,
                std::span<const Argument> arguments, std::function<bool()> interrupted)
      : kernel(std::move(of)),
        task(task_to_debug(kernel, config, arguments)),
        subject(
            checking_on(device), *task->watched(), lower_to_debug(*kernel), task->launch(),
            interrupted ? std::move(interrupted) : [] { return false; }) {}

  template <class Move>
  Stop move(Move how) {
    const std::lock_guard lock(device.mutex);
    return within_host_memory(how);
  }
  const checkers::replay::Resident* resident(ThreadId id) const {
    return id.thread < subject.launch.config.block.count() ? journey.resident(id.block) : nullptr;
  }
  std::uint64_t window(isa::Space space) const {
    return memory::window(space, kernel->module.checked.address_bits);
  }
  // Of shared, local and param space. The others have none.
  std::span<const lower::Extent> extents(isa::Space space) const {
    const lower::Storage& storage = subject.program().storage;
    if (space == isa::Space::shared) return storage.shared;
    if (space == isa::Space::local) return storage.local;
    return space == isa::Space::param ? std::span(storage.parameters) : std::span<const lower::Extent>();
  }

  const std::shared_ptr<KernelState> kernel;
  DeviceState& device = *kernel->module.device;
  const std::unique_ptr<LaunchTask> task;
  checkers::replay::Subject subject;
  checkers::replay::Journey journey{subject};
};

Debugger::Debugger(const Kernel& kernel, const LaunchConfig& config, std::span<const Argument> arguments,
                   std::function<bool()> interrupted) {
  const std::lock_guard lock(kernel.state_->module.device->mutex);
  state_ = api::within_host_memory([&] {
    return std::make_unique<api::DebuggerState>(kernel.state_, config, arguments, std::move(interrupted));
  });
}

Debugger::~Debugger() = default;

const LaunchConfig& Debugger::config() const { return state_->subject.launch.config; }

const std::vector<Statement>& Debugger::statements() const { return state_->subject.statements; }

Stop Debugger::forward(const Goal& goal) {
  return state_->move([&] { return state_->journey.forward(goal); });
}

Stop Debugger::backward(const Goal& goal) {
  return state_->move([&] { return state_->journey.backward(goal); });
}

Stop Debugger::go_to(Moment moment) {
  return state_->move([&] { return state_->journey.go_to(moment); });
}

Moment Debugger::now() const { return state_->journey.now(); }

Moment Debugger::before(std::uint64_t block) const { return {state_->subject.epoch_of(block)}; }

const LaunchResult* Debugger::result() const {
  const auto& result = state_->journey.result();
  return result ? &*result : nullptr;
}

ThreadState Debugger::state(ThreadId id) const {
  const auto* const resident = state_->resident(id);
  return resident != nullptr ? resident->state(id.thread) : ThreadState{};
}

std::vector<RegisterValue> Debugger::registers(ThreadId id, std::size_t frame) const {
  const auto* const resident = state_->resident(id);
  return resident != nullptr ? resident->registers(id.thread, frame) : std::vector<RegisterValue>();
}

// Nested blocks may declare one name again and again. The last that the thread has set is the likeliest.
std::optional<RegisterValue> Debugger::find_register(ThreadId id, std::size_t frame,
                                                     std::string_view name) const {
  const auto* const resident = state_->resident(id);
  if (resident == nullptr || name.empty()) return std::nullopt;
  std::optional<RegisterValue> found;
  for (RegisterValue& each : resident->registers(id.thread, frame, name)) {
    if (!found || !each.bytes.empty()) found = std::move(each);
  }
  return found;
}

bool Debugger::read(ThreadId id, Address address, std::span<std::byte> to) const {
  const auto at = static_cast<std::uint64_t>(address);
  const auto* const resident = state_->resident(id);
  if (resident != nullptr && resident->read(id.thread, at, to)) return true;
  memory::AddressSpace& space = state_->device.memory;
  const memory::Allocation* const allocation = space.find(at, to.size());
  const std::byte* const bytes = allocation != nullptr ? allocation->host + (at - allocation->address)
                                                       : space.heap().find(at, to.size());
  if (bytes != nullptr) std::copy_n(bytes, to.size(), to.begin());
  return bytes != nullptr;
}

std::optional<VariablePlace> Debugger::find_variable(std::string_view name, std::uint64_t offset) const {
  const auto is_meant = [&](const validate::Variable& variable) {
    return variable.name == name || short_name(variable) == name;
  };
  const auto place = [](const validate::Variable& variable, std::uint64_t address, std::uint64_t bytes) {
    return VariablePlace{Address{address}, bytes, isa::name(variable.type), variable.array};
  };
  for (const isa::Space space : {isa::Space::param, isa::Space::shared, isa::Space::local}) {
    for (const lower::Extent& extent : state_->extents(space)) {
      if (extent.variable == nullptr || !is_meant(*extent.variable)) continue;
      const std::uint64_t bytes = extent.variable->is_dynamic_shared() ? config().shared : extent.bytes,
                          skipped = offset - extent.part_offset;
      if (skipped < bytes)
        return place(*extent.variable, state_->window(space) + extent.address + skipped, bytes - skipped);
    }
  }
  const api::ModuleState& module = state_->kernel->module;
  for (const auto& [index, memory] : module.variables) {
    const validate::Variable& variable = module.checked.variables[index];
    if (is_meant(variable) && offset < memory.bytes())
      return place(variable, static_cast<std::uint64_t>(memory.address()) + offset, memory.bytes() - offset);
  }
  return std::nullopt;
}

Address Debugger::generic(std::string_view space, std::uint64_t address) const {
  using enum isa::Space;
  for (const isa::Space each : {global, shared, local, constant, param}) {
    if (isa::name(each) == space)
      return Address{state_->window(each) + (address & engine::address_mask(each))};
  }
  throw Error(
      Status::invalid_value,
      fmt::format("there is no state space `{}`: they are global, shared, local, const and param", space));
}

std::string Debugger::describe(Address address) const {
  const auto at = static_cast<std::uint64_t>(address);
  const isa::Space space = memory::space_of(at, state_->kernel->module.checked.address_bits);
  for (const lower::Extent& extent : state_->extents(space)) {
    const std::uint64_t offset = at - state_->window(space) - extent.address;
    if (extent.variable != nullptr &&
        offset < (extent.variable->is_dynamic_shared() ? config().shared : extent.bytes))
      return with_offset(short_name(*extent.variable), extent.part_offset + offset);
  }
  if (space != isa::Space::global) return {};
  const std::optional<memory::Allocation> nearest = state_->device.memory.nearest(at);
  if (!nearest || nearest->name.empty()) return {};
  return with_offset(demangle(nearest->name), at - nearest->address);
}

}  // namespace ptxemu
