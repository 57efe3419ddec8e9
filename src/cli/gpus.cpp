// `ptxemu gpus`: the cards and drivers that --gpu and --driver can name.

#include <fmt/format.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/subcommands.hpp"
#include "ptxemu/gpu.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

std::string driver_range(const Gpu& gpu) {
  return fmt::format("{} to {}", to_text(drivers(gpu).front().cuda), to_text(drivers(gpu).back().cuda));
}

void print_gpu_table() {
  constexpr auto row = "{:<22}{:<8}{:<11}{:>4}{:>12}{:>10}  {}\n";
  fmt::print(row, "card", "target", "generation", "SMs", "memory", "shared", "drivers");
  for (const Gpu& gpu : gpus()) {
    fmt::print(row, gpu.name, fmt::format("sm_{}", gpu.sm), generation(gpu), gpu.sm_count,
               fmt::format("{:g} GiB", static_cast<double>(gpu.memory_bytes >> 20) / 1024),
               fmt::format("{} KiB", gpu.limits.shared_opt_in >> 10), driver_range(gpu));
  }
  fmt::print(
      "\nA target stands for the first card that has it. `ptxemu gpus NAME` gives the limits of one.\n");
}

void print_driver_table() {
  constexpr auto row = "{:<6}{:<8}{}\n";
  fmt::print(row, "CUDA", "driver", "newest PTX ISA");
  for (const Driver& driver : drivers()) {
    fmt::print(row, to_text(driver.cuda), branch(driver) != 0 ? std::to_string(branch(driver)) : "-",
               to_text(driver.isa));
  }
}

void print_limits(const Gpu& gpu) {
  const Limits& limits = gpu.limits;
  const auto line = [](std::string_view what, const std::string& value) {
    fmt::print("  {:<36}{}\n", what, value);
  };
  const auto shape = [](const Dim3& most) {
    return fmt::format("{} x {} x {}", with_commas(most.x), with_commas(most.y), with_commas(most.z));
  };
  fmt::print("{} (sm_{}, {})\n", gpu.name, gpu.sm, generation(gpu));
  line("drivers", "CUDA " + driver_range(gpu));
  line("SMs", with_commas(gpu.sm_count));
  line("memory", counted(gpu.memory_bytes, "byte"));
  line("grid", shape(limits.grid));
  line("block", shape(limits.block));
  line("threads in a block", with_commas(limits.threads_per_block));
  line("blocks in a cluster",
       limits.cluster_blocks != 0 ? with_commas(limits.cluster_blocks) : "no clusters");
  line("barriers in a block", with_commas(limits.barriers));
  line("registers of a thread", with_commas(limits.registers_per_thread));
  line("registers of a block", with_commas(limits.registers_per_block));
  line("shared memory of a block", counted(limits.shared_static, "byte"));
  line("shared memory of one that opts in", counted(limits.shared_opt_in, "byte"));
  line("local memory of a thread", counted(limits.local_per_thread, "byte"));
  line("constant memory", counted(limits.constant, "byte"));
  line("parameters of a kernel", counted(limits.parameter_bytes, "byte"));
  line("blocks on an SM", with_commas(limits.blocks_per_sm));
  line("threads on an SM", with_commas(limits.threads_per_sm));
  line("registers of an SM", with_commas(limits.registers_per_sm));
  line("shared memory of an SM", counted(limits.shared_per_sm, "byte"));
}

}  // namespace

Subcommand gpus_subcommand() {
  struct Request {
    std::vector<std::string> names;
    bool drivers = false;
  };
  const auto request = std::make_shared<Request>();
  return {.name = "gpus",
          .summary = "List the GPUs and drivers that can be modelled",
          .examples =
              "Examples:\n"
              "  ptxemu gpus\n"
              "  ptxemu gpus \"GTX 970\" sm_90\n"
              "  ptxemu gpus --drivers",
          .options = {{"NAME", "...", "A card or a target whose limits to show", &request->names},
                      {"--drivers", "", "List the drivers, with the PTX that each knows", &request->drivers}},
          .run = [request] {
            for (const std::string& name : request->names) print_limits(find_gpu(name));
            if (request->drivers) print_driver_table();
            if (request->names.empty() && !request->drivers) print_gpu_table();
            return Exit::success;
          }};
}

}  // namespace ptxemu::cli
