#include "api/streams/machine.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "api/streams/account.hpp"

namespace ptxemu::api {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_with_host = 5s;
constexpr auto shortest_sleep = 20us, longest_sleep = 1000us;
constexpr std::size_t most_deferred = 64;

}  // namespace

Machine::Machine(const DeviceOptions& options, const host::Suppressions& suppressions)
    : engine(options.threads),
      timeline([this](std::uint64_t address) { return find(address); }),
      scheduler(options.schedule),
      has_schedule_(options.schedule) {
  timeline.report = [suppressions, path = options.report](const Finding& finding) {
    return report_finding(suppressions, path, finding);
  };
}

const memory::Allocation* Machine::find(std::uint64_t address) const {
  for (const memory::AddressSpace* device : space.devices) {
    if (const memory::Allocation* found = device != nullptr ? device->find(address, 1) : nullptr)
      return found;
  }
  return nullptr;
}

queue::Progress Machine::run() {
  if (scheduler.is_running()) return queue::Progress::busy;
  const HostAccess access(*this);
  const SharedFiles::Turn turn(shared_files);
  has_waiting_work_ = true;
  const queue::Progress progress = scheduler.run();
  has_waiting_work_ = progress != queue::Progress::finished;
  return progress == queue::Progress::blocked && turn.came_late ? queue::Progress::busy : progress;
}

// The host's accesses can be judged only once the work before them has run.
void Machine::run_soon() {
  if (!has_schedule_ || is_open() || has_waiting_work_ || scheduler.pending() > most_deferred) run();
}

void Machine::wait_for(Lock& lock, const queue::Job* job, const Waiting& waiting, bool host_may_answer) {
  using Clock = std::chrono::steady_clock;
  if (scheduler.is_running())
    throw Error(Status::invalid_value, "work in a stream cannot wait for other work");
  std::optional<Clock::time_point> blocked_since;
  for (auto pause = shortest_sleep;; pause = std::min(2 * pause, longest_sleep)) {
    const queue::Progress progress = run();
    if (job != nullptr ? job->is_finished() : progress == queue::Progress::finished) break;
    if (progress == queue::Progress::busy || !blocked_since) blocked_since = Clock::now();
    const bool has_hope = host_may_answer && (waiting.others_may_submit || scheduler.may_wait_for_host());
    if (progress == queue::Progress::blocked &&
        (!has_hope || Clock::now() - *blocked_since > patience_with_host)) {
      scheduler.give_up_first(
          {host_may_answer ? "the host waits for it, or for later work" : "the program has ended"});
      continue;
    }
    const auto sleep = [&] { std::this_thread::sleep_for(pause); };
    lock.unlock();
    waiting.around_sleep ? waiting.around_sleep(sleep) : sleep();
    lock.lock();
  }
  if (job == nullptr) return;
  timeline.tell_host(job->clock);
  timeline.close_all();
}

void Machine::take_up_launch() {
  if (--launches_put_aside_ != 0) return;
  for (const auto& [owner, allocation] : std::exchange(to_free_, {})) free(owner, allocation);
}

void Machine::free(std::shared_ptr<memory::AddressSpace> owner, const memory::Allocation& allocation) {
  if (launches_put_aside_ != 0) {
    to_free_.emplace_back(std::move(owner), allocation.description());
    return;
  }
  timeline.forget(allocation);
  owner->free(allocation);
  file_of_allocation.erase(allocation.address);
}

}  // namespace ptxemu::api
