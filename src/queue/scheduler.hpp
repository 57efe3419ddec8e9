// Runs each task once those that it depends on have finished. Of those that can run, the one that was
// submitted first goes first, until it has to wait. So runs repeat.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "queue/clock.hpp"
#include "queue/task.hpp"

namespace ptxemu::queue {

struct Dependency {
  std::shared_ptr<Job> job;
  bool is_on_trigger = false;  // A GPU may start the dependent kernel before this one has ended.
};

// A task's place among the others. It outlives the task, for later ones to depend on.
class Job {
 public:
  bool is_finished() const { return is_finished_; }

  Clock clock;                      // What has ended before it; once it has finished, itself too.
  std::optional<Clock> early;       // If it depends on a trigger: what has ended even so.
  std::optional<Clock> at_trigger;  // Of a kernel: what has ended when it lets others start.

 private:
  friend class Scheduler;

  std::unique_ptr<Task> task_;
  std::uint64_t rank_ = 0;
  std::size_t awaited_ = 0;
  std::vector<Dependency> dependents_;
  bool is_finished_ = true;
};

class Scheduler {
 public:
  // With a seed, tasks take their turns in an order drawn from it.
  explicit Scheduler(std::optional<std::uint64_t> seed = {}) : seed_(seed) {}

  // A job with no task only joins others.
  std::shared_ptr<Job> submit(std::unique_ptr<Task> task, std::span<const Dependency> dependencies);
  // For a task that is being advanced: its next turn comes after those too.
  void suspend(Job& job, std::span<const Dependency> dependencies);

  // Until no task is left, or all wait. It gives `blocked` only if nothing has changed. A task that throws
  // has finished, and this throws the same. Within a task it does nothing.
  Progress run();
  bool is_running() const { return is_running_; }
  std::size_t pending() const { return ready_.size() + held_.size(); }

  // These are for when all are blocked.
  bool may_wait_for_host() const;
  void give_up_first(std::vector<std::string> notes);

  Budget budget = unlimited;

 private:
  using Jobs = std::map<std::uint64_t, std::shared_ptr<Job>>;  // By rank.

  static void inherit(Job& job, const Job& from, bool is_on_trigger);
  static void depend(const std::shared_ptr<Job>& job, std::span<const Dependency> dependencies);
  Progress take_turn(Job& job, bool& has_worked);
  void finish(Job& job);
  Progress sweep();

  std::optional<std::uint64_t> seed_;
  std::uint64_t submitted_ = 0;
  Jobs ready_, held_;
  bool is_running_ = false;
};

}  // namespace ptxemu::queue
