// The state of the process's driver, and the way into it. One lock guards all of it. Every call does
// its work before it returns, so streams need no threads. Nothing here is ever destroyed, since
// programs call CUDA from their static destructors.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "driver/api.hpp"
#include "driver/object.hpp"
#include "ptxemu/device.hpp"

namespace ptxemu::driver {

struct StreamCapture;

// What a context holds from its creation or reset to the next.
struct ContextContents {
  Status error = Status::success;  // Of a launch. It fails every later call.
  int cache_config = 0;
  int shared_config = 0;
  std::map<int, std::size_t> limits;                   // Those that have been set and change nothing here.
  std::map<std::thread::id, Stream*> default_streams;  // The legacy stream is that of no thread.
  std::vector<std::weak_ptr<StreamCapture>> captures;
};

// The object outlives the context, so that a thread that still has it as current is told so.
struct Context : Object, ContextContents {
  bool alive = false;
  unsigned flags = 0;
  std::uint64_t id = 0;
};

struct State {
  std::mutex mutex;
  bool initialized = false;
  bool forked = false;  // From a process that had called cuInit. As on a GPU, nothing works then.
  DeviceOptions options;
  std::filesystem::path capture_folder;  // Empty unless launches are to be saved.
  std::string capture_kernel;
  // Kept only for saved launches, to name what stale pointers pointed at.
  std::map<Address, std::size_t> freed;
  Object objects;  // Owns contexts, and all that belongs to none.
  Context* primary = objects.make<Context>();
  int primary_references = 0;
  int live_contexts = 0;
  std::optional<Device> device;
  std::uint64_t device_generation = 0;  // Counts the times that `device` has been dropped.
  std::uint64_t last_id = 0;
};

State& state();

// Live contexts share one device, as they share one address space on a GPU.
const Device& device();
inline const Gpu& gpu() { return device().gpu(); }
inline const Limits& limits() { return gpu().limits; }
inline std::uint64_t next_id() { return ++state().last_id; }
inline void require_device(int ordinal) { require(ordinal == 0, status::invalid_device); }

// The calling thread's context, which must be alive.
Context& current_context();
// The same, and no launch in it may have failed.
Context& usable_context();

// Writes "ptxemu: TEXT" on standard error.
void say(std::string_view text);

// Runs `call(body)` under the lock. What it throws becomes the status, and its cause is printed.
Status run_entry(bool needs_init, const void* body, void (*call)(const void*)) noexcept;

// Runs the body of an entry point. One that takes a Context& gets the thread's usable context.
template <class Body>
Status enter(const Body& body, bool needs_init = true) noexcept {
  return run_entry(needs_init, &body, [](const void* erased) {
    if constexpr (std::is_invocable_v<Body, Context&>) {
      (*static_cast<const Body*>(erased))(usable_context());
    } else {
      (*static_cast<const Body*>(erased))();
    }
  });
}

// The same for one that works before cuInit.
template <class Body>
Status enter_early(const Body& body) noexcept {
  return enter(body, false);
}

// Lets go of the lock while the program's own code runs, which may wait for a thread that calls CUDA.
class Unlocked {
 public:
  Unlocked() { state().mutex.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { state().mutex.lock(); }
};

}  // namespace ptxemu::driver
