// Device memory that several processes use.
#pragma once

#include "ptxemu/device.hpp"

namespace ptxemu {

// From now on the memory's bytes are those of the file, which has to be as long, and they all count as
// written. If it `fills_file`, which must then hold zeros, they keep their values. The caller may close the
// file.
//
// The work of processes that share a file takes turns, and can wait for what another process writes there.
// Throws Error unless the memory is from allocate_bytes or allocate_rows, or while a kernel has stopped to
// wait.
PTXEMU_API void share_memory(const Memory& memory, int file, bool fills_file);

// For a file that the caller maps by itself: work takes turns in the same way, for as long as the result is
// kept.
PTXEMU_API std::shared_ptr<void> take_turns(const Device& device, int file);

}  // namespace ptxemu
