// Outcomes as JUnit XML, in the dialect that GitHub's actions, GitLab and Jenkins read.
#pragma once

#include <span>
#include <string>

#include "cli/format/test.hpp"
#include "cli/testing/outcome.hpp"

namespace ptxemu::cli {

// A test suite for each file. `outcomes` has one for each test.
std::string junit_xml(std::span<const Test> tests, std::span<const Outcome> outcomes);

}  // namespace ptxemu::cli
