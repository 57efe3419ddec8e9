#include "driver/telling/caller.hpp"

#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "driver/core/state.hpp"
#include "driver/telling/call_site.hpp"

namespace ptxemu::driver {
namespace {

constexpr std::size_t most_calls = 64;  // Without optimisation, some thirty are our own.

template <class T>
const T& kept_for_good(const T& value) {
  static std::mutex mutex;
  static auto& kept = *[] {
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return new std::set<T>;
  }();
  const std::lock_guard lock(mutex);
  return *kept.insert(value).first;
}

// To unwind the stack takes several times as long as a small launch. But a return address settles where the
// next one lies, so the stack is as it was if the same places still hold the same addresses.
struct KnownStack {
  __attribute__((no_sanitize("address", "thread"))) bool is_current(const void* frame) const {
    if (frame != innermost) return false;
    for (std::size_t call = 0; call < calls->size(); ++call) {
      if (*places[call] != (*calls)[call]) return false;
    }
    return true;
  }

  const void* innermost;
  const std::vector<void*>* calls;
  std::array<void* const*, most_calls> places;
};

// It begins with the call of this function's caller.
__attribute__((noinline)) KnownStack unwind(const void* frame) {
  struct Walk {
    KnownStack stack;
    std::vector<void*> calls;
  } walk{{frame}};
  walk.calls.reserve(most_calls);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* erased) {
        auto& [stack, calls] = *static_cast<Walk*>(erased);
        void* const* const place = reinterpret_cast<void* const*>(_Unwind_GetCFA(context)) - 1;
        if (_Unwind_GetIP(context) == 0) return _URC_END_OF_STACK;
        if (static_cast<const void*>(place) < stack.innermost) return _URC_NO_REASON;
        stack.places[calls.size()] = place;
        calls.push_back(reinterpret_cast<void*>(_Unwind_GetIP(context)));
        return calls.size() == most_calls ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &walk);
  walk.stack.calls = &kept_for_good(walk.calls);
  return walk.stack;
}

}  // namespace

const char* lasting(const std::string& text) { return kept_for_good(text).c_str(); }

Caller Caller::here() noexcept {
  // Only the few that a loop is likely to have, and with no destructor.
  thread_local std::array<KnownStack, 16> known;
  thread_local std::size_t unwound = 0;
  Caller caller;
  try {
    if (auto site = python_call_site()) {
      caller.in_python_ = std::make_shared<std::string>(std::move(site->text));
      return caller;
    }
    const void* const frame = __builtin_frame_address(0);
    const auto* const found =
        std::ranges::find_if(known, [&](const KnownStack& each) { return each.is_current(frame); });
    caller.calls_ = (found != known.end() ? *found : known[unwound++ % known.size()] = unwind(frame)).calls;
    return caller;
  } catch (const std::bad_alloc&) {
    caller.has_lacked_memory_ = true;
    return caller;
  }
}

Origin Caller::origin(const char* kernel) const {
  if (has_lacked_memory_) throw std::bad_alloc();
  if (in_python_) return [text = in_python_] { return *text; };
  return
      [calls = calls_, kernel] { return describe_calls(calls ? *calls : std::vector<void*>(), kernel).text; };
}

HostSite call_site() {
  const Unlocked unlocked;
  return Caller::here().origin();
}

}  // namespace ptxemu::driver
