#include "host/threads.hpp"

#include <sys/mman.h>

#include <cstddef>

namespace ptxemu::host {

unsigned threads_with_room(unsigned wanted) {
  // A stack and an arena of malloc's take 68 MiB. The rest is left for the work.
  constexpr std::size_t room_for_a_thread = std::size_t{128} << 20;
  for (; wanted > 1; wanted /= 2) {
    const std::size_t bytes = (wanted - 1) * room_for_a_thread;
    void* const room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) continue;
    munmap(room, bytes);
    break;
  }
  return wanted;
}

}  // namespace ptxemu::host
