// What sibling devices share: the host's threads and memory, and all work that has been submitted.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "api/streams/shared_files.hpp"
#include "checkers/streams/timeline.hpp"
#include "engine/run/engine.hpp"
#include "host/suppressions.hpp"
#include "memory/address_space.hpp"
#include "ptxemu/stream.hpp"
#include "queue/scheduler.hpp"

namespace ptxemu::api {

// The caller of each member holds the mutex.
struct Machine {
  using Lock = std::unique_lock<std::recursive_mutex>;

  Machine(const DeviceOptions& options, const host::Suppressions& suppressions);

  queue::Progress run();
  // The same, unless a schedule may first have a few more pieces of work to choose from.
  void run_soon();
  // With no job, for all. It lets go of the lock while it sleeps.
  void wait_for(Lock& lock, const queue::Job* job, const Waiting& waiting, bool host_may_answer = true);
  bool has_waiting_work() const { return has_waiting_work_ && scheduler.pending() != 0; }
  // Whether the host or another process can change what a running kernel reads.
  bool is_open() const { return !space.host.empty() || !shared_files.empty(); }

  // A launch that is put aside holds on to what it has touched, so nothing is freed until all are taken up.
  void put_aside_launch() { ++launches_put_aside_; }
  void take_up_launch();
  bool has_launch_put_aside() const { return launches_put_aside_ != 0; }
  void free(std::shared_ptr<memory::AddressSpace> owner, const memory::Allocation& allocation);

  std::recursive_mutex mutex;  // Work may use the device as it runs.
  memory::SharedSpace space;
  SharedFiles shared_files;
  std::map<std::uint64_t, std::shared_ptr<SharedFiles::File>> file_of_allocation;
  engine::Engine engine;
  checkers::Timeline timeline;
  queue::Scheduler scheduler;

 private:
  const memory::Allocation* find(std::uint64_t address) const;

  const bool has_schedule_;
  bool has_waiting_work_ = false;
  unsigned launches_put_aside_ = 0;
  std::vector<std::pair<std::shared_ptr<memory::AddressSpace>, memory::Allocation>> to_free_;
};

// Holds the mutex, and afterwards has what the library has touched guarded again.
class HostAccess {
 public:
  explicit HostAccess(Machine& machine) : machine_(machine), lock_(machine.mutex) {}
  ~HostAccess() {
    if (!machine_.scheduler.is_running()) machine_.timeline.close_all();
  }
  HostAccess(const HostAccess&) = delete;
  HostAccess& operator=(const HostAccess&) = delete;

 private:
  Machine& machine_;
  std::lock_guard<std::recursive_mutex> lock_;
};

}  // namespace ptxemu::api
