// Events. Each keeps the host's time at which its stream came to it.

#include "driver/sharing/shared_events.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// With this flag, a capture makes a node of the call, and not an edge.
constexpr unsigned external_event = 1;

void require_event_flags(unsigned flags, const Stream& stream) {
  require(flags <= external_event);
  require(flags != external_event || stream.capture, Status::invalid_value,
          "an event can be external only while its stream is being captured");
}

Event& uncaptured(Event* handle) {
  if (const auto capture = checked(handle).capture.lock()) {
    invalidate(*capture, status::captured_event, "one of its events was waited for");
  }
  catch_up(*handle);
  return *handle;
}

void require_own(const Event& event, Context& context) {
  require(&event.context() == &context.whole(), status::invalid_handle,
          "the event is recorded in a stream of another context or device than its own");
}

}  // namespace

void enqueue(const Turn& turn, const RecordEvent& record) {
  Event& event = checked(record.event);
  if (event.timed) {
    event.time = std::make_shared<std::chrono::steady_clock::time_point>();
    turn.submit({.name = "the recording of an event", .run = [time = event.time](const Queue&) {
                   *time = std::chrono::steady_clock::now();
                   return Chore::Next::end;
                 }});
  }
  if (event.file) announce_recording(turn, event);
  event.capture = {};
  event.is_recorded = true;
  event.point = turn.queue.record();
}

void enqueue(const Turn& turn, const WaitEvent& wait) {
  catch_up(checked(wait.event));
  turn.queue.wait(wait.event->point);
}

void record_event(Event& event, Stream& stream, const Caller& caller) {
  require_own(event, stream.context());
  if (!stream.capture) return submit(stream, caller, RecordEvent{&event});
  event.capture = stream.capture;
  event.frontier = stream.frontier.to_vector();
  event.is_recorded = false;
  event.point = {};
}

PTXEMU_ENTRY Status cuEventCreate(Event** event, unsigned flags) {
  enum Flag : unsigned { untimed = 2, interprocess = 4 };
  return enter([&](Context& context) {
    require(event && flags < 8 && (flags & (untimed | interprocess)) != interprocess);
    (*event = context.make<Event>())->timed = (flags & untimed) == 0;
    (*event)->is_shareable = (flags & interprocess) != 0;
  });
}

PTXEMU_ENTRY Status cuEventDestroy_v2(Event* event) {
  return enter_to_destroy(event, status::invalid_handle, [&] { checked(event).destroy(); });
}
PTXEMU_EXPORT_AS(cuEventDestroy, cuEventDestroy_v2);

PTXEMU_ENTRY Status cuEventRecordWithFlags(Event* event, Stream* handle, unsigned flags) {
  return enter([&] {
    Stream& stream = stream_of(handle);
    stream.context().require_sound();
    require_event_flags(flags, stream);
    require_own(checked(event), stream.context());
    flags == external_event ? submit(stream, {}, RecordEvent{event}) : record_event(*event, stream, {});
  });
}
PTXEMU_EXPORT_PTSZ(cuEventRecordWithFlags);

PTXEMU_ENTRY Status cuEventRecord(Event* event, Stream* stream) {
  return cuEventRecordWithFlags(event, stream, 0);
}
PTXEMU_EXPORT_PTSZ(cuEventRecord);

PTXEMU_ENTRY Status cuStreamWaitEvent(Stream* handle, Event* event, unsigned flags) {
  return enter([&] {
    Stream& stream = stream_of(handle);
    stream.context().require_sound();
    require_event_flags(flags, stream);
    catch_up(checked(event));
    if (flags == external_event) return submit(stream, {}, WaitEvent{event});
    if (!event->capture.expired()) return join_capture(stream, *event);
    if (!event->is_recorded) return;
    if (stream.capture)
      invalidate(*stream.capture, status::capture_isolation,
                 "it waited for an event that was recorded outside it");
    const bool is_programmatic = event->point == event->point.at_trigger();
    if (is_programmatic && !stream.legacy && stream.early == Point()) {
      stream.early = event->point;
    } else {
      submit(stream, {}, WaitEvent{event});
    }
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamWaitEvent);

PTXEMU_ENTRY Status cuCtxRecordEvent(Context* context, Event* event) {
  return enter([&] {
    require_own(checked(event), live_context(context));
    forbid_captures(*context);
    enqueue({context->whole(), queue_after(*context, std::array{all_work_of(*context)}), {}},
            RecordEvent{event});
  });
}

PTXEMU_ENTRY Status cuCtxWaitEvent(Context* context, Event* event) {
  return enter([&] {
    forbid_captures(live_context(context));
    context->barrier = both(*context, context->barrier, uncaptured(event).point);
  });
}

PTXEMU_ENTRY Status cuEventSynchronize(Event* event) {
  return enter([&] {
    const Context& context = uncaptured(event).context();
    wait_for(event->point);
    context.require_sound();
  });
}

PTXEMU_ENTRY Status cuEventQuery(Event* event) {
  return query([&] {
    require_passed(uncaptured(event).point);
    event->context().require_sound();
  });
}

PTXEMU_ENTRY Status cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
  return query([&] {
    for (Event* event : {start, end})
      require(uncaptured(event).timed && event->is_recorded, status::invalid_handle);
    require(&start->context() == &end->context(), status::invalid_handle);
    for (const Event* event : {start, end}) require_passed(event->point);
    start->context().require_sound();
    out(milliseconds) = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}
PTXEMU_EXPORT_AS(cuEventElapsedTime, cuEventElapsedTime_v2);

}  // namespace ptxemu::driver
