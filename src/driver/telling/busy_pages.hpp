// Finds the host's accesses to memory that work in a stream may still be using, by protecting its pages.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "ptxemu/device.hpp"

namespace ptxemu::driver {

// Only under `exec`, and not under a debugger or Valgrind, which would take each fault for the program's.
void guard_busy_memory(const Device& device);

// For a SIGSEGV or a SIGTRAP. True if it was the guard's doing, and the thread can go on.
bool serve_guard(const siginfo_t& signal, mcontext_t& machine);

}  // namespace ptxemu::driver
