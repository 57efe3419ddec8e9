// Executable graphs: each is a copy of a graph, whose nodes may change and whose edges may not.

#include <algorithm>
#include <unordered_map>

#include <unordered_set>
#include "driver/graphs/graphs.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

// Pairs the nodes of an executable graph with those of a changed one: the exits by the order of their making,
// and from there by the order of their edges.
class Update {
 public:
  UpdateReport pair_graphs(const Graph& old, const Graph& changed) {
    if (old.nodes.size() != changed.nodes.size()) return {UpdateResult::topology_changed};
    const std::vector<Node*> old_exits = exits_of(old), new_exits = exits_of(changed);
    if (old_exits.size() != new_exits.size())
      return {UpdateResult::topology_changed, new_exits.empty() ? nullptr : new_exits.back()};
    std::vector<std::pair<Node*, Node*>> pending;
    for (std::size_t i = 0; i < old_exits.size(); ++i)
      pending.emplace_back(old_exits[i], pair_up(old_exits[i], new_exits[i]));
    while (!pending.empty()) {
      const auto [node, other] = pending.back();
      pending.pop_back();
      if (node->dependencies.size() != other->dependencies.size())
        return {UpdateResult::topology_changed, other};
      auto next = other->dependencies.begin();
      for (Node* before : node->dependencies) {
        Node* const other_before = *next++;
        if (!partners_.contains(before) && !taken_.contains(other_before))
          pending.emplace_back(before, pair_up(before, other_before));
        if (partners_[before] != other_before || node->edge_from(before) != other->edge_from(other_before))
          return {UpdateResult::topology_changed, other, other_before};
      }
      if (const UpdateReport report = pair_work(*node, *other); report.result != UpdateResult::success)
        return report;
    }
    return {UpdateResult::success};
  }

 private:
  static std::vector<Node*> exits_of(const Graph& graph) {
    std::vector<Node*> exits;
    std::ranges::copy_if(graph.nodes, std::back_inserter(exits),
                         [](const Node* node) { return node->dependents.size() == 0; });
    return exits;
  }

  Node* pair_up(Node* node, Node* other) {
    taken_.insert(other);
    return partners_[node] = other;
  }

  UpdateReport pair_work(const Node& node, Node& other) {
    if (node.type() != other.type()) return {UpdateResult::node_type_changed, &other};
    if (const auto* launch = std::get_if<Launch>(&node.work);
        launch && launch->config.cooperative != std::get<Launch>(other.work).config.cooperative)
      return {UpdateResult::attributes_changed, &other};
    if (const auto* child = std::get_if<ChildGraph>(&node.work))
      return Update().pair_graphs(*child->graph, *std::get<ChildGraph>(other.work).graph);
    const auto* const conditional = std::get_if<Conditional>(&node.work);
    if (!conditional) return {UpdateResult::success};
    const auto& changed = std::get<Conditional>(other.work);
    if (conditional->kind != changed.kind || conditional->bodies.size() != changed.bodies.size())
      return {UpdateResult::parameters_changed, &other};
    UpdateReport report{UpdateResult::success};
    for (std::size_t i = 0; i < changed.bodies.size() && report.result == UpdateResult::success; ++i)
      report = Update().pair_graphs(*conditional->bodies[i], *changed.bodies[i]);
    return report;
  }

 public:
  // The program goes on naming nodes by those of the graph that was instantiated.
  void carry_over(const Graph& old, Graph& body) const {
    std::map<std::uint64_t, Node*> copies;
    for (Node* node : old.nodes) {
      Node& successor = body.copy_of(partners_.at(node));
      successor.enabled = node->enabled;
      copies[node->copied_from] = &successor;
    }
    for (const auto& [original, node] : copies) node->copied_from = original;
    body.copies = std::move(copies);
  }

 private:
  std::unordered_map<Node*, Node*> partners_;
  std::unordered_set<Node*> taken_;
};

Node& switchable(Executable* executable, Node* original) {
  Node& node = body_of(executable).copy_of(original);
  const Work& work = node.work;
  require(std::holds_alternative<Launch>(work) || std::holds_alternative<Copy>(work) ||
          std::holds_alternative<Fill>(work));
  return node;
}

enum InstanceFlag : std::uint64_t { frees_at_launch = 1, uploads = 2, for_device = 4, all_flags = 15 };

void require_fit_for_device(const Graph& graph) {
  for_each_graph(graph, [](const Graph& each) {
    for (const Node* node : each.nodes) {
      using enum NodeType;
      require(
          std::ranges::count(std::array{kernel, copy, fill, child, empty, conditional}, node->type()) != 0,
          Status::invalid_value,
          "a graph for launches from the device can hold only kernels, copies, memsets and graphs of those");
    }
  });
}

}  // namespace

bool can_update(const Graph& old, const Graph& changed) {
  return Update().pair_graphs(old, changed).result == UpdateResult::success;
}

PTXEMU_ENTRY Status cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, std::uint64_t flags) {
  return enter([&](Context& context) {
    require(executable && flags <= all_flags && (~flags & (frees_at_launch | for_device)) != 0);
    if ((flags & for_device) != 0) require_fit_for_device(graph_of(graph));
    require(!graph_of(graph).has_memory_nodes() || !find_object<Executable>(graph->instance),
            Status::invalid_value,
            "a graph that allocates or frees can have only one executable graph at a time");
    for_each_graph(graph_of(graph), [](const Graph& each) {
      each.in_order();
      require(std::ranges::all_of(each.conditions, [](const auto& condition) { return condition->has_node; }),
              Status::invalid_value, "a conditional handle of the graph has no node");
    });
    *executable = graph->instance = context.make<Executable>();
    (*executable)->body = snapshot(*graph);
    (*executable)->flags = flags & ~uploads;
  });
}

PTXEMU_ENTRY Status cuGraphInstantiate_v2(Executable** executable, Graph* graph, Node** error_node, char* log,
                                          std::size_t room) {
  give(error_node, nullptr);
  if (room > 0) give(log, '\0');
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}
PTXEMU_EXPORT_AS(cuGraphInstantiate, cuGraphInstantiate_v2);

PTXEMU_ENTRY Status cuGraphInstantiateWithParams(Executable** executable, Graph* graph,
                                                 InstantiateRequest* request) {
  if (!request) return Status::invalid_value;
  const Status result = cuGraphInstantiateWithFlags(executable, graph, request->flags);
  request->error_node = nullptr;
  request->result = result != Status::success;
  return result;
}
PTXEMU_EXPORT_PTSZ(cuGraphInstantiateWithParams);

PTXEMU_ENTRY Status cuGraphExecDestroy(Executable* executable) {
  return enter_to_destroy(executable, Status::invalid_value,
                          [&] { checked(executable, Status::invalid_value).destroy(); });
}

PTXEMU_ENTRY Status cuGraphExecGetFlags(Executable* executable, std::uint64_t* flags) {
  return query([&] { out(flags) = checked(executable, Status::invalid_value).flags; });
}

PTXEMU_ENTRY Status cuGraphUpload(Executable* executable, Stream* stream) {
  return enter([&] {
    body_of(executable);
    stream_of(stream).context().require_sound();
  });
}
PTXEMU_EXPORT_PTSZ(cuGraphUpload);

PTXEMU_ENTRY Status cuGraphExecUpdate_v2(Executable* executable, Graph* graph, UpdateReport* report) {
  return enter([&] {
    const Graph& body = body_of(executable);
    Update update;
    out(report) = update.pair_graphs(body, graph_of(graph));
    require(report->result == UpdateResult::success, status::graph_update_failure);
    const ChildGraph changed = snapshot(*graph);
    update.carry_over(body, *changed.graph);
    changed.graph->id = body.id;
    executable->body = changed;
  });
}

PTXEMU_ENTRY Status cuGraphExecUpdate(Executable* executable, Graph* graph, Node** error_node,
                                      UpdateResult* result) {
  UpdateReport report{};
  const Status outcome = cuGraphExecUpdate_v2(executable, graph, &report);
  give(error_node, report.error_node);
  give(result, report.result);
  return outcome;
}

PTXEMU_ENTRY Status cuGraphNodeSetEnabled(Executable* executable, Node* node, unsigned enabled) {
  return enter([&] { switchable(executable, node).enabled = enabled != 0; });
}

PTXEMU_ENTRY Status cuGraphNodeGetEnabled(Executable* executable, Node* node, unsigned* enabled) {
  return query([&] { out(enabled) = switchable(executable, node).enabled; });
}

}  // namespace ptxemu::driver
