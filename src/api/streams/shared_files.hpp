// The files that hold the allocations which a machine shares with other processes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

namespace ptxemu::api {

class SharedFiles {
 public:
  // Maps it for the allocation at that address. Throws Error.
  std::byte* add(std::uint64_t address, int file, std::size_t bytes);
  void remove(std::uint64_t address);
  bool empty() const { return files_.empty(); }

  // While it lasts, no other process runs work that can reach those files. So atomics are atomic, and a
  // launch that is undone takes back only its own stores.
  class Turn {
   public:
    explicit Turn(const SharedFiles& shared);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    bool came_late = false;  // Another process was at work for long.

   private:
    const SharedFiles& shared_;
  };

 private:
  struct File;

  void lock_all(short kind) const;

  // By inode, so that all processes lock in one order.
  std::multimap<ino_t, std::shared_ptr<const File>> files_;
};

}  // namespace ptxemu::api
