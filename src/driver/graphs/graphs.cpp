// Graphs, and their edges.

#include "driver/graphs/graphs.hpp"

#include <algorithm>
#include <unordered_map>

namespace ptxemu::driver {
namespace {

// `edge_at(i)` is that of the i-th end.
void give_edges(const auto& ends, const auto& edge_at, Node** nodes, EdgeData* edges, std::size_t* count) {
  require(nodes || !edges);
  if (edges) std::fill_n(edges, out(count), EdgeData{});
  give_list(ends, nodes, count);
  for (std::size_t i = 0; nodes && i < *count; ++i) {
    require(edges || edge_at(i) == EdgeData{}, status::lossy_query);
    if (edges) edges[i] = edge_at(i);
  }
}

template <bool add>
Status change_edges(Graph* handle, Node* const* from, Node* const* to, const EdgeData* edges,
                    std::size_t count) {
  return enter([&] {
    const std::vector<Node*> sources = graph_of(handle).own_nodes(from, count);
    const std::vector<Node*> targets = handle->own_nodes(to, count);
    require(add || count == 0 || !handle->has_memory_nodes(), Status::invalid_value,
            "a graph that allocates or frees cannot lose an edge");
    for (std::size_t i = 0; i < count; ++i) {
      const EdgeData edge = edges ? edges[i] : EdgeData{};
      if (add) require_edge(*sources[i], targets[i]->type(), edge);
      require(sources[i] != targets[i] &&
              (add ? targets[i]->depend_on(sources[i])
                   : targets[i]->edge_from(sources[i]) == edge && targets[i]->stop_depending_on(sources[i])));
      if (add && edge != EdgeData{}) targets[i]->unusual_edges[sources[i]] = edge;
    }
  });
}

}  // namespace

void require_edge(const Node& from, NodeType to, const EdgeData& edge) {
  require(edge == EdgeData{} ||
          (from.type() == NodeType::kernel && (edge.type == 0 || to == NodeType::kernel) &&
           edge.from_port <= 2 && edge.type <= 1 && edge == EdgeData{edge.from_port, 0, edge.type}));
}

NodeType Node::type() const {
  using enum NodeType;
  constexpr std::array<NodeType, std::variant_size_v<Work>> types{
      kernel, copy, fill, host, child, empty, wait, record, host, allocation, free, batch, conditional};
  return types[work.index()];
}

Graph& Node::graph() const { return static_cast<Graph&>(*owner()); }

bool Graph::is_bound() const {
  return std::ranges::any_of(nodes, [](const Node* node) {
    return node->type() >= NodeType::allocation && node->type() != NodeType::batch;
  });
}

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const Node* node : graph.nodes) {
    if (const auto* child = std::get_if<ChildGraph>(&node->work)) for_each_graph(*child->graph, visit);
    if (const auto* conditional = std::get_if<Conditional>(&node->work)) {
      for (const auto& body : conditional->bodies) for_each_graph(*body, visit);
    }
  }
}

Node& Graph::add(Work work, const std::vector<Node*>& dependencies) {
  const std::vector<Node*> awaited = own_nodes(dependencies.data(), dependencies.size());
  Node& node = *make<Node>(std::move(work));
  nodes.add(&node);
  node.local_id = nodes_made++;
  memory_nodes += node.type() == NodeType::allocation || node.type() == NodeType::free ? 1 : 0;
  for (Node* other : awaited) node.depend_on(other);
  return node;
}

std::vector<Node*> Graph::own_nodes(Node* const* handles, std::size_t count) const {
  require(handles || count == 0);
  for (Node* node : std::span(handles, count)) require(node_of(node).owner() == this);
  return {handles, handles + count};
}

std::vector<Node*> Graph::in_order() const {
  std::unordered_map<const Node*, std::size_t> awaited;
  std::map<std::uint64_t, Node*> ready;  // The oldest goes first, as it would have in a stream.
  for (Node* node : nodes) {
    awaited[node] = node->dependencies.size();
    if (node->dependencies.size() == 0) ready[node->id] = node;
  }
  std::vector<Node*> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).mapped());
    for (Node* next : order.back()->dependents) {
      if (--awaited[next] == 0) ready[next->id] = next;
    }
  }
  if (order.size() < nodes.size()) fail(Status::invalid_value, "the graph has a cycle");
  return order;
}

void Graph::copy_from(const Graph& original) {
  for (const Node* node : original.nodes) {
    Node& copy = *(copies[node->id] = &add(snapshot(node->work), {}));
    copy.copied_from = node->id;
    copy.caller = node->caller;
  }
  for (const Node* node : original.nodes) {
    for (const Node* dependency : node->dependencies) copies[node->id]->depend_on(copies[dependency->id]);
    for (const auto& [from, edge] : node->unusual_edges)
      copies[node->id]->unusual_edges[copies[from->id]] = edge;
  }
  conditions = original.conditions;
  for (const auto& [object, count] : original.references) retain(*object, count);
}

Node& Graph::copy_of(Node* original) const {
  const std::uint64_t wanted = node_of(original).id;
  Node* found = copies.contains(wanted) ? copies.at(wanted) : nullptr;
  if (!found)
    for_each_graph(*this, [&](const Graph& nested) {
      found = nested.copies.contains(wanted) ? nested.copies.at(wanted) : found;
    });
  return out(found);
}

ChildGraph snapshot(const Graph& graph) {
  ChildGraph copy{std::make_unique<Graph>()};  // make_shared would not give it the address of a handle.
  copy.graph->copy_from(graph);
  return copy;
}

Work snapshot(const Work& work) {
  Work copy = work;
  if (auto* child = std::get_if<ChildGraph>(&copy)) *child = snapshot(*child->graph);
  if (auto* conditional = std::get_if<Conditional>(&copy)) {
    for (auto& body : conditional->bodies) body = snapshot(*body).graph;
  }
  return copy;
}

PTXEMU_ENTRY Status cuGraphCreate(Graph** graph, unsigned flags) {
  return enter([&] {
    require(graph && flags == 0);
    *graph = state().objects.make<Graph>();
  });
}

PTXEMU_ENTRY Status cuGraphClone(Graph** clone, Graph* original) {
  return enter([&] {
    require(clone != nullptr);
    require(!graph_of(original).is_bound(), Status::not_supported);

    (*clone = state().objects.make<Graph>())->copy_from(*original);
  });
}

PTXEMU_ENTRY Status cuGraphNodeFindInClone(Node** copy, Node* original, Graph* clone) {
  return query([&] { out(copy) = &graph_of(clone).copy_of(original); });
}

PTXEMU_ENTRY Status cuGraphDestroy(Graph* graph) {
  return enter_to_destroy(graph, Status::invalid_value, [&] {
    require(graph_of(graph).owner() != nullptr, Status::invalid_value,
            "a child graph goes only with its node");
    graph->destroy();
  });
}

PTXEMU_ENTRY Status cuGraphDestroyNode(Node* node) {
  return enter_to_destroy(node, Status::invalid_value, [&] {
    Graph& graph = node_of(node).graph();
    require(!graph.has_memory_nodes(), Status::invalid_value,
            "a graph that allocates or frees cannot lose a node");
    graph.nodes.remove(node);
    graph.copies.erase(node->copied_from);
    for (Node* other : node->dependents.to_vector()) other->stop_depending_on(node);
    for (Node* other : node->dependencies) other->dependents.remove(node);
    node->destroy();
  });
}

PTXEMU_ENTRY Status cuGraphGetId(Graph* graph, unsigned* id) {
  return query([&] { out(id) = static_cast<unsigned>(graph_of(graph).id); });
}

PTXEMU_ENTRY Status cuGraphExecGetId(Executable* executable, unsigned* id) {
  return query([&] { out(id) = static_cast<unsigned>(body_of(executable).id); });
}

PTXEMU_ENTRY Status cuGraphNodeGetContainingGraph(Node* node, Graph** graph) {
  return query([&] { out(graph) = &node_of(node).graph(); });
}

PTXEMU_ENTRY Status cuGraphNodeGetLocalId(Node* node, unsigned* id) {
  return query([&] { out(id) = node_of(node).local_id; });
}

PTXEMU_ENTRY Status cuGraphNodeGetToolsId(Node* node, std::uint64_t* id) {
  return query([&] { out(id) = node_of(node).graph().id << 32 | node->local_id; });
}

PTXEMU_ENTRY Status cuGraphGetNodes(Graph* graph, Node** nodes, std::size_t* count) {
  return query([&] { give_list(graph_of(graph).nodes, nodes, count); });
}

PTXEMU_ENTRY Status cuGraphGetRootNodes(Graph* graph, Node** nodes, std::size_t* count) {
  return query([&] {
    std::vector<Node*> roots;
    std::ranges::copy_if(graph_of(graph).nodes, std::back_inserter(roots),
                         [](const Node* node) { return node->dependencies.size() == 0; });
    give_list(roots, nodes, count);
  });
}

PTXEMU_ENTRY Status cuGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* edges,
                                       std::size_t* count) {
  return query([&] {
    require(!from == !to);
    std::vector<Node*> sources, targets;
    for (Node* node : graph_of(graph).nodes) {
      sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
      targets.resize(sources.size(), node);
    }
    std::size_t room = from ? out(count) : 0;
    give_list(sources, from, &room);
    give_edges(targets, [&](std::size_t i) { return targets[i]->edge_from(sources[i]); }, to, edges, count);
  });
}

PTXEMU_ENTRY Status cuGraphNodeGetDependencies_v2(Node* node, Node** nodes, EdgeData* edges,
                                                  std::size_t* count) {
  return query([&] {
    give_edges(
        node_of(node).dependencies, [&](std::size_t i) { return node->edge_from(nodes[i]); }, nodes, edges,
        count);
  });
}

PTXEMU_ENTRY Status cuGraphNodeGetDependentNodes_v2(Node* node, Node** nodes, EdgeData* edges,
                                                    std::size_t* count) {
  return query([&] {
    give_edges(
        node_of(node).dependents, [&](std::size_t i) { return nodes[i]->edge_from(node); }, nodes, edges,
        count);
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
