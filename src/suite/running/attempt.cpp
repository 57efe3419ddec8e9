#include "suite/running/attempt.hpp"

#include <fmt/core.h>

#include <utility>

#include "report/text.hpp"
#include "suite/interruption.hpp"

namespace ptxemu::suite {
namespace {

LaunchResult launch_one(const LaunchSpec& launch, const Workspace& workspace, SharedModule& module,
                        const Observation& observation) {
  LaunchConfig config = launch.config;
  config.progress = [](std::uint64_t, std::uint64_t) { return !Interruption::requested(); };
  config.coverage = observation.coverage;
  config.coverage_of_reachable = observation.coverage && !module.needs_all_instructions();
  if (const auto& watch = observation.watch)
    config.watch = workspace.find(watch->name).memory.address() + watch->offset;
  const Kernel kernel = blame(launch.kernel_origin, "", [&] { return workspace.kernel(launch.kernel); });
  LaunchResult result = blame(launch.origin, "", [&] {
    return kernel.launch_with(config, workspace.bind(kernel.info(), launch.arguments));
  });
  if (observation.coverage)
    module.add_coverage(std::exchange(result.coverage, {}), !config.coverage_of_reachable);
  return result;
}

}  // namespace

void prepare_memory(const Test& test, Workspace& workspace) {
  const auto for_each = [](const std::vector<DataEntry>& entries, const char* noun, const auto& work) {
    for (const DataEntry& entry : entries) {
      blame(entry.origin, fmt::format("{} `{}`: ", noun, entry.spec.name), [&] { work(entry.spec); });
    }
  };
  blame(test.origin, "", [&] {
    if (test.stack) workspace.device().set_stack_bytes(*test.stack);
    if (test.heap) workspace.device().set_heap_bytes(*test.heap);
  });
  for_each(test.buffers, "buffer", [&](const DataSpec& spec) { workspace.add_buffer(spec); });
  for_each(test.variables, "variable", [&](const DataSpec& spec) { workspace.set_variable(spec); });
  for_each(test.buffers, "buffer", [&](const DataSpec& spec) { workspace.finish(spec); });
  for_each(test.variables, "variable", [&](const DataSpec& spec) { workspace.finish(spec); });
  for (const DataEntry& buffer : test.buffers) {
    if (buffer.freed) workspace.free_buffer(buffer.spec.name);
  }
}

Attempt attempt_test(const Test& test, SharedModule& module, const Observation& observation) {
  Attempt attempt;
  try {
    attempt.workspace = module.workspace_for(test);
    prepare_memory(test, *attempt.workspace);
    for (const LaunchSpec& launch : test.launches) {
      const LaunchResult& result =
          attempt.launches.emplace_back(launch_one(launch, *attempt.workspace, module, observation));
      if (!result.clean() && test.launches.size() > 1) {
        attempt.problems +=
            fmt::format("in launch {} of {}:\n", attempt.launches.size(), test.launches.size());
      }
      if (!result.report_failure.empty()) throw Mistake(test.origin, result.report_failure);
      attempt.problems += problems_text(result);
      attempt.output += result.output;
      attempt.status = result.status;
      if (result.status != Status::success) break;
    }
  } catch (const Error& refusal) {
    attempt.status = refusal.status();
    attempt.problems += refusal_text(refusal);
  }
  return attempt;
}

}  // namespace ptxemu::suite
