// How the processes below `ptxemu exec` find their way back to it. The preloaded library uses this too, so it
// needs only the C library.
#pragma once

#include <cstddef>
#include <string_view>

namespace ptxemu::host {

// Test runners drop most variables but keep LD_LIBRARY_PATH, so the way to the tally is an entry of that: a
// folder that does not exist, below that of the drop-in libraries. This is followed by the number of an
// inherited descriptor, and then by the path of the file: .../lib/ptxemu/exec/100/dev/shm/ptxemu-Ab12Cd
inline constexpr std::string_view tally_mark = "/ptxemu/exec/";

// A variable with this before a NAME says what `exec` has put in NAME, and every child must find there. Its
// first letter is the separator of NAME's list, or `whole_value` if it is no list.
inline constexpr std::string_view keep_prefix = "PTXEMU_KEEP_";
inline constexpr char whole_value = '=';

// A variable of the preloaded library, which the driver sets: it is called before the system reads or writes
// a buffer.
using SystemAccessHook = void (*)(const void* first, std::size_t bytes, bool writes);
inline constexpr const char* system_access_hook = "ptxemu_system_access_hook";

}  // namespace ptxemu::host
