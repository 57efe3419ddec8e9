// The error that cudaGetLastError reports, which each thread has one of.
#pragma once

#include "ptxemu/status.hpp"

namespace ptxemu::runtime {

// Gives `result` back. Unless it is success, it becomes the thread's last error.
Status remember(Status result);

}  // namespace ptxemu::runtime
