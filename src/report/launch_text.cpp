#include <fmt/core.h>

#include "ptxemu/launch.hpp"
#include "report/text.hpp"

namespace ptxemu {

std::string problems_text(const LaunchResult& result) {
  std::string text;
  bool status_explained = result.status == Status::success;
  for (const Finding& finding : result.findings) {
    text += to_text(finding);
    status_explained |= finding.status == result.status;
  }
  if (!status_explained) {
    text += fmt::format("the launch {} with {} ({})\n", result.refusal.empty() ? "ends" : "is refused",
                        name(result.status), static_cast<int>(result.status));
  }
  return text + to_text(result.refusal);
}

}  // namespace ptxemu
