// Graphs of work. A launch runs the nodes one after the other, each after those that it depends on.
#pragma once

#include "driver/work.hpp"

namespace ptxemu::driver {

struct Node : Object {
  explicit Node(Work its_work) : work(std::move(its_work)) {}

  Work work;
  std::vector<Node*> dependencies;
  bool enabled = true;
  std::uint64_t id = next_id();
  std::vector<void*> arguments;  // Of a kernel, for the program to read.
};

struct Graph : Object {
  Node& add(Work work, const std::vector<Node*>& dependencies);
  // Fails unless each is a node of this graph.
  std::vector<Node*> own_nodes(Node* const* handles, std::size_t count) const;
  // Fails if there is a cycle.
  std::vector<Node*> in_order() const;

  // Fills an empty graph.
  void copy_from(const Graph& original);
  Node& copy_of(Node* original) const;

  std::vector<Node*> nodes;               // In the order of their making.
  std::map<std::uint64_t, Node*> copies;  // By the id of the node that each was copied from.
};

// A graph of its own, which later changes to the original do not reach.
ChildGraph snapshot(const Graph& graph);
Work snapshot(const Work& work);

struct Executable : Object {
  ChildGraph body;
  std::uint64_t flags = 0;
};

inline Graph& graph_of(Graph* handle) { return checked(handle, Status::invalid_value); }
inline Node& node_of(Node* handle) { return checked(handle, Status::invalid_value); }
inline Graph& body_of(Executable* handle) { return *checked(handle, Status::invalid_value).body.graph; }

}  // namespace ptxemu::driver
