#include "driver/tally.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace ptxemu::driver {
namespace {

// A process that outlives `exec` finds the file gone, and keeps its counts to itself.
Tally* map_tally() {
  const char* path = std::getenv(tally_variable);
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return new Tally{};
  const bool whole = lseek(file, 0, SEEK_END) == sizeof(Tally);
  void* counts =
      whole ? mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  return counts == MAP_FAILED ? new Tally{} : static_cast<Tally*>(counts);
}

}  // namespace

Tally& tally() {
  static Tally& counts = *map_tally();
  return counts;
}

}  // namespace ptxemu::driver
