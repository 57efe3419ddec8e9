// Streams and events. Work goes into a queue that has the order which CUDA promises, unless its stream is
// being captured into a graph.
#pragma once

#include <chrono>

#include "driver/graphs/node_list.hpp"
#include "driver/streams/work.hpp"

namespace ptxemu::driver {

class EventFile;

// Of a graph that is being captured again.
struct Recapture {
  std::vector<Node*> nodes;
  RecaptureCallback hears;
  void* data;
  std::size_t done = 0;
};

struct StreamCapture {
  Graph* graph;
  bool owns_graph;
  CaptureMode mode;
  std::vector<Stream*> streams;  // The one that began it, then those that have joined.
  std::uint64_t id;
  bool invalidated = false;
  std::thread::id thread = std::this_thread::get_id();
  std::optional<Recapture> again{};
};

struct Stream : Object {
  static constexpr const char* noun = "stream";

  ~Stream() override;

  Context& context() const { return static_cast<Context&>(*owner()); }
  // The green context that it was made in, or else the same.
  Context& scope() const { return green ? *green : context(); }
  void clear_frontier() {
    frontier.clear();
    frontier_edges.clear();
  }

  Context* green = nullptr;
  bool legacy = false;
  bool blocking = true;  // It waits for the legacy stream, and is waited for.
  int priority = 0;
  std::uint64_t id = next_id();
  std::map<int, AttributeValue> attributes;
  std::shared_ptr<const StreamLabel> label;
  Point last;   // The end of its work.
  Point early;  // A programmatic event that its next work waits for.

  std::shared_ptr<StreamCapture> capture;
  std::size_t place_in_capture = 0;
  NodeList frontier;                         // What the next node that is captured depends on.
  std::map<Node*, EdgeData> frontier_edges;  // Of those that the program has given one.
  // For the program to read:
  std::vector<Node*> frontier_as_told;
  std::vector<EdgeData> edges_as_told;
};

struct Event : Object {
  static constexpr const char* noun = "event";

  Context& context() const { return static_cast<Context&>(*owner()); }

  bool timed = true;
  bool is_shareable = false;
  std::shared_ptr<EventFile> file;  // If it has been exported or imported.
  bool is_recorded = false;
  Point point;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;  // Valid once the point has been passed.
  // If it was last recorded in a stream that is being captured:
  std::weak_ptr<StreamCapture> capture;
  std::vector<Node*> frontier;
};

// Only a default stream needs a current context.
Stream& stream_of(Stream* handle);
Stream& default_stream(Context& scope, bool per_thread);
Stream* create_stream(Context& scope, unsigned flags, int priority);

// For a call that gives a stream work. The body gets the Stream, whose context is sound, and the Caller.
template <class Body>
Status enter_stream(Act act, Stream* handle, const Body& body) noexcept {
  const Caller caller = Caller::here();
  return enter(act, [&] {
    Stream& stream = stream_of(handle);
    stream.context().require_sound();
    const Visiting visiting(stream.scope());
    body(stream, caller);
  });
}

// A queue that begins at those points.
Queue queue_after(Context& context, std::span<const Point> points,
                  std::shared_ptr<const StreamLabel> label = {});
Point both(Context& context, const Point& one, const Point& other);
// For the stream's next work, which `end_turn` then makes its last.
Queue begin_turn(Stream& stream, bool starts_early = false);
void end_turn(Stream& stream, const Queue& queue);
Point all_work_of(Context& context);

// The stream must not be being captured.
template <class Enqueue>
void in_order(Stream& stream, const Caller& caller, const Enqueue& enqueue, bool starts_early = false) {
  const Queue queue = begin_turn(stream, starts_early);
  enqueue(Turn{stream.context(), queue, caller, stream.legacy && !state().has_side_streams});
  end_turn(stream, queue);
}
void submit(Stream& stream, const Caller& caller, Work work, bool starts_early = false);

// These let go of the lock while they wait, so handles have to be looked up again.
void wait_for(const Point& point);
void wait_for_all_contexts();
// An allocation, or a wait for anything, takes longer than what is left of such a copy. NVIDIA's samples
// count on that.
void outlast_staged_copy();
// Fails if a launch in its context has.
void synchronize(Stream& stream);
// Fails with not_ready unless it has been passed.
void require_passed(const Point& point);
// Work that waits has to go on even if the host makes no more calls. For after any has been submitted.
void keep_work_going();
// Whether the program has ended, and waits for nothing of its own.
bool is_exiting();

void record_event(Event& event, Stream& stream, const Caller& caller);

// What a capture does not allow. Each of these invalidates it, and fails.
[[noreturn]] void invalidate(StreamCapture& capture, Status status, std::string_view misuse);
void forbid_captures(Context& context);           // For a call that waits for the whole context.
void forbid_blocking_captures(Context& context);  // For one that uses the legacy stream.
void forbid_while_capturing(Context& context);    // For one that is in no stream's order, such as cuMemAlloc.

void capture_work(Stream& stream, const Caller& caller, Work work, bool starts_early);
void recapture_work(Stream& stream, const Caller& caller, Work work);
// Makes `stream` wait for an event that was recorded in a capture, and so join it.
void join_capture(Stream& stream, const Event& event);

}  // namespace ptxemu::driver
