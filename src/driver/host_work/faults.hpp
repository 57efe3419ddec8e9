// A fault fails every later call of its context, as on a GPU. Two clients cannot live with that: PyTorch
// aborts if a destructor gets an error, and a test runner has more tests to run.
#pragma once

#include "ptxemu/status.hpp"

namespace ptxemu::driver {

// The error that a context is to keep, after work in it has ended so: success, once faults are deferred.
Status fault_to_keep(Status ending);
// The first since the last call; else success.
Status take_deferred_fault();

}  // namespace ptxemu::driver
