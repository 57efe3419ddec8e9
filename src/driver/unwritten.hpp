// What a function of the API does until somebody writes it.
#pragma once

#include <atomic>
#include <cstdio>

#include "ptxemu/status.hpp"

// Weak, so that the linker prefers a definition in any other file. `refuse` turns the status into the result.
#define PTXEMU_UNWRITTEN(name, refuse)                                \
  extern "C" PTXEMU_API __attribute__((weak)) ptxemu::Status name() { \
    static std::atomic_flag said;                                     \
    return refuse(ptxemu::driver::unwritten(#name, said));            \
  }

namespace ptxemu::driver {

[[gnu::noinline]] inline Status unwritten(const char* name, std::atomic_flag& said) {
  if (!said.test_and_set()) std::fprintf(stderr, "ptxemu: %s is not implemented\n", name);
  return Status::not_supported;
}

}  // namespace ptxemu::driver
