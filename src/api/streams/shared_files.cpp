#include "api/streams/shared_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "ptxemu/status.hpp"

namespace ptxemu::api {

SharedFiles::File::File(int given, std::size_t its_bytes) : bytes(its_bytes) {
  struct stat facts{};
  if (fstat(given, &facts) != 0 || static_cast<std::size_t>(facts.st_size) < bytes)
    throw Error(Status::invalid_value, "the file is not open, or is shorter than the memory");
  inode = facts.st_ino;
  descriptor = fcntl(given, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) throw Error(Status::out_of_memory, "the process has too many files open");
  if (bytes == 0) return;
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (mapped == MAP_FAILED) {
    close(descriptor);
    throw Error(Status::out_of_memory, "the file cannot be mapped");
  }
  pages = static_cast<std::byte*>(mapped);
}

SharedFiles::File::~File() {
  if (pages != nullptr) munmap(pages, bytes);
  close(descriptor);
}

std::shared_ptr<SharedFiles::File> SharedFiles::add(int file, std::size_t mapped_bytes) {
  auto added = std::make_shared<File>(file, mapped_bytes);
  files_.emplace(added->inode, added);
  return added;
}

// Such a lock is the process's, and ends with it.
void SharedFiles::Turn::lock_all(short kind) const {
  for (const auto& file : files_) {
    struct flock whole{.l_type = kind};
    while (fcntl(file->descriptor, F_SETLKW, &whole) != 0 && errno == EINTR) {
    }
  }
}

SharedFiles::Turn::Turn(SharedFiles& shared) {
  if (shared.empty()) return;
  std::erase_if(shared.files_, [](const auto& each) { return each.second.expired(); });
  for (const auto& [inode, weak] : shared.files_) {
    if (auto file = weak.lock()) files_.push_back(std::move(file));
  }
  const auto start = std::chrono::steady_clock::now();
  lock_all(F_WRLCK);
  came_late = std::chrono::steady_clock::now() - start > std::chrono::milliseconds(500);
}

SharedFiles::Turn::~Turn() { lock_all(F_UNLCK); }

}  // namespace ptxemu::api
