// What `check --json` prints. docs/check.md lists the fields.
#pragma once

#include <span>
#include <string>

#include "cli/check/platforms.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu::cli {

std::string check_json(const Inspection& inspection, const std::string& file,
                       std::span<const Answer> answers);

}  // namespace ptxemu::cli
