#include "host/known_findings.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace ptxemu::host {
namespace {

// All but the first and the last are shell wildcards. docs/known.md lists the rows for users.
struct KnownFinding {
  const char* owner;
  const char* kernel;  // As the PTX has it.
  const char* message;
  const char* reason;
};

constexpr auto known_findings = std::to_array<KnownFinding>({
    {.owner = "CUB's run-length sweep",
     .kernel = "*20DeviceRleSweepKernel*",
     .message = "race in shared memory: write after write",
     .reason = "lanes that have no run all store to one spare slot, which nothing reads"},
    {.owner = "Thrust's set operations",
     .kernel = "*16__set_operations10SetOpAgent*",
     .message = "an uninitialised value decides a branch",
     .reason = "threads past the end of a tile compare stale keys, and then drop the outcome"},
});

bool matches(const char* pattern, const std::string& text) { return fnmatch(pattern, text.c_str(), 0) == 0; }

}  // namespace

std::optional<std::string> why_known(const Finding& finding) {
  const auto* row = std::ranges::find_if(known_findings, [&](const KnownFinding& known) {
    return matches(known.kernel, finding.kernel) && matches(known.message, finding.message);
  });
  if (row == known_findings.end()) return std::nullopt;
  return fmt::format("known in {}: {}", row->owner, row->reason);
}

}  // namespace ptxemu::host
