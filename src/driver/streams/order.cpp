// The order that CUDA promises between streams, and the host's waits.

#include <cstdlib>

#include "driver/host_work/faults.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

std::atomic<bool> is_pumping = false, has_exited = false;

void pump() {
  thread_role = ThreadRole::pump;
  for (bool has_work = true; has_work;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    enter(Act::launch, [&] { is_pumping = has_work = !has_exited && advance_work(*slot_of(0).device); });
  }
}

// Only a schedule leaves work that has not even begun.
void finish_at_exit() {
  has_exited = true;
  if (state().forked || thread_role != ThreadRole::programs || (!is_pumping && !state().options.schedule))
    return;
  enter(Act::launch, [] { finish_work(*slot_of(0).device); });
}

}  // namespace

void keep_work_going() {
  if (is_pumping || !has_met_gpu() || !has_waiting_work(*slot_of(0).device)) return;
  std::thread(pump).detach();
  is_pumping = true;
}

bool is_exiting() { return has_exited; }

Queue queue_after(Context& context, std::span<const Point> points, std::shared_ptr<const StreamLabel> label) {
  if (context.part_of) return queue_after(*context.part_of, points, std::move(label));
  if (!context.root) {
    static std::once_flag arranged;
    context.root.emplace(device(context.ordinal), StreamLabel{"no stream"});
    std::call_once(arranged, std::atexit, finish_at_exit);
  }
  return context.root->branch(points, std::move(label));
}

Point both(Context& context, const Point& one, const Point& other) {
  if (one == Point() || one == other) return other;
  return other == Point() ? one : queue_after(context, std::array{one, other}).record();
}

Point all_work_of(Context& context) {
  return both(context, both(context, context.blocking_work, context.other_work), context.barrier);
}

Queue begin_turn(Stream& stream, bool starts_early) {
  Context& context = stream.scope();
  if (stream.legacy) forbid_blocking_captures(context);
  Queue queue = queue_after(context, {}, stream.label);
  queue.wait(starts_early ? stream.last.at_trigger() : stream.last);
  if (stream.blocking) queue.wait(stream.legacy ? context.blocking_work : context.legacy_work);
  queue.wait(stream.early);
  queue.wait(context.barrier);
  if (stream.green) queue.wait(stream.context().barrier);
  return queue;
}

void end_turn(Stream& stream, const Queue& queue) {
  Context& context = stream.scope();
  const Point previous = std::exchange(stream.last, queue.record());
  stream.early = {};
  Point& all = stream.blocking ? context.blocking_work : context.other_work;
  all = stream.legacy || all == previous ? stream.last : both(context, all, stream.last);
  if (stream.legacy) context.legacy_work = stream.last;
  if (stream.green) stream.context().other_work = both(context, stream.context().other_work, stream.last);
  keep_work_going();
}

void submit(Stream& stream, const Caller& caller, Work work, bool starts_early) {
  if (stream.capture) return capture_work(stream, caller, std::move(work), starts_early);
  in_order(
      stream, caller,
      [&](const Turn& turn) { std::visit([&](const auto& kind) { enqueue(turn, kind); }, work); },
      starts_early);
}

void outlast_staged_copy() { std::exchange(state().staged_copy, {}).query(); }

void wait_for(const Point& point) {
  const auto unlocked = [](const std::function<void()>& sleep) {
    const Unlocked meanwhile;
    sleep();
  };
  point.synchronize({.around_sleep = unlocked, .others_may_submit = state().callers > 1});
  outlast_staged_copy();
  keep_work_going();
}

void wait_for_all_contexts() {
  for (Context* context : std::vector(live_contexts())) wait_for(all_work_of(*context));
}

void synchronize(Stream& stream) {
  const Context& context = stream.context();
  wait_for(begin_turn(stream).record());
  context.require_sound();
}

void require_passed(const Point& point) {
  const bool is_passed = point.query();
  keep_work_going();
  require(is_passed, status::not_ready);
}

Handling Turn::handling() const {
  Context* const own = &context;
  return {.is_wanted = [own, id = own->id] { return own->id == id && own->error == Status::success; },
          .take =
              [own](const LaunchResult& result) {
                if (own->error == Status::success) own->error = fault_to_keep(result.status);
                tell(result);
              },
          .is_alone = is_alone};
}

void Turn::submit(Chore chore) const {
  chore.origin = caller.origin();
  queue.submit(std::move(chore), handling());
}

}  // namespace ptxemu::driver
