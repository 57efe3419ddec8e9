#include "driver/host_work/faults.hpp"

#include <atomic>

#include "driver/core/state.hpp"

namespace ptxemu::driver {
namespace {

std::atomic<bool> defers_faults = false;
std::atomic<Status> deferred_fault = Status::success;

}  // namespace

Status fault_to_keep(Status ending) {
  if (!defers_faults) return ending;
  Status none = Status::success;
  deferred_fault.compare_exchange_strong(none, ending);
  return Status::success;
}

Status take_deferred_fault() { return deferred_fault.exchange(Status::success); }

PTXEMU_ENTRY void ptxemu_defer_faults() { defers_faults = true; }

// Memory and modules stay as they are.
PTXEMU_ENTRY Status ptxemu_forget_faults() {
  take_deferred_fault();
  return query([] {
    for (Context* context : live_contexts()) context->error = Status::success;
  });
}

}  // namespace ptxemu::driver
