// --print and --save of `ptxemu run`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/run/syntax.hpp"
#include "cli/vocabulary.hpp"
#include "suite/claims.hpp"
#include "suite/data/workspace.hpp"

namespace ptxemu::cli {

// Checks all that can be checked before the launch, so that no long run ends in a mistyped name. Each output
// gets its type. Throws UsageError.
std::vector<Output> plan_outputs(std::span<const std::string> prints, std::span<const std::string> saves,
                                 const Workspace& workspace, Claims& claims);

// Prints or saves it. If it has elements that nothing wrote, gives a sentence about those.
std::optional<std::string> deliver(const Output& output, const Workspace& workspace);

}  // namespace ptxemu::cli
