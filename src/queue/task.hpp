// Work that can be put aside while it waits for other work.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxemu::queue {

class Job;

enum class Progress : std::uint8_t {
  finished,
  working,  // It has got further, and wants to go on.
  busy,     // It may yet get further by itself, but others and the host should have a turn.
  blocked,  // It has changed nothing, and cannot go on until something else does.
};

// How many ops a launch may run before it pauses.
using Budget = std::uint64_t;
inline constexpr Budget unlimited = UINT64_MAX;

class Task {
 public:
  Task() = default;
  virtual ~Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  virtual Progress advance(Job& job, Budget budget) = 0;
  // Whether the program could unblock it, with no call of ours.
  virtual bool may_wait_for_host() const { return false; }
  // It is blocked for good, and its next advances have to finish it. The notes say what else waits.
  virtual void give_up(std::vector<std::string> notes) = 0;
  // "the kernel `k` in stream 3, from main (app.cu:12)"
  virtual std::string describe() const = 0;
};

}  // namespace ptxemu::queue
