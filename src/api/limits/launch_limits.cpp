#include "api/limits/launch_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "isa/platforms/targets.hpp"
#include "memory/windows.hpp"
#include "report/text.hpp"

namespace ptxemu::api {
namespace {

constexpr std::uint64_t most_cluster_blocks = 16;  // Beyond the portable size, where a program allows that.

struct Objection {
  Status status;
  std::string message;
  std::string cause;
  std::string cure;
};

std::array<std::uint32_t, 3> axes(Dim3 extent) { return {extent.x, extent.y, extent.z}; }

std::string card(const Gpu& gpu) { return fmt::format("The {} (sm_{})", gpu.name, gpu.sm); }

// How many threads a file of registers serves, by the rules of the toolkit's cuda_occupancy.h: it is split
// among the SM's schedulers, and a warp takes whole units from one part.
std::uint32_t threads_sharing(std::uint32_t file, std::uint32_t parts, const Gpu& gpu,
                              std::optional<std::uint32_t> registers) {
  if (registers.value_or(0) == 0) return UINT32_MAX;
  const std::uint64_t unit = gpu.sm < 30 ? 64 : 256;
  const std::uint64_t per_warp = memory::align_up(std::uint64_t{*registers} * engine::warp_size, unit);
  return static_cast<std::uint32_t>(file / parts / per_warp * parts * engine::warp_size);
}

std::optional<Objection> check_extent(std::string_view what, std::string_view unit, Dim3 extent, Dim3 limit,
                                      const Gpu& gpu) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint32_t count = axes(extent)[axis], most = axes(limit)[axis];
    if (count != 0 && count <= most) continue;
    return Objection{
        Status::invalid_value,
        fmt::format("a {} of {} in {} cannot be launched", what, counted(count, unit), "xyz"[axis]),
        fmt::format("{} takes from 1 to {}.", card(gpu), with_commas(most)),
        count == 0 ? "Skip the launch when there is no work."
                   : "Use fewer, and let each thread loop over more elements."};
  }
  return std::nullopt;
}

std::optional<Objection> check_grid(const Gpu& gpu, const KernelInfo& kernel, const LaunchConfig& config) {
  if (auto objection = check_extent("grid", "block", config.grid, gpu.limits.grid, gpu)) return objection;
  const std::uint32_t most = isa::max_grid_x(kernel.target);
  if (config.grid.x <= most) return std::nullopt;
  return Objection{
      Status::invalid_value,
      fmt::format("a grid of {} in x cannot be launched", counted(config.grid.x, "block")),
      fmt::format("The module's .target sm_{} holds it to {} blocks in x, although the {} takes {}.",
                  kernel.target, most, gpu.name, with_commas(gpu.limits.grid.x)),
      "Build it for sm_30 or higher, or spread the blocks over y and z."};
}

std::optional<Objection> check_block(const Gpu& gpu, const KernelInfo& kernel, const LaunchConfig& config) {
  if (auto objection = check_extent("block", "thread", config.block, gpu.limits.block, gpu)) return objection;
  const auto objection = [&](std::string cause, const char* cure) {
    return Objection{Status::invalid_value,
                     fmt::format("a block of {} threads cannot be launched", to_text(config.block)),
                     std::move(cause), cure};
  };
  if (config.block.count() > gpu.limits.threads_per_block) {
    return objection(fmt::format("{} takes {} threads in a block, and this has {}.", card(gpu),
                                 gpu.limits.threads_per_block, config.block.count()),
                     "Use a smaller block.");
  }
  if (kernel.required_block && config.block != *kernel.required_block) {
    return objection(fmt::format("The kernel's .reqntid asks for {}.", to_text(*kernel.required_block)),
                     "Launch it with that block.");
  }
  if (kernel.max_block && config.block.count() > kernel.max_block->count()) {
    return objection(fmt::format("The kernel's .maxntid allows {} threads.", kernel.max_block->count()),
                     "Use a smaller block, or raise its __launch_bounds__.");
  }
  return std::nullopt;
}

std::optional<Objection> check_memory(const Gpu& gpu, const KernelInfo& kernel, const LaunchConfig& config) {
  if (config.shared > gpu.limits.shared_opt_in ||
      kernel.shared_bytes + config.shared > gpu.limits.shared_opt_in) {
    return Objection{Status::invalid_value,
                     fmt::format("a block with {} of dynamic shared memory cannot be launched",
                                 counted(config.shared, "byte")),
                     fmt::format("{} gives a block {}, and the kernel's own variables take {}.", card(gpu),
                                 counted(gpu.limits.shared_opt_in, "byte"), with_commas(kernel.shared_bytes)),
                     "Ask for less, or use a smaller tile."};
  }
  if (kernel.local_bytes <= gpu.limits.local_per_thread) return std::nullopt;
  return Objection{
      Status::invalid_value,
      fmt::format("a thread with {} of local memory cannot be launched", counted(kernel.local_bytes, "byte")),
      fmt::format("{} gives a thread {}.", card(gpu), counted(gpu.limits.local_per_thread, "byte")),
      "Move the large arrays to global memory."};
}

std::optional<Objection> check_cluster(const Gpu& gpu, const validate::Function& kernel,
                                       const LaunchConfig& config) {
  const std::optional<Dim3> cluster = config.cluster ? config.cluster : kernel.required_cluster;
  if (!cluster) {
    if (!kernel.explicit_cluster) return std::nullopt;
    return Objection{Status::invalid_cluster_size, "the kernel cannot be launched without clusters",
                     "It is declared .explicitcluster.", "Give the launch a cluster size."};
  }
  const auto objection = [&](std::string cause) {
    return Objection{Status::invalid_cluster_size,
                     fmt::format("clusters of {} blocks cannot be launched", to_text(*cluster)),
                     std::move(cause), "Choose another size of cluster."};
  };
  const std::uint64_t most = gpu.limits.cluster_blocks > 1 ? most_cluster_blocks : 1;
  if (std::ranges::min(axes(*cluster)) == 0 || std::ranges::max(axes(*cluster)) > most ||
      cluster->count() > most) {
    return objection(fmt::format("{} takes at most {} in one.", card(gpu), counted(most, "block")));
  }
  if (kernel.required_cluster && cluster != kernel.required_cluster) {
    return objection(
        fmt::format("The kernel's .reqnctapercluster asks for {}.", to_text(*kernel.required_cluster)));
  }
  if (cluster->count() > kernel.max_cluster_rank.value_or(most)) {
    return objection(fmt::format("The kernel's .maxclusterrank allows {}.", *kernel.max_cluster_rank));
  }
  if (config.grid.x % cluster->x == 0 && config.grid.y % cluster->y == 0 && config.grid.z % cluster->z == 0)
    return std::nullopt;
  return objection(fmt::format("The grid {} is not made of whole clusters.", to_text(config.grid)));
}

// The registers are counted only where they can matter, since that may take a run of ptxas.
std::optional<Objection> check_registers(const Gpu& gpu, const KernelState& kernel,
                                         const LaunchConfig& config) {
  const KernelInfo& info = kernel.info;
  const std::uint32_t bound = info.max_registers.value_or(gpu.limits.registers_per_thread);
  // ptxas keeps to what the declared block can have, unless .maxnreg overrules that.
  const bool made_to_fit = (info.max_block || info.required_block) && !info.max_registers;
  if (made_to_fit || config.block.count() <= most_threads_with(gpu, bound)) return std::nullopt;
  const std::optional<std::uint32_t> registers = registers_of(kernel);
  const std::uint32_t most = most_threads_with(gpu, registers);
  if (config.block.count() <= most) return std::nullopt;
  return Objection{
      Status::launch_out_of_resources,
      fmt::format("a block of {} cannot be launched: it needs too many registers",
                  counted(config.block.count(), "thread")),
      fmt::format("Each thread has {}. {} gives a block {}, which is enough for {}.", *registers, card(gpu),
                  with_commas(gpu.limits.registers_per_block), counted(most, "such thread")),
      "Use a smaller block, or hold the compiler to this one with __launch_bounds__ (.maxntid)."};
}

std::optional<Objection> check_residence(const Gpu& gpu, const KernelState& kernel,
                                         const LaunchConfig& config) {
  if (!config.cooperative) return std::nullopt;
  const auto held_with = [&](std::optional<std::uint32_t> registers) {
    return std::uint64_t{config.sm_count.value_or(gpu.sm_count)} *
           resident_blocks(gpu, kernel.info, registers, config.block.count(), config.shared);
  };
  if (config.grid.count() <= held_with(gpu.limits.registers_per_thread)) return std::nullopt;
  const std::uint64_t most = held_with(registers_of(kernel));
  if (config.grid.count() <= most) return std::nullopt;
  return Objection{
      Status::cooperative_launch_too_large,
      fmt::format("a cooperative grid of {} cannot be launched", counted(config.grid.count(), "block")),
      fmt::format(
          "{} holds {} of them at once{}.", card(gpu), with_commas(most),
          config.sm_count ? " on the " + counted(*config.sm_count, "SM") + " that the launch has" : ""),
      "Use fewer blocks, and let each loop."};
}

}  // namespace

std::optional<std::uint32_t> registers_of(const KernelState& kernel) {
  ModuleState& module = kernel.module;
  const std::lock_guard lock(module.device->mutex);
  return module.registers->of(kernel.function, kernel.checked, module.code->units);
}

std::uint32_t most_threads_with(const Gpu& gpu, std::optional<std::uint32_t> registers) {
  return std::min(gpu.limits.threads_per_block,
                  threads_sharing(gpu.limits.registers_per_block, gpu.sm < 30 ? 2 : 4, gpu, registers));
}

std::uint32_t resident_blocks(const Gpu& gpu, const KernelInfo& kernel,
                              std::optional<std::uint32_t> registers, std::uint64_t threads,
                              std::uint64_t dynamic_shared) {
  const Limits& limits = gpu.limits;
  if (threads == 0 || threads > most_threads_with(gpu, registers) || dynamic_shared > limits.shared_opt_in)
    return 0;
  const std::uint64_t shared = kernel.shared_bytes + dynamic_shared;
  if (shared > limits.shared_opt_in) return 0;
  const std::uint64_t footprint =
      memory::align_up(shared + (gpu.sm >= 80 ? lower::reserved_shared_bytes : 0), 128);
  const std::uint32_t schedulers = gpu.sm < 30 || gpu.sm == 60 ? 2 : 4;
  const std::uint32_t room =
      std::min(limits.threads_per_sm, threads_sharing(limits.registers_per_sm, schedulers, gpu, registers));
  return std::min({std::uint64_t{limits.blocks_per_sm}, room / memory::align_up(threads, engine::warp_size),
                   std::max<std::uint64_t>(limits.shared_per_sm / std::max<std::uint64_t>(footprint, 1), 1)});
}

std::optional<LaunchResult> refuse_launch(const KernelState& kernel, const LaunchConfig& config) {
  const Gpu& gpu = kernel.module.device->gpu;
  std::optional<Objection> objection;
  for (const auto check : {check_grid, check_block, check_memory}) {
    if (!objection) objection = check(gpu, kernel.info, config);
  }
  for (const auto check : {check_registers, check_residence}) {
    if (!objection) objection = check(gpu, kernel, config);
  }
  if (!objection) objection = check_cluster(gpu, kernel.module.checked.functions[kernel.function], config);
  if (!objection) return std::nullopt;
  return LaunchResult{.status = objection->status,
                      .refusal = {{.message = std::move(objection->message),
                                   .file = kernel.module.checked.name,
                                   .cause = std::move(objection->cause),
                                   .cure = std::move(objection->cure)}}};
}

}  // namespace ptxemu::api
