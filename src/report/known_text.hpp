// One of LaunchResult::known_findings as text, which does not call it an error.
#pragma once

#include <string>

#include "ptxemu/finding.hpp"

namespace ptxemu {

inline std::string known_text(const Finding& finding) {
  const std::string text = to_text(finding);
  return "known" + text.substr(text.find(':'));
}

}  // namespace ptxemu
