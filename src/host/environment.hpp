// The variables of the process.
#pragma once

#include <cstdlib>
#include <string>

namespace ptxemu::host {

// Empty if it is not set.
inline std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace ptxemu::host
