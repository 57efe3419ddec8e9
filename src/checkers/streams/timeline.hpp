// Finds races between pieces of work. For each allocation it keeps the uses that the host has not waited for,
// and compares each new one with them.
//
// Kernels also order each other through flags. That is judged for a segment as a whole: one that reads
// strongly what another has written so comes after it, if their code has the fences for that.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "checkers/streams/busy_memory.hpp"
#include "queue/scheduler.hpp"

namespace ptxemu::checkers {

// One piece of work, from segment to segment.
struct Course {
  Course(queue::Job& its_job, std::shared_ptr<const Actor> its_actor)
      : job(its_job), actor(std::move(its_actor)), start(job.clock) {}

  queue::Job& job;
  const std::shared_ptr<const Actor> actor;
  const queue::Clock start;
  queue::Clock seen;  // By flags, with no fence after them. It holds for strong accesses, and for later work.
};

class Timeline {
 public:
  using Find = std::function<const memory::Allocation*(std::uint64_t address)>;

  explicit Timeline(Find find) : find_(std::move(find)) {}

  // Gives the races with earlier work.
  std::vector<Finding> add(Course& course, std::vector<Use> uses);
  void tell_host(const queue::Clock& clock);
  void forget(const memory::Allocation& freed);
  bool empty() const { return records_.empty(); }

  // Work is about to touch it, or anything. It stays open until `close_all`.
  void open(const memory::Allocation& allocation);
  void open_all();
  void close_all();

  HostGuard* guard = nullptr;
  // Gives whether a race with the host counts.
  std::function<bool(const Finding&)> report;

 private:
  void acquire(Course& course, const Use& use, const Record& record) const;
  void open(Record& record);

  Find find_;
  std::unordered_map<std::uint64_t, Record> records_;
  std::set<std::uint64_t> guarded_, opened_;  // Of those on the host.
};

}  // namespace ptxemu::checkers
