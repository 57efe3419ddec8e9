// Naming a read or a write of device memory by host code. The host has no such addresses, so it faults.
#pragma once

#include <ucontext.h>
#include <functional>
#include "host/incident.hpp"
#include "ptxemu/buffer.hpp"

namespace ptxemu::driver {

// For each address that the program is given. Under `exec` it puts a handler of faults in front of the
// program's own, if that has changed since the last call. A fault then takes the course that it would have.
void watch_for_host_accesses(Address given);
// The same, for the guard of busy pages.
void watch_for_faults();

// Within the handler of a fault. The words are left for later, since the thread may be on a small stack.
std::function<host::CallSite()> locate_fault(const mcontext_t& machine);

}  // namespace ptxemu::driver
