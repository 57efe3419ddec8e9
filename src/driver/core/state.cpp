#include "driver/core/state.hpp"

#include <exception>

#include <utility>
#include "driver/core/gpu_choice.hpp"
#include "driver/telling/busy_pages.hpp"
#include "driver/telling/refusals.hpp"

namespace ptxemu::driver {

State& state() {
  static auto& the_state = *new State;
  return the_state;
}

const Device& device(int ordinal) {
  State& driver = state();
  DeviceSlot& slot = slot_of(ordinal);
  if (!slot.device) {
    choose_gpu();
    std::vector<Device> all{Device(driver.options)};
    while (all.size() < driver.devices.size()) all.push_back(all[0].add_sibling());
    guard_busy_memory(all[0]);
    for (const Device& each : all) driver.devices[each.number()].device = each;
  } else if (slot.is_spent) {
    slot.device = slot.device->successor();
  }
  slot.is_spent = false;
  return *slot.device;
}

Status run_entry(Act act, bool needs_init, const void* body, void (*call)(const void*)) noexcept {
  std::exception_ptr failure;
  std::string kernel;
  try {
    State& driver = state();
    require(
        thread_role != ThreadRole::host_function, status::not_permitted,
        "a host function, a stream's callback or a user object's destructor calls CUDA, which it may not");
    const std::lock_guard lock(driver.mutex);
    thread_local bool has_called = false;
    if (!std::exchange(has_called, true) && thread_role == ThreadRole::programs) ++driver.callers;
    try {
      if (needs_init && !driver.initialized) {
        if (act == Act::query) return status::not_initialized;
        fail(status::not_initialized);
      }
      call(body);
      return Status::success;
    } catch (...) {
      kernel.swap(driver.refused_kernel);
      throw;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  return conclude(act, failure, kernel);
}

}  // namespace ptxemu::driver
