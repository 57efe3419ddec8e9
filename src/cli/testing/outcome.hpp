// How a test ended.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "cli/format/test.hpp"

namespace ptxemu::cli {

struct Outcome {
  // From the best to the worst.
  enum class Verdict { passed, not_implemented, failed, mistake };

  Verdict verdict = Verdict::passed;
  std::string report;  // All that went wrong, in ended lines.
  std::string output;  // What the kernels printed.
  std::vector<std::string> notes;
  std::chrono::duration<double> time{};
};

// A test suite for each file. `outcomes` has one for each test.
std::string junit_xml(std::span<const Test> tests, std::span<const Outcome> outcomes);

}  // namespace ptxemu::cli
