// The state of the process's driver, and the way into it. One lock guards all of it.
// Nothing here is ever destroyed, since programs call CUDA from their static destructors.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include <atomic>
#include <set>
#include "driver/abi/api.hpp"
#include "driver/core/object.hpp"
#include "driver/telling/telling.hpp"
#include "ptxemu/device.hpp"
#include "ptxemu/stream.hpp"

namespace ptxemu::driver {

struct StreamCapture;

// The library's streams, events and work, whose names the API's own have taken here.
using Queue = ptxemu::Stream;
using Point = ptxemu::Event;
using Chore = ptxemu::Work;

// What a context holds from its creation or reset to the next.
struct ContextContents {
  Status error = Status::success;  // Of a launch. It fails every later call.
  int cache_config = 0;
  int shared_config = 0;
  std::map<int, std::size_t> limits;                   // Those that have been set and change nothing here.
  std::map<std::thread::id, Stream*> default_streams;  // The legacy stream is that of no thread.
  std::vector<std::weak_ptr<StreamCapture>> captures;
  std::set<Context*> peers;  // Whose memory its kernels may use.

  std::optional<Queue> root;  // All of its queues branch off this.
  // The ends of the work of the legacy stream; of that and the blocking streams; and of the other streams.
  Point legacy_work, blocking_work, other_work;

  Point barrier;  // All new work comes after it.
};

// The object outlives the context, so that a thread that still has it as current is told so.
struct Context : Object, ContextContents {
  static constexpr const char* noun = "context";

  // Fails if a launch in it has.
  void require_sound() const {
    if (part_of) return part_of->require_sound();
    if (error != Status::success) throw Failure{.status = error, .told = true};
  }
  // The one that owns what is made in it.
  Context& whole() { return part_of ? *part_of : *this; }
  unsigned sm_count() const;

  int ordinal = 0;  // Of its device.
  bool alive = false;
  unsigned attachments = 0;  // By cuCtxAttach.
  unsigned flags = 0;
  std::uint64_t id = 0;

  std::set<Context*> parts;  // Its live green contexts.
  // Of one that stands for a green context, and has only streams and their order of its own:
  Context* part_of = nullptr;
  GreenContext* green = nullptr;
  const ResourceSet* resources = nullptr;
  bool has_default_stream = true;
};

// A device that the program can see. Its live contexts share one Device, as they share one address space on a
// GPU.
struct DeviceSlot {
  unsigned card = 0;  // Among all of the machine's, hidden or not.
  Context* primary = nullptr;
  int primary_references = 0;
  int live_contexts = 0;
  std::optional<Device> device{};  // From when the program first needs to know which GPU it is.
  bool is_spent = false;           // Its last context has gone.
  std::uint64_t generation = 0;    // It changes when that happens, and no other slot has the same.
};

struct State {
  std::mutex mutex;
  bool initialized = false;
  bool forked = false;  // From a process that had called cuInit. As on a GPU, nothing works then.
  DeviceOptions options;
  std::filesystem::path capture_folder;  // Empty unless launches are to be saved.
  std::string capture_kernel;

  Object objects;                   // Owns contexts, and all that belongs to none.
  std::vector<DeviceSlot> devices;  // By ordinal.
  bool launches_block = false;      // CUDA_LAUNCH_BLOCKING.
  bool has_side_streams = false;    // Some stream has been made that the legacy stream does not wait for.
  Point staged_copy;                // The last from pageable memory whose call has no Async.
  unsigned callers = 0;             // The threads that have called.
  std::string refused_kernel;       // Of the call that is failing.
  std::uint64_t last_id = 0;
};

State& state();

inline bool has_met_gpu() { return !state().devices.empty() && state().devices[0].device; }
inline void require_device(int ordinal) {
  require(ordinal >= 0 && std::size_t(ordinal) < state().devices.size(), status::invalid_device);
}
inline DeviceSlot& slot_of(int ordinal) {
  require_device(ordinal);
  return state().devices[ordinal];
}
// That of the calling thread's context, or else the first.
int current_ordinal();
const Device& device(int ordinal = current_ordinal());
inline const Gpu& gpu() { return device().gpu(); }
inline const Limits& limits() { return gpu().limits; }
inline std::uint64_t next_id() { return ++state().last_id; }
std::vector<Context*>& live_contexts();

Context& retain_primary(int ordinal);
void release_primary(int ordinal);

Context& live_context(Context* handle);
bool has_current_context();
// The calling thread's context, which must be alive.
Context& current_scope();
// The same, but the primary context in place of a green one.
inline Context& current_context() { return current_scope().whole(); }
// The same, and no launch in it may have failed.
Context& usable_context();
// Success if there is no such context, or no launch in it has failed.
Status fault_of_current_context();

// None if there is no limit of that number.
std::optional<std::size_t> limit_of(Context& context, int limit);

// Makes it the thread's context for a while, for work that runs within some other call.
class Visiting {
 public:
  explicit Visiting(Context& context);
  Visiting(const Visiting&) = delete;
  Visiting& operator=(const Visiting&) = delete;
  ~Visiting();
};

// The threads that the driver starts.
enum class ThreadRole { programs, pump, host_function };
inline thread_local ThreadRole thread_role = ThreadRole::programs;

// Runs `call(body)` under the lock. What it throws becomes the status, and its cause is told.
Status run_entry(Act act, bool needs_init, const void* body, void (*call)(const void*)) noexcept;

// Runs the body of an entry point. One that takes a Context& gets the thread's usable context.
template <class Body>
Status enter(Act act, const Body& body, bool needs_init = true) noexcept {
  return run_entry(act, needs_init, &body, [](const void* erased) {
    if constexpr (std::is_invocable_v<Body, Context&>) {
      (*static_cast<const Body*>(erased))(usable_context());
    } else {
      (*static_cast<const Body*>(erased))();
    }
  });
}

template <class Body>
Status enter(const Body& body) noexcept {
  return enter(Act::call, body);
}

template <class Body>
Status query(const Body& body) noexcept {
  return enter(Act::query, body);
}

// For one that works before cuInit.
template <class Body>
Status enter_early(Act act, const Body& body) noexcept {
  return enter(act, body, false);
}

// Destructors free a null pointer, and destroy a null handle, to no harm.
inline Act act_to_free(Address address) { return address == Address{} ? Act::query : Act::free; }

template <class Body>
Status enter_to_destroy(const void* handle, Status for_null, const Body& body) noexcept {
  return handle ? enter(Act::free, body) : query([&] { fail(for_null); });
}

// Runs a part of an entry point's body, whose failure keeps the kernel from running.
template <class Part>
decltype(auto) on_behalf_of(std::string_view kernel, const Part& part) {
  try {
    return part();
  } catch (...) {
    state().refused_kernel = kernel;
    throw;
  }
}

// Lets go of the lock while the program's own code runs, which may wait for a thread that calls CUDA. Work
// that is running in a queue must not.
class Unlocked {
 public:
  Unlocked() { state().mutex.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { state().mutex.lock(); }
};

}  // namespace ptxemu::driver
