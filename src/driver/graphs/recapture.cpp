// Capturing a graph again, into the nodes that it has.

#include <fmt/core.h>

#include "driver/graphs/graphs.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

bool is_same_work(const Work& one, const Work& other);

bool is_same_graph(const Graph& one, const Graph& other) {
  return std::ranges::equal(one.nodes, other.nodes, [](const Node* node, const Node* twin) {
    return is_same_work(node->work, twin->work) &&
           std::ranges::equal(node->dependencies, twin->dependencies, {}, &Node::local_id, &Node::local_id);
  });
}

template <class Kind>
bool is_same(const Kind& one, const Kind& other) {
  if constexpr (std::is_same_v<Kind, Launch>) {
    const auto parts = [](const Launch& of) {
      return std::tie(of.loaded, of.config.grid, of.config.block, of.config.shared, of.config.cluster,
                      of.config.cooperative, of.parameters);
    };
    return parts(one) == parts(other);
  } else if constexpr (std::is_same_v<Kind, ChildGraph>) {
    return is_same_graph(*one.graph, *other.graph);
  } else if constexpr (std::is_same_v<Kind, Allocate>) {
    return one.pool == other.pool && one.memory.bytes() == other.memory.bytes();
  } else if constexpr (std::equality_comparable<Kind>) {
    return one == other;
  } else {
    return false;
  }
}

bool is_same_work(const Work& one, const Work& other) {
  return one.index() == other.index() &&
         std::visit([&]<class Kind>(const Kind& kind) { return is_same(kind, std::get<Kind>(other)); }, one);
}

}  // namespace

void recapture_work(Stream& stream, const Caller& caller, Work work) {
  const std::shared_ptr<StreamCapture> capture = stream.capture;
  Recapture& again = capture->again.value();
  const auto refuse = [&](const char* why) {
    invalidate(*capture, status::recapture_failure, fmt::format("its node {} {}", again.done, why));
  };
  Node* const node = again.done < again.nodes.size() ? find_object<Node>(again.nodes[again.done]) : nullptr;
  if (!node) refuse("is one more than the graph has");
  if (node->work.index() != work.index()) refuse("is of another type than the graph's");
  if (!std::ranges::is_permutation(node->dependencies, stream.frontier))
    refuse("has other dependencies than the graph's");
  const bool is_unchanged = is_same_work(node->work, work);
  if (!is_unchanged && (node->type() == NodeType::allocation || node->type() == NodeType::free))
    refuse("allocates or frees other memory than the graph's");
  ++again.done;
  stream.clear_frontier();
  stream.frontier.add(node);
  node->caller = caller;
  if (node->type() == NodeType::allocation) return;
  Node old(std::exchange(node->work, std::move(work)));
  if (is_unchanged || !again.hears || std::holds_alternative<OwnWork>(old.work)) return;
  const auto* const launch = std::get_if<Launch>(&old.work);
  const bool can_update =
      !launch || launch->config.cooperative == std::get<Launch>(node->work).config.cooperative;
  const NodeParameters before = parameters_of(old), after = parameters_of(*node);
  Status answer{};
  {
    const Unlocked meanwhile;
    answer = again.hears(again.data, node, &before, &after, can_update ? 0 : 1);
  }
  checked(&stream);
  if (answer != Status::success)
    invalidate(*capture, status::recapture_failure, "its callback has refused a change");
}

}  // namespace ptxemu::driver
