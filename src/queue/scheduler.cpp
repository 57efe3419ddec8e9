#include "queue/scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ptxemu::queue {
namespace {

constexpr std::size_t most_named_tasks = 4;

// One to one.
std::uint64_t scrambled(std::uint64_t number) {
  for (int round = 0; round < 3; ++round) number = (number ^ number >> 29) * 0xbf58'476d'1ce4'e5b9;
  return number;
}

}  // namespace

void Scheduler::inherit(Job& job, const Job& from, bool is_on_trigger) {
  job.clock.join(from.clock);
  if (job.early) job.early->join(is_on_trigger && from.at_trigger ? *from.at_trigger : from.clock);
}

void Scheduler::depend(const std::shared_ptr<Job>& job, std::span<const Dependency> dependencies) {
  for (const auto& [other, is_on_trigger] : dependencies) {
    if (other->is_finished_) {
      inherit(*job, *other, is_on_trigger);
    } else {
      other->dependents_.push_back({job, is_on_trigger});
      ++job->awaited_;
    }
  }
}

std::shared_ptr<Job> Scheduler::submit(std::unique_ptr<Task> task, std::span<const Dependency> dependencies) {
  auto job = std::make_shared<Job>();
  if (task && std::ranges::any_of(dependencies, &Dependency::is_on_trigger)) job->early.emplace();
  depend(job, dependencies);
  if (!task && job->awaited_ == 0) return job;
  job->rank_ = seed_ ? scrambled(++submitted_ + scrambled(*seed_)) : ++submitted_;
  (job->awaited_ == 0 ? ready_ : held_).emplace(job->rank_, job);
  job->task_ = std::move(task);
  job->is_finished_ = false;
  return job;
}

void Scheduler::suspend(Job& job, std::span<const Dependency> dependencies) {
  depend(ready_.at(job.rank_), dependencies);
  if (job.awaited_ != 0) held_.insert(ready_.extract(job.rank_));
}

void Scheduler::finish(Job& job) {
  const auto keeps_it_alive = (job.awaited_ == 0 ? ready_ : held_).extract(job.rank_);
  job.is_finished_ = true;
  job.task_.reset();
  for (const auto& [next, is_on_trigger] : std::exchange(job.dependents_, {})) {
    if (--next->awaited_ == 0) ready_.insert(held_.extract(next->rank_));
    inherit(*next, job, is_on_trigger);
  }
}

Progress Scheduler::take_turn(Job& job, bool& has_worked) {
  try {
    while (job.task_ && job.awaited_ == 0) {
      const Progress progress = job.task_->advance(job, budget);
      if (progress != Progress::working) return progress;
      has_worked = true;
    }
  } catch (...) {
    is_running_ = false;
    finish(job);
    throw;
  }
  return job.awaited_ == 0 ? Progress::finished : Progress::working;
}

Progress Scheduler::sweep() {
  bool has_worked = false, is_busy = false;
  for (auto entry = ready_.begin(); entry != ready_.end();) {
    const std::uint64_t rank = entry->first;
    Job& job = *entry->second;
    is_running_ = true;
    const Progress progress = take_turn(job, has_worked);
    is_running_ = false;
    if (progress == Progress::finished) finish(job);
    has_worked |= progress == Progress::finished;
    is_busy |= progress == Progress::busy;
    entry = ready_.upper_bound(rank);
  }
  return has_worked ? Progress::working : is_busy ? Progress::busy : Progress::blocked;
}

Progress Scheduler::run() {
  if (is_running_) return Progress::busy;
  for (bool has_changed = false; pending() != 0; has_changed = true) {
    const Progress progress = sweep();
    if (progress != Progress::working) return has_changed ? Progress::busy : progress;
  }
  return Progress::finished;
}

bool Scheduler::may_wait_for_host() const {
  return std::ranges::any_of(std::views::values(ready_),
                             [](const auto& job) { return job->task_->may_wait_for_host(); });
}

void Scheduler::give_up_first(std::vector<std::string> notes) {
  const auto name_some = [&](auto first, auto end, const char* why) {
    for (std::size_t named = 0; first != end && named < most_named_tasks; ++first) {
      if (!first->second->task_) continue;
      notes.push_back(why + first->second->task_->describe());
      ++named;
    }
  };
  name_some(std::next(ready_.begin()), ready_.end(), "this waits too: ");
  name_some(held_.begin(), held_.end(), "this cannot start until earlier work has ended: ");
  ready_.begin()->second->task_->give_up(std::move(notes));
}

}  // namespace ptxemu::queue
