// Graphs of work. A launch puts each node into a queue of its own, after those that it depends on.
#pragma once

#include "driver/graphs/node_list.hpp"
#include "driver/streams/work.hpp"

namespace ptxemu::driver {

struct Node : Object {
  static constexpr const char* noun = "graph node";

  explicit Node(Work its_work) : work(std::move(its_work)) {}

  // These say whether they changed anything.
  bool depend_on(Node* other) { return dependencies.add(other) && other->dependents.add(this); }
  bool stop_depending_on(Node* other) {
    unusual_edges.erase(other);
    return dependencies.remove(other) && other->dependents.remove(this);
  }
  EdgeData edge_from(Node* other) const {
    return unusual_edges.contains(other) ? unusual_edges.at(other) : EdgeData{};
  }
  NodeType type() const;
  Graph& graph() const;

  Work work;
  Caller caller;  // That made it.
  NodeList dependencies, dependents;
  std::map<Node*, EdgeData> unusual_edges;  // By dependency.
  std::uint64_t copied_from = 0;            // The id of that node.
  bool enabled = true;
  std::uint64_t id = next_id();
  unsigned local_id = 0;
  // For the program to read:
  std::vector<void*> arguments;
  std::vector<Graph*> bodies;
};

struct Graph : Object {
  static constexpr const char* noun = "graph";

  ~Graph() override;

  Node& add(Work work, const std::vector<Node*>& dependencies);
  // Fails unless each is a node of this graph.
  std::vector<Node*> own_nodes(Node* const* handles, std::size_t count) const;
  // Fails if there is a cycle.
  std::vector<Node*> in_order() const;

  // Whether it has a node that allocates, frees or is conditional, and so can be neither cloned nor nested.
  bool is_bound() const;
  bool has_memory_nodes() const { return memory_nodes != 0; }
  void retain(UserObject& object, unsigned count);
  void release(UserObject& object, unsigned count);
  void release_all();

  // Fills an empty graph.
  void copy_from(const Graph& original);
  Node& copy_of(Node* original) const;

  NodeList nodes;                         // In the order of their making.
  std::map<std::uint64_t, Node*> copies;  // By the id of the node that each was copied from.
  std::vector<std::shared_ptr<Condition>> conditions;
  std::map<UserObject*, unsigned> references;
  std::uint64_t id = next_id();
  std::uint64_t capture_id = next_id();  // A capture that goes on into this graph is the same sequence.
  unsigned nodes_made = 0, memory_nodes = 0;
  Executable* instance = nullptr;  // The last, which may have been destroyed.
};

// A graph of its own, which later changes to the original do not reach.
ChildGraph snapshot(const Graph& graph);
Work snapshot(const Work& work);

struct Executable : Object {
  static constexpr const char* noun = "executable graph";

  ChildGraph body;
  std::uint64_t flags = 0;
  Point last_launch;
};

// Fails unless such an edge can lead from that node to one of that type.
void require_edge(const Node& from, NodeType to, const EdgeData& edge);
// Whether an executable graph of the one can be updated to the other.
bool can_update(const Graph& old, const Graph& changed);
// Calls `visit` with the graph, and with each that is nested in it.
void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit);
// They point into the node.
NodeParameters parameters_of(Node& node);
Conditional make_conditional(const ConditionalNode& request);

inline Graph& graph_of(Graph* handle) { return checked(handle, Status::invalid_value); }
inline Node& node_of(Node* handle) { return checked(handle, Status::invalid_value); }
inline Graph& body_of(Executable* handle) { return *checked(handle, Status::invalid_value).body.graph; }

}  // namespace ptxemu::driver
