#include "api/streams/shared_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "ptxemu/status.hpp"

namespace ptxemu::api {

struct SharedFiles::File {
  File(std::uint64_t its_address, int given, std::size_t its_bytes)
      : address(its_address),
        bytes(its_bytes),
        descriptor(fcntl(given, F_DUPFD_CLOEXEC, 0)),
        pages(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)) {}
  ~File() {
    if (pages != MAP_FAILED) munmap(pages, bytes);
    if (descriptor >= 0) close(descriptor);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::uint64_t address;
  std::size_t bytes;
  int descriptor;
  void* pages;
};

std::byte* SharedFiles::add(std::uint64_t address, int file, std::size_t bytes) {
  struct stat facts{};
  if (fstat(file, &facts) != 0 || static_cast<std::size_t>(facts.st_size) < bytes)
    throw Error(Status::invalid_value, "the file is shorter than the memory");
  auto mapped = std::make_shared<const File>(address, file, bytes);
  if (mapped->pages == MAP_FAILED) throw Error(Status::out_of_memory, "the file cannot be mapped");
  return static_cast<std::byte*>(files_.emplace(facts.st_ino, std::move(mapped))->second->pages);
}

void SharedFiles::remove(std::uint64_t address) {
  std::erase_if(files_, [&](const auto& each) { return each.second->address == address; });
}

// Such a lock is the process's, and ends with it.
void SharedFiles::lock_all(short kind) const {
  for (const auto& [inode, file] : files_) {
    struct flock whole{.l_type = kind};
    while (fcntl(file->descriptor, F_SETLKW, &whole) != 0 && errno == EINTR) {
    }
  }
}

SharedFiles::Turn::Turn(const SharedFiles& shared) : shared_(shared) {
  if (shared.empty()) return;
  const auto start = std::chrono::steady_clock::now();
  shared.lock_all(F_WRLCK);
  came_late = std::chrono::steady_clock::now() - start > std::chrono::milliseconds(500);
}

SharedFiles::Turn::~Turn() { shared_.lock_all(F_UNLCK); }

}  // namespace ptxemu::api
