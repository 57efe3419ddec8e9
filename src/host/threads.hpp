// How many threads the process can start.
#pragma once

namespace ptxemu::host {

// At most `wanted`, with the caller's own. TBB ends the process if it cannot start a thread, so under a limit
// on address space it must not be asked to.
unsigned threads_with_room(unsigned wanted);

}  // namespace ptxemu::host
