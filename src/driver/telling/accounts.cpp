#include "driver/telling/accounts.hpp"

#include <algorithm>
#include <cstdio>

#include "driver/modules/kernel_names.hpp"
#include "driver/telling/tally.hpp"
#include "report/known_text.hpp"

namespace ptxemu::driver {
namespace {

bool is_chosen(const std::string& kernel) {
  const std::string_view wanted = tally().requests.kernel.get();
  return wanted.empty() || goes_by(kernel, wanted);
}

void count_known(const Finding& finding) {
  const auto [place, first] = tally().occurrences.meet(std::hash<std::string>()(finding.notes.back()));
  if (!first) return;
  tally().known.add(place, finding.notes.back(), {});
  if (tally().requests.shows_known) std::fputs(known_text(finding).c_str(), stderr);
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

void account_for(const std::string& kernel, const LaunchConfig& config, const LaunchResult& result) {
  host::Tally& all = tally();
  ++all.launches;
  for (const Finding& finding : result.known_findings) count_known(finding);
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
