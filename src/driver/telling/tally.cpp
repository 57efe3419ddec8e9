#include "driver/telling/tally.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <string>

#include "host/environment.hpp"
#include "host/inheritance.hpp"

namespace ptxemu::driver {
namespace {

// Null unless the descriptor is that of the tally at `path`, and the command is still there to read it.
host::Tally* map_tally(int file, const std::string& path) {
  struct stat facts{};
  if (fstat(file, &facts) != 0 || facts.st_size != sizeof(host::Tally) || facts.st_nlink == 0) return nullptr;
  void* const pages = mmap(nullptr, sizeof(host::Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (pages == MAP_FAILED) return nullptr;
  if (static_cast<host::Tally*>(pages)->path.get() == path) return static_cast<host::Tally*>(pages);
  munmap(pages, sizeof(host::Tally));
  return nullptr;
}

// A sandbox may hide the path, and a parent may have closed the descriptor.
host::Tally* reach_tally(const std::string& way) {
  char* path = nullptr;
  const auto inherited = static_cast<int>(std::strtol(way.c_str(), &path, 10));
  if (host::Tally* found = map_tally(inherited, path)) return found;
  const int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return nullptr;
  host::Tally* found = map_tally(file, path);
  close(file);
  return found;
}

void adopt_options(const host::Tally& tally) {
  std::istringstream options{std::string(tally.options.get())};
  for (std::string name, value; std::getline(std::getline(options, name, '='), value, '\0');)
    setenv(name.c_str(), value.c_str(), 0);
}

struct Membership {
  Membership() {
    std::istringstream folders(host::variable("LD_LIBRARY_PATH"));
    for (std::string folder; !reached && std::getline(folders, folder, ':');) {
      const std::size_t mark = folder.rfind(host::tally_mark);
      if (mark == std::string::npos) continue;
      under_exec = true;
      tally = reach_tally(folder.substr(mark + host::tally_mark.size()));
      reached = tally != nullptr;
    }
    if (!reached) tally = new host::Tally{};
    adopt_options(*tally);
  }

  bool under_exec = false;
  bool reached = false;
  host::Tally* tally = nullptr;
};

const Membership& membership() {
  static const Membership the_membership;
  return the_membership;
}

// glibc lets a handler call exit again: it runs the other handlers, and takes the new status.
void fail_at_exit(int status, void*) {
  if (status != 0) return;
  std::fputs("ptxemu: `ptxemu exec` cannot be reached from this process, which so ends with status 1\n",
             stderr);
  std::exit(1);
}

}  // namespace

bool under_exec() { return membership().under_exec; }

host::Tally& tally() { return *membership().tally; }

void fail_the_run() {
  static std::once_flag arranged;
  if (under_exec() && !membership().reached) std::call_once(arranged, on_exit, fail_at_exit, nullptr);
}

std::function<bool(std::uint64_t, std::uint64_t)> until_interrupted() {
  constexpr unsigned calls_in_a_second = 10;
  return [before = tally().interrupts.load(), calls = 0u](std::uint64_t, std::uint64_t) mutable {
    return tally().interrupts == before || ++calls < calls_in_a_second;
  };
}

RunningLaunch::RunningLaunch(std::string_view kernel) {
  if (!membership().reached) return;
  for (host::Tally::Running& place : tally().running) {
    if (place.taken.load(std::memory_order_relaxed) || place.taken.exchange(true)) continue;
    place.kernel.set(kernel);
    place_ = &place;
    return;
  }
}

RunningLaunch::~RunningLaunch() {
  if (place_) place_->taken.store(false, std::memory_order_release);
}

}  // namespace ptxemu::driver
