// How a test ended.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "ptxemu/finding.hpp"

namespace ptxemu::suite {

struct Outcome {
  // From the best to the worst.
  enum class Verdict { passed, not_implemented, failed, mistake };

  Verdict verdict = Verdict::passed;
  std::string report;  // All that went wrong, in ended lines.
  std::string output;  // What the kernels printed.
  std::vector<std::string> notes;
  std::chrono::duration<double> time{};
  std::vector<Finding> findings;  // Those that the test does not ask for.
};

}  // namespace ptxemu::suite
