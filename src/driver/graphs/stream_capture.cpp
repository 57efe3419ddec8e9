// Turning what is submitted to streams into a graph.

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "driver/graphs/graphs.hpp"
#include "driver/streams/streams.hpp"
#include "driver/telling/refusals.hpp"

namespace ptxemu::driver {
namespace {

thread_local CaptureMode thread_capture_mode = CaptureMode::global;

template <class Test>
void forbid_captures_if(Context& context, Status status, std::string_view misuse, const Test& test) {
  for (const auto& weak : context.captures) {
    if (const auto capture = weak.lock(); capture && test(*capture)) invalidate(*capture, status, misuse);
  }
}

void add_to_frontier(Stream& stream, const std::vector<Node*>& nodes, const EdgeData* edges = nullptr) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    stream.frontier.add(nodes[i]);
    if (!edges || edges[i] == EdgeData{}) continue;
    require_edge(*nodes[i], NodeType::kernel, edges[i]);
    stream.frontier_edges[nodes[i]] = edges[i];
  }
}

// Whether the first stream has waited for all that the others were given.
bool is_joined(const StreamCapture& capture) {
  std::unordered_set<const Node*> awaited;
  for (std::vector<Node*> pending = capture.streams.front()->frontier.to_vector(); !pending.empty();) {
    const Node* node = find_object<Node>(pending.back());
    pending.pop_back();
    if (node && awaited.insert(node).second)
      pending.insert(pending.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return std::ranges::all_of(capture.streams, [&](const Stream* stream) {
    return !stream ||
           std::ranges::all_of(stream->frontier, [&](const Node* node) { return awaited.contains(node); });
  });
}

void note_capture(Context& context, const std::shared_ptr<StreamCapture>& capture) {
  std::erase_if(context.captures, [](const auto& each) { return each.expired(); });
  context.captures.push_back(capture);
}

// With no graph, it makes one.
void begin_capture(Stream& stream, Graph* graph, CaptureMode mode) {
  Context& context = stream.context();
  context.require_sound();
  require(mode >= CaptureMode::global && mode <= CaptureMode::relaxed);
  require(!stream.legacy, status::capture_unsupported);
  require(!stream.capture, status::illegal_state);
  Graph* const into = graph ? graph : state().objects.make<Graph>();
  stream.capture =
      std::make_shared<StreamCapture>(StreamCapture{into, !graph, mode, {&stream}, into->capture_id});
  stream.place_in_capture = 0;
  note_capture(context, stream.capture);
  if (stream.green) note_capture(*stream.green, stream.capture);
}

}  // namespace

void invalidate(StreamCapture& capture, Status status, std::string_view misuse) {
  capture.invalidated = true;
  // Even a query then costs the work that has been captured.
  throw Refusal(host::Incident::Kind::refused_call,
                Error(status, fmt::format("a stream capture has failed, because {}", misuse)));
}

void forbid_captures(Context& context) {
  forbid_captures_if(context, status::capture_unsupported, "the whole device was waited for",
                     [](const StreamCapture&) { return true; });
}

void forbid_blocking_captures(Context& context) {
  forbid_captures_if(context, status::capture_implicit, "the default stream was used, which waits for it",
                     [&](const StreamCapture& capture) {
                       return std::ranges::any_of(capture.streams, [&](const Stream* stream) {
                         return stream && stream->blocking && &stream->scope() == &context;
                       });
                     });
}

void forbid_while_capturing(Context& context) {
  if (thread_capture_mode == CaptureMode::relaxed) return;
  forbid_captures_if(context, status::capture_unsupported, "memory was allocated or freed outside a stream",
                     [](const StreamCapture& capture) {
                       if (capture.thread == std::this_thread::get_id())
                         return capture.mode != CaptureMode::relaxed;
                       return capture.mode == CaptureMode::global &&
                              thread_capture_mode == CaptureMode::global;
                     });
}

void capture_work(Stream& stream, const Caller& caller, Work work, bool starts_early) {
  constexpr EdgeData programmatic{.from_port = 1, .type = 1};
  require(!stream.capture->invalidated, status::capture_invalidated);
  if (stream.capture->again) return recapture_work(stream, caller, std::move(work));
  Node& node = checked(stream.capture->graph).add(std::move(work), stream.frontier.to_vector());
  node.caller = caller;
  for (const auto& [before, edge] : stream.frontier_edges) {
    if (edge.type == 0 || node.type() == NodeType::kernel) node.unusual_edges[before] = edge;
  }
  for (Node* before : node.dependencies) {
    if (starts_early && std::holds_alternative<Launch>(before->work))
      node.unusual_edges[before] = programmatic;
  }
  stream.clear_frontier();
  stream.frontier.add(&node);
}

void join_capture(Stream& stream, const Event& event) {
  const std::shared_ptr<StreamCapture> capture = event.capture.lock();
  if (stream.legacy)
    invalidate(*capture, status::capture_implicit, "the default stream waited for one of its events");
  if (!stream.capture) {
    stream.place_in_capture = capture->streams.size();
    capture->streams.push_back(&stream);
    stream.capture = capture;
    if (stream.green) note_capture(*stream.green, capture);
  }
  if (stream.capture != capture)
    invalidate(*stream.capture, status::capture_merge, "it waited for another capture");
  add_to_frontier(stream, event.frontier);
}

PTXEMU_ENTRY Status cuStreamBeginCapture_v2(Stream* stream, CaptureMode mode) {
  return enter([&] { begin_capture(stream_of(stream), nullptr, mode); });
}
PTXEMU_EXPORT_PTSZ(cuStreamBeginCapture_v2);

PTXEMU_ENTRY Status cuStreamBeginCaptureToGraph(Stream* handle, Graph* graph, Node* const* dependencies,
                                                const EdgeData* edges, std::size_t count, CaptureMode mode) {
  return enter([&] {
    Stream& stream = stream_of(handle);
    const std::vector<Node*> frontier = graph_of(graph).own_nodes(dependencies, count);
    begin_capture(stream, graph, mode);
    add_to_frontier(stream, frontier, edges);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamBeginCaptureToGraph);

PTXEMU_ENTRY Status cuStreamBeginRecaptureToGraph(Stream* handle, CaptureMode mode, Graph* graph,
                                                  RecaptureCallback hears, void* data) {
  return enter([&] {
    Stream& stream = stream_of(handle);
    begin_capture(stream, &graph_of(graph), mode);
    stream.capture->id = graph->capture_id = next_id();
    stream.capture->again = {graph->nodes.to_vector(), hears, data};
    graph->release_all();
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamBeginRecaptureToGraph);

PTXEMU_ENTRY Status cuStreamEndCapture(Stream* handle, Graph** graph) {
  return enter([&] {
    const Stream& origin = stream_of(handle);
    const std::shared_ptr<StreamCapture> capture = origin.capture;
    give(graph, nullptr);
    require(capture != nullptr, status::illegal_state);
    if (capture->streams.front() != &origin)
      invalidate(*capture, status::capture_unmatched, "another stream ended it");
    require(capture->mode == CaptureMode::relaxed || capture->thread == std::this_thread::get_id(),
            status::capture_wrong_thread, "a stream capture has to be ended by the thread that began it");
    const Status result = capture->invalidated  ? status::capture_invalidated
                          : is_joined(*capture) ? Status::success
                                                : status::capture_unjoined;
    for (Stream* stream : capture->streams) {
      if (!stream) continue;
      stream->capture = nullptr;
      stream->clear_frontier();
    }
    if (result != Status::success && capture->owns_graph) graph_of(capture->graph).destroy();
    require(result != status::capture_unjoined, result,
            "a stream capture has failed, because a stream that joined it was not waited for");
    require(result == Status::success, result);
    require(!capture->again || capture->again->done == graph_of(capture->graph).nodes.size(),
            status::recapture_failure,
            "a stream capture has failed, because it has fewer nodes than the graph");
    give(graph, capture->graph);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamEndCapture);

PTXEMU_ENTRY Status cuStreamGetCaptureInfo_v3(Stream* handle, CaptureStatus* answer, std::uint64_t* id,
                                              Graph** graph, Node* const** frontier, const EdgeData** edges,
                                              std::size_t* count) {
  return query([&] {
    Stream& stream = stream_of(handle);
    out(answer) = !stream.capture               ? CaptureStatus::none
                  : stream.capture->invalidated ? CaptureStatus::invalidated
                                                : CaptureStatus::active;
    if (*answer != CaptureStatus::active) return;
    give(id, stream.capture->id);
    give(graph, stream.capture->graph);
    if (frontier) {
      stream.frontier_as_told.assign(stream.frontier.begin(), stream.frontier.end());
      *frontier = stream.frontier_as_told.data();
    }
    if (edges) {
      stream.edges_as_told.clear();
      for (Node* node : stream.frontier)
        stream.edges_as_told.push_back(stream.frontier_edges.contains(node) ? stream.frontier_edges[node]
                                                                            : EdgeData{});
      *edges = stream.edges_as_told.data();
    }
    require(!frontier || edges || stream.frontier_edges.empty(), status::lossy_query);
    give(count, stream.frontier.size());
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamGetCaptureInfo_v3);

PTXEMU_ENTRY Status cuStreamGetCaptureInfo_v2(Stream* stream, CaptureStatus* answer, std::uint64_t* id,
                                              Graph** graph, Node* const** frontier, std::size_t* count) {
  return cuStreamGetCaptureInfo_v3(stream, answer, id, graph, frontier, nullptr, count);
}
PTXEMU_EXPORT_PTSZ(cuStreamGetCaptureInfo_v2);

PTXEMU_ENTRY Status cuStreamGetCaptureInfo(Stream* stream, CaptureStatus* answer, std::uint64_t* id) {
  return cuStreamGetCaptureInfo_v2(stream, answer, id, nullptr, nullptr, nullptr);
}
PTXEMU_EXPORT_PTSZ(cuStreamGetCaptureInfo);

PTXEMU_ENTRY Status cuStreamIsCapturing(Stream* stream, CaptureStatus* answer) {
  return cuStreamGetCaptureInfo(stream, answer, nullptr);
}
PTXEMU_EXPORT_PTSZ(cuStreamIsCapturing);

PTXEMU_ENTRY Status cuStreamUpdateCaptureDependencies_v2(Stream* handle, Node* const* nodes,
                                                         const EdgeData* edges, std::size_t count,
                                                         unsigned replace) {
  return enter([&] {
    Stream& stream = stream_of(handle);
    require(replace <= 1);
    require(stream.capture != nullptr, status::illegal_state);
    const std::vector<Node*> given = graph_of(stream.capture->graph).own_nodes(nodes, count);
    if (replace != 0) stream.clear_frontier();
    add_to_frontier(stream, given, edges);
  });
}
PTXEMU_EXPORT_PTSZ(cuStreamUpdateCaptureDependencies_v2);

PTXEMU_ENTRY Status cuStreamUpdateCaptureDependencies(Stream* stream, Node* const* nodes, std::size_t count,
                                                      unsigned replace) {
  return cuStreamUpdateCaptureDependencies_v2(stream, nodes, nullptr, count, replace);
}
PTXEMU_EXPORT_PTSZ(cuStreamUpdateCaptureDependencies);

PTXEMU_ENTRY Status cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  if (!mode || *mode < CaptureMode::global || *mode > CaptureMode::relaxed) return Status::invalid_value;
  std::swap(*mode, thread_capture_mode);
  return Status::success;
}

}  // namespace ptxemu::driver
