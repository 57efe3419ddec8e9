// NVML's codes, as far as we give them.
#pragma once

namespace ptxemu::nvml {

enum class Result {
  success,
  uninitialized,
  invalid_argument,
  not_supported,
  not_found = 6,
  insufficient_size,
  driver_not_loaded = 9,
  memory = 20,
  version_mismatch = 25,
};

}  // namespace ptxemu::nvml
