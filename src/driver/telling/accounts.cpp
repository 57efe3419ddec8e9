#include "driver/telling/accounts.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <utility>

#include "driver/telling/listener.hpp"
#include "driver/telling/tally.hpp"
#include "driver/telling/telling.hpp"
#include "host/coverage.hpp"
#include "report/kernel_names.hpp"

namespace ptxemu::driver {
namespace {

bool is_chosen(const std::string& kernel) {
  const std::string_view wanted = tally().requests.kernel.get();
  return wanted.empty() || goes_by(kernel, wanted);
}

// Each function goes by itself, so that a branch has one number whichever others a launch lists.
void save_coverage(const std::vector<Covered>& instructions) {
  host::Coverage coverage;
  for (auto first = instructions.begin(); first != instructions.end();) {
    const auto end = std::find_if(first, instructions.end(), [&](const Covered& instruction) {
      return instruction.place.function != first->place.function;
    });
    host::ModuleCoverage function({}, {});
    function.add({std::exchange(first, end), end});
    coverage.add(function);
  }
  append_for_command(tally().requests.coverage_file.get(), coverage.lcov());
}

}  // namespace

// The CTAs of a cooperative grid wait for each other.
void take_sample(const std::string& kernel, LaunchConfig& config) {
  const host::Tally::Requests& requests = tally().requests;
  if (!requests.samples || config.cooperative || requests.first_block >= config.grid.count() ||
      !is_chosen(kernel))
    return;
  config.blocks = {requests.first_block, std::min(requests.last_block, config.grid.count() - 1)};
}

// The first launch of a module lists the functions that no launch may reach.
void ask_for_coverage(const Module& module, LaunchConfig& config) {
  if (tally().requests.coverage_file.get().empty()) return;
  static host::Occurrences modules;
  const std::string_view ptx = module.ptx();
  config.coverage = true;
  config.coverage_of_reachable =
      !modules.meet(boost::hash_value(std::pair(static_cast<const void*>(ptx.data()), ptx.size()))).first;
}

void account_for(const std::string& kernel, const LaunchConfig& config, const LaunchResult& result) {
  host::Tally& all = tally();
  ++all.launches;
  pass_on_launch(kernel);
  for (const Finding& finding : result.known_findings) tell_of_known(finding);
  if (!result.coverage.empty()) save_coverage(result.coverage);
  if (config.blocks) {
    all.sampled_blocks += config.blocks->last - config.blocks->first + 1;
    all.blocks_of_sampled_grids += config.grid.count();
  }
  if (!all.requests.times || !is_chosen(kernel)) return;
  host::KernelTimes::Sum& sum = all.times.of(function_name(kernel));
  ++sum.launches;
  sum.nanoseconds += std::chrono::duration_cast<std::chrono::nanoseconds>(result.counters.time).count();
  sum.thread_instructions += result.counters.thread_instructions;
  sum.blocks += result.counters.blocks;
}

}  // namespace ptxemu::driver
