#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "api/host_memory.hpp"
#include "api/limits/launch_limits.hpp"
#include "api/state.hpp"
#include "api/streams/launch_task.hpp"
#include "lower/limits.hpp"
#include "report/text.hpp"

namespace ptxemu {
namespace {

[[noreturn]] void refuse_arguments(const KernelInfo& kernel, const std::string& problem) {
  throw Error(Status::invalid_value, fmt::format("{} {}", printable(demangle(kernel.name)), problem));
}

void pack_argument(const api::KernelState& kernel, std::size_t index, const Argument& argument,
                   std::span<std::byte> block) {
  const Parameter& parameter = kernel.info.parameters[index];
  std::span<const std::byte> bytes;
  if (const Address* address = std::get_if<Address>(&argument.value())) {
    if (argument.device() != nullptr && argument.device()->machine != kernel.module.device->machine)
      refuse_arguments(kernel.info, fmt::format("was given memory of another Device as argument {}", index));
    const bool is_narrow = kernel.module.checked.address_bits == 32 && parameter.bytes == 4;
    if (is_narrow && static_cast<std::uint64_t>(*address) > UINT32_MAX) {
      refuse_arguments(
          kernel.info,
          fmt::format("has 32-bit addresses, so argument {} must be allocated after the module is loaded",
                      index));
    }
    bytes = std::as_bytes(std::span(address, 1)).first(is_narrow ? 4 : 8);
  } else {
    bytes = std::get<std::vector<std::byte>>(argument.value());
  }
  if (bytes.size() != parameter.bytes) {
    refuse_arguments(
        kernel.info,
        fmt::format("takes {} as argument {} (.{} {}), and was given {}{}", counted(parameter.bytes, "byte"),
                    index, parameter.type, printable(parameter.name),
                    argument.value().index() == 0 ? "a pointer of " : "", bytes.size()));
  }
  std::ranges::copy(bytes, &block[parameter.offset]);
}

void check_block_range(const LaunchConfig& config) {
  if (!config.blocks ||
      (config.blocks->first <= config.blocks->last && config.blocks->last < config.grid.count()))
    return;
  throw Error(Status::invalid_value,
              fmt::format("blocks {} to {} are not a part of the grid, which has blocks 0 to {}",
                          config.blocks->first, config.blocks->last, config.grid.count() - 1));
}

void check_trace(const LaunchConfig& config) {
  const auto check = [](const char* what, Dim3 position, const char* whole, Dim3 extent) {
    if (position.x < extent.x && position.y < extent.y && position.z < extent.z) return;
    throw Error(Status::invalid_value, fmt::format("there is no {} {} to trace in a {} of {}", what,
                                                   to_text(position), whole, to_text(extent)));
  };
  if (!config.trace) return;
  check("block", config.trace->block, "grid", config.grid);
  check("thread", config.trace->thread, "block", config.block);
  if (!config.trace->step) throw Error(Status::invalid_value, "the trace has no function to call");
}

// The grid of a .blocksareclusters kernel is given in clusters, and its block may be left to .reqntid.
void count_in_blocks(LaunchConfig& config, const validate::Function& kernel) {
  if (!kernel.blocks_are_clusters) return;
  const auto times = [](std::uint64_t clusters, std::uint32_t blocks) {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(clusters * blocks, UINT32_MAX));
  };
  const Dim3 grid = config.grid, cluster = kernel.required_cluster.value_or(Dim3{});
  config.grid = {times(grid.x, cluster.x), times(grid.y, cluster.y), times(grid.z, cluster.z)};
  if (config.block == Dim3{}) config.block = kernel.required_block.value_or(Dim3{});
}

template <class Pack>
LaunchResult launch_and_wait(const std::shared_ptr<api::KernelState>& kernel, const LaunchConfig& config,
                             const Pack& pack) try {
  static const auto label = std::make_shared<const StreamLabel>(StreamLabel{"no stream"});
  api::Machine& machine = *kernel->module.device->machine;
  const auto gathered = std::make_shared<LaunchResult>();
  std::unique_lock lock(machine.mutex);
  std::shared_ptr<queue::Job> job;
  if (auto refusal = api::make_launch(
          kernel, config, pack(), {.stream = label, .gathered = gathered, .is_awaited = true},
          [&](auto task) { job = machine.scheduler.submit(std::move(task), {}); }))
    return std::move(*refusal);
  machine.wait_for(lock, job.get(), {});
  return std::move(*gathered);
} catch (const std::bad_alloc&) {
  return api::lack_of_memory();
}

}  // namespace

std::optional<LaunchResult> api::make_launch(
    const std::shared_ptr<KernelState>& kernel, LaunchConfig config, std::vector<std::byte> parameters,
    Account account, const std::function<void(std::unique_ptr<queue::Task>)>& submit) {
  if (parameters.size() < kernel->info.parameter_bytes) {
    refuse_arguments(kernel->info,
                     fmt::format("takes {} of parameters, and was given {}",
                                 counted(kernel->info.parameter_bytes, "byte"), parameters.size()));
  }
  parameters.resize(kernel->info.parameter_bytes);
  try {
    count_in_blocks(config, kernel->module.checked.functions[kernel->function]);
    if (auto refusal = refuse_launch(*kernel, config)) return refusal;
    check_block_range(config);
    check_trace(config);
    auto task =
        std::make_unique<LaunchTask>(kernel, std::move(config), std::move(parameters), std::move(account));
    if (!task->unimplemented().empty())
      return LaunchResult{.status = Status::not_supported, .refusal = task->unimplemented()};
    submit(std::move(task));
    return std::nullopt;
  } catch (const lower::PastLimit& error) {
    return LaunchResult{.status = error.status(), .refusal = error.diagnostics()};
  } catch (const std::bad_alloc&) {
    return lack_of_memory();
  }
}

std::vector<std::byte> api::pack_arguments(const KernelState& kernel, std::span<const Argument> arguments) {
  const KernelInfo& info = kernel.info;
  if (arguments.size() != info.parameters.size()) {
    refuse_arguments(info, fmt::format("takes {}, and was given {}",
                                       counted(info.parameters.size(), "argument"), arguments.size()));
  }
  std::vector<std::byte> block(info.parameter_bytes);
  for (std::size_t index = 0; index < arguments.size(); ++index)
    pack_argument(kernel, index, arguments[index], block);
  return block;
}

const KernelInfo& Kernel::info() const { return state_->info; }

std::optional<std::uint32_t> Kernel::registers() const {
  return api::within_host_memory([&] { return api::registers_of(*state_); });
}

std::uint32_t Kernel::max_threads() const {
  const std::uint32_t most = api::most_threads_with(state_->module.device->gpu, registers());
  const Dim3 declared = info().required_block.value_or(info().max_block.value_or(most));
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(declared.count(), most));
}

std::uint32_t Kernel::resident_blocks(std::uint32_t threads, std::size_t dynamic_shared) const {
  return api::resident_blocks(state_->module.device->gpu, info(), registers(), threads, dynamic_shared);
}

LaunchResult Kernel::launch_with(const LaunchConfig& config, std::span<const Argument> arguments) const {
  return launch_and_wait(state_, config, [&] { return api::pack_arguments(*state_, arguments); });
}

LaunchResult Kernel::launch_packed(const LaunchConfig& config, std::span<const std::byte> parameters) const {
  return launch_and_wait(state_, config, [&] { return std::vector(parameters.begin(), parameters.end()); });
}

}  // namespace ptxemu
