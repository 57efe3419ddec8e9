// The program's own code, in a stream's order.

#include <condition_variable>

#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// Most end well within this, and so at the same point of each run.
constexpr std::chrono::milliseconds first_wait{20};

}  // namespace

// ThreadSanitizer sees the order that a mutex gives, and not that of a std::future in our code.
struct OwnThread::Call {
  void run() noexcept {
    thread_role = ThreadRole::host_function;
    std::exception_ptr thrown;
    try {
      call();
    } catch (...) {
      thrown = std::current_exception();
    }
    const std::lock_guard lock(mutex);
    failure = thrown;
    has_ended = true;
    ended.notify_one();
  }

  std::function<void()> call;
  std::mutex mutex{};
  std::condition_variable ended{};
  bool has_begun = false, has_ended = false;
  std::exception_ptr failure{};
};

OwnThread::OwnThread(std::function<void()> call) : call_(std::make_shared<Call>()) {
  call_->call = std::move(call);
}

bool OwnThread::has_ended() const {
  std::unique_lock lock(call_->mutex);
  const bool begins = !std::exchange(call_->has_begun, true);
  if (begins) std::thread([call = call_] { call->run(); }).detach();
  if (begins || is_exiting()) call_->ended.wait_for(lock, first_wait, [&] { return call_->has_ended; });
  if (call_->failure) std::rethrow_exception(call_->failure);
  return call_->has_ended || is_exiting();
}

void enqueue(const Turn& turn, const HostCall& call) {
  turn.submit({.name = "a host function",
               .run = OwnThread([call] { call.function(call.data); }),
               .tells_host = true});
}

PTXEMU_ENTRY Status cuLaunchHostFunc(Stream* handle, void (*function)(void*), void* data) {
  return enter_stream(Act::launch, handle, [&](Stream& stream, const Caller& caller) {
    require(function != nullptr);
    submit(stream, caller, HostCall{function, data});
  });
}
PTXEMU_EXPORT_PTSZ(cuLaunchHostFunc);
PTXEMU_EXPORT_AS(cuLaunchHostFunc_v2, cuLaunchHostFunc);  // It is also told how to wait.
PTXEMU_EXPORT_PTSZ(cuLaunchHostFunc_v2);

// Unlike a host function, a callback is called after a fault too, and is told of it.
PTXEMU_ENTRY Status cuStreamAddCallback(Stream* handle, StreamCallback callback, void* data, unsigned flags) {
  const Caller caller = Caller::here();
  return enter(Act::launch, [&] {
    Stream& stream = stream_of(handle);
    require(callback && flags == 0);
    if (stream.capture) invalidate(*stream.capture, status::capture_unsupported, "a callback was added");
    const auto run = [=, &context = stream.context()](const Queue& inner) {
      const auto call = [=, error = context.error] { callback(handle, error, data); };
      inner.submit(
          {.name = "a callback", .run = OwnThread(call), .tells_host = true, .origin = caller.origin()});
      return Chore::Next::end;
    };
    in_order(stream, caller, [&](const Turn& turn) {
      turn.queue.submit({.name = "a callback", .run = run, .tells_host = true, .origin = caller.origin()});
    });
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamAddCallback);

}  // namespace ptxemu::driver
