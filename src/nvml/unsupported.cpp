// Every name of NVML is exported. Real cards lack many of these too, so clients expect "not supported", and
// it does not fail a run.

#include "nvml/result.hpp"
#include "ptxemu/status.hpp"

#define X(name)                                                             \
  extern "C" PTXEMU_API __attribute__((weak)) ptxemu::nvml::Result name() { \
    return ptxemu::nvml::Result::not_supported;                             \
  }
#include "nvml/symbols.def"
