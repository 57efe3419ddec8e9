// Finds the use of a value that was shuffled from a lane that took no part, in a launch that nobody watched.
//
// Correct kernels shuffle so too, and drop the value. Telling the two apart takes the uninitialised checker,
// which is too slow to be always on, so it follows only one CTA, afterwards.
#include "checkers/checkers.hpp"
#include "checkers/rerun.hpp"

namespace ptxemu::checkers {

std::optional<Finding> find_use_of_stray_shuffle(engine::Engine& engine, const WatchedKernel& kernel,
                                                 const engine::Launch& launch, std::uint64_t block) {
  const Suppressions none;
  FindingLog unused(none);
  Rerun rerun{.block = block, .may_read_changed_memory = false};
  LaunchResult result =
      run_again(engine, kernel, launch, rerun, uninitialized_checker(kernel, launch, unused));
  if (result.findings.empty() || result.findings[0].kind != Finding::Kind::barrier) return std::nullopt;
  return std::move(result.findings[0]);
}

}  // namespace ptxemu::checkers
