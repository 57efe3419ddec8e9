// Graphs, and their edges.

#include "driver/graphs.hpp"

#include <algorithm>
#include <unordered_map>

namespace ptxemu::driver {
namespace {

Graph& graph_holding(Node* node) { return dynamic_cast<Graph&>(*node_of(node).owner()); }

bool depends_on(const Node* node, const Node* other) {
  return std::ranges::find(node->dependencies, other) != node->dependencies.end();
}

std::vector<Node*> nodes_where(const Graph& graph, const auto& test) {
  std::vector<Node*> nodes;
  std::ranges::copy_if(graph.nodes, std::back_inserter(nodes), test);
  return nodes;
}

void give_edges(const std::vector<Node*>& ends, Node** nodes, EdgeData* edges, std::size_t* count) {
  if (nodes && edges) std::fill_n(edges, out(count), EdgeData{});
  give_list(ends, nodes, count);
}

template <bool add>
Status change_edges(Graph* handle, Node* const* from, Node* const* to, const EdgeData*, std::size_t count) {
  return enter([&] {
    const std::vector<Node*> sources = graph_of(handle).own_nodes(from, count);
    const std::vector<Node*> targets = handle->own_nodes(to, count);
    for (std::size_t i = 0; i < count; ++i) {
      require(sources[i] != targets[i] && depends_on(targets[i], sources[i]) != add);
      if (add) {
        targets[i]->dependencies.push_back(sources[i]);
      } else {
        std::erase(targets[i]->dependencies, sources[i]);
      }
    }
  });
}

}  // namespace

Node& Graph::add(Work work, const std::vector<Node*>& dependencies) {
  std::vector<Node*> checked_dependencies = own_nodes(dependencies.data(), dependencies.size());
  Node& node = *nodes.emplace_back(make<Node>(std::move(work)));
  node.dependencies = std::move(checked_dependencies);
  return node;
}

std::vector<Node*> Graph::own_nodes(Node* const* handles, std::size_t count) const {
  require(handles || count == 0);
  for (Node* node : std::span(handles, count)) require(node_of(node).owner() == this);
  return {handles, handles + count};
}

std::vector<Node*> Graph::in_order() const {
  std::unordered_map<const Node*, std::vector<Node*>> dependents;
  std::unordered_map<const Node*, std::size_t> awaited;
  std::map<std::uint64_t, Node*> ready;  // The oldest goes first, as it would have in a stream.
  for (Node* node : nodes) {
    for (const Node* dependency : node->dependencies) dependents[dependency].push_back(node);
    awaited[node] = node->dependencies.size();
    if (node->dependencies.empty()) ready[node->id] = node;
  }
  std::vector<Node*> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).mapped());
    for (Node* next : dependents[order.back()]) {
      if (--awaited[next] == 0) ready[next->id] = next;
    }
  }
  if (order.size() < nodes.size()) fail(Status::invalid_value, "the graph has a cycle");
  return order;
}

void Graph::copy_from(const Graph& original) {
  for (const Node* node : original.nodes) copies[node->id] = &add(snapshot(node->work), {});
  for (const Node* node : original.nodes) {
    for (const Node* dependency : node->dependencies)
      copies[node->id]->dependencies.push_back(copies[dependency->id]);
  }
}

Node& Graph::copy_of(Node* original) const {
  const auto found = copies.find(node_of(original).id);
  require(found != copies.end());
  return *found->second;
}

ChildGraph snapshot(const Graph& graph) {
  ChildGraph copy{std::make_shared<Graph>()};
  copy.graph->copy_from(graph);
  return copy;
}

Work snapshot(const Work& work) {
  const auto* child = std::get_if<ChildGraph>(&work);
  return child ? snapshot(*child->graph) : work;
}

void perform(Context& context, const ChildGraph& child) {
  const std::shared_ptr<Graph> graph = child.graph;  // Another thread may destroy it while a host node runs.
  for (const Node* node : graph->in_order()) {
    if (node->enabled && context.error == Status::success) perform_any(context, node->work);
  }
}

PTXEMU_ENTRY Status cuGraphCreate(Graph** graph, unsigned flags) {
  return enter([&] {
    require(graph && flags == 0);
    *graph = state().objects.make<Graph>();
  });
}

PTXEMU_ENTRY Status cuGraphClone(Graph** clone, Graph* original) {
  return enter([&] {
    require(clone && find_object<Graph>(original));
    (*clone = state().objects.make<Graph>())->copy_from(*original);
  });
}

PTXEMU_ENTRY Status cuGraphNodeFindInClone(Node** copy, Node* original, Graph* clone) {
  return enter([&] { out(copy) = &graph_of(clone).copy_of(original); });
}

PTXEMU_ENTRY Status cuGraphDestroy(Graph* graph) {
  return enter([&] {
    require(graph_of(graph).owner() != nullptr);
    graph->destroy();
  });
}

PTXEMU_ENTRY Status cuGraphDestroyNode(Node* node) {
  return enter([&] {
    Graph& graph = graph_holding(node);
    std::erase(graph.nodes, node);
    std::erase_if(graph.copies, [&](const auto& entry) { return entry.second == node; });
    for (Node* other : graph.nodes) std::erase(other->dependencies, node);
    node->destroy();
  });
}

PTXEMU_ENTRY Status cuGraphGetNodes(Graph* graph, Node** nodes, std::size_t* count) {
  return enter([&] { give_list(graph_of(graph).nodes, nodes, count); });
}

PTXEMU_ENTRY Status cuGraphGetRootNodes(Graph* graph, Node** nodes, std::size_t* count) {
  return enter([&] {
    give_list(nodes_where(graph_of(graph), [](const Node* node) { return node->dependencies.empty(); }),
              nodes, count);
  });
}

PTXEMU_ENTRY Status cuGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* edges,
                                       std::size_t* count) {
  return enter([&] {
    require(!from == !to);
    std::vector<Node*> sources, targets;
    for (Node* node : graph_of(graph).nodes) {
      sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
      targets.resize(sources.size(), node);
    }
    std::size_t room = from ? out(count) : 0;
    give_list(sources, from, &room);
    give_edges(targets, to, edges, count);
  });
}

PTXEMU_ENTRY Status cuGraphNodeGetDependencies_v2(Node* node, Node** nodes, EdgeData* edges,
                                                  std::size_t* count) {
  return enter([&] { give_edges(node_of(node).dependencies, nodes, edges, count); });
}

PTXEMU_ENTRY Status cuGraphNodeGetDependentNodes_v2(Node* node, Node** nodes, EdgeData* edges,
                                                    std::size_t* count) {
  return enter([&] {
    const auto follows = [&](const Node* other) { return depends_on(other, node); };
    give_edges(nodes_where(graph_holding(node), follows), nodes, edges, count);
  });
}

PTXEMU_EXPORT_AS(cuGraphAddDependencies_v2, change_edges<true>);
PTXEMU_EXPORT_AS(cuGraphRemoveDependencies_v2, change_edges<false>);

// The same before edges had data.

PTXEMU_ENTRY Status cuGraphGetEdges(Graph* graph, Node** from, Node** to, std::size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

PTXEMU_ENTRY Status cuGraphNodeGetDependencies(Node* node, Node** nodes, std::size_t* count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

PTXEMU_ENTRY Status cuGraphNodeGetDependentNodes(Node* node, Node** nodes, std::size_t* count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

PTXEMU_ENTRY Status cuGraphAddDependencies(Graph* graph, Node* const* from, Node* const* to,
                                           std::size_t count) {
  return change_edges<true>(graph, from, to, nullptr, count);
}

PTXEMU_ENTRY Status cuGraphRemoveDependencies(Graph* graph, Node* const* from, Node* const* to,
                                              std::size_t count) {
  return change_edges<false>(graph, from, to, nullptr, count);
}

}  // namespace ptxemu::driver
