#include "host/threads.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

// In a program with ThreadSanitizer.
extern "C" {
__attribute__((weak)) void AnnotateIgnoreReadsBegin(const char* file, int line);
__attribute__((weak)) void AnnotateIgnoreReadsEnd(const char* file, int line);
}

namespace ptxemu::host {
namespace {

#if defined(__SANITIZE_THREAD__)
constexpr bool is_built_with_sanitizer = true;
#elif defined(__has_feature)
constexpr bool is_built_with_sanitizer = __has_feature(thread_sanitizer);
#else
constexpr bool is_built_with_sanitizer = false;
#endif

// That would see our calls of memcpy and malloc, and not what orders them.
struct HiddenFromSanitizer {
  HiddenFromSanitizer() {
    if (!is_built_with_sanitizer && AnnotateIgnoreReadsBegin) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  ~HiddenFromSanitizer() {
    if (!is_built_with_sanitizer && AnnotateIgnoreReadsEnd) AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
  }
};

// True from just before TBB's statics are destroyed, after which it cannot be given work. A program that
// opened the driver with dlopen runs its own static destructors later still.
std::atomic<bool> is_exiting = false;

// It is made after the statics of the libraries that we use, and so destroyed before them.
const struct ExitNotice {
  ~ExitNotice() { is_exiting = true; }
} exit_notice;

// Under a limit on memory, threads must not take what the work needs. Those that have started count too,
// since each takes its arena of malloc's only later.
bool has_room_for(std::size_t threads) {
  const std::size_t bytes = threads * (std::size_t{128} << 20);  // A stack and an arena take 72 MiB.
  void* const room =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return room != MAP_FAILED && munmap(room, bytes) == 0;
}

// None if the host refuses.
std::optional<pthread_t> start_thread(std::size_t started, void* (*run)(void*), void* argument) {
  pthread_t thread{};
  return has_room_for(started + 1) && pthread_create(&thread, nullptr, run, argument) == 0
             ? std::optional(thread)
             : std::nullopt;
}

// For at most so many threads, with the caller's. Arenas are never destroyed, since they may be wanted at
// exit.
tbb::task_arena& arena_for(unsigned wanted) {
  static std::mutex mutex;
  static auto& arenas = *new std::map<unsigned, tbb::task_arena>;
  wanted = std::min<std::size_t>(
      wanted, tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  const std::lock_guard lock(mutex);
  if (const auto known = arenas.find(wanted); known != arenas.end()) return known->second;
  return arenas.try_emplace(wanted, static_cast<int>(threads_with_room(wanted))).first->second;
}

}  // namespace

unsigned cores() { return is_exiting ? 1 : tbb::info::default_concurrency(); }

struct Helpers::Tasks {
  tbb::task_arena& arena;
  std::function<void(unsigned)> work;
  tbb::task_group group;
};

Helpers::Helpers(unsigned wanted, std::function<void(unsigned)> work) {
  if (wanted == 0 || is_exiting) return;
  tasks_.reset(new Tasks{arena_for(std::bit_ceil(wanted + 1)), std::move(work)});
  tasks_->arena.execute([&] {
    const unsigned helpers = std::min<unsigned>(wanted, tbb::this_task_arena::max_concurrency() - 1);
    try {
      for (unsigned number = 1; number <= helpers; ++number)
        tasks_->group.run([this, number] {
          const HiddenFromSanitizer hidden;
          tasks_->work(number);
        });
    } catch (const std::runtime_error&) {
      return;  // The host refused a thread after all. The task is queued, and falls to the caller.
    }
  });
}

Helpers::~Helpers() {
  if (tasks_) tasks_->arena.execute([&] { tasks_->group.wait(); });
}

void for_each_index(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto take_turns = [&](unsigned) {
    try {
      for (std::size_t index = 0; (index = next++) < count;) work(index);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  if (count > 0) {
    const Helpers helpers(std::min<std::size_t>(threads, count) - 1, take_turns);
    take_turns(0);
  }
  if (failure) std::rethrow_exception(failure);
}

// Only a trial tells of every limit.
unsigned threads_with_room(unsigned wanted) {
  const auto wait_at = [](void* gate) -> void* {
    const std::lock_guard passing(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> started;
  started.reserve(wanted);
  std::mutex gate;
  gate.lock();
  while (started.size() + 1 < wanted) {
    const auto thread = start_thread(started.size(), wait_at, &gate);
    if (!thread) break;
    started.push_back(*thread);
  }
  gate.unlock();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  return started.size() + 1 == wanted ? wanted : started.size() / 2 + 1;
}

}  // namespace ptxemu::host
