// The files that hold the memory which a machine shares with other processes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

namespace ptxemu::api {

class SharedFiles {
 public:
  struct File {
    // It maps so many of its bytes. Throws Error.
    File(int given, std::size_t its_bytes);
    ~File();
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    int descriptor = -1;
    ino_t inode = 0;
    std::size_t bytes;
    std::byte* pages = nullptr;
  };

  // It is among them for as long as the result is kept.
  std::shared_ptr<File> add(int file, std::size_t mapped_bytes);
  bool empty() const { return files_.empty(); }

  // While it lasts, no other process runs work that can reach those files. So atomics are atomic, and a
  // launch that is undone takes back only its own stores.
  class Turn {
   public:
    explicit Turn(SharedFiles& shared);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    bool came_late = false;  // Another process was at work for long.

   private:
    void lock_all(short kind) const;

    std::vector<std::shared_ptr<File>> files_;
  };

 private:
  // By inode, so that all processes lock in one order.
  std::multimap<ino_t, std::weak_ptr<File>> files_;
};

}  // namespace ptxemu::api
