// Putting the nodes of a graph into queues, and its conditional nodes.

#include <unordered_map>

#include "driver/graphs/graphs.hpp"
#include "driver/memory/allocations.hpp"
#include "driver/streams/streams.hpp"

namespace ptxemu::driver {
namespace {

std::map<std::uint64_t, std::weak_ptr<Condition>>& conditions_by_handle() {
  static auto& conditions = *new std::map<std::uint64_t, std::weak_ptr<Condition>>;
  return conditions;
}

std::shared_ptr<Condition> condition_of(std::uint64_t handle) {
  const auto found = conditions_by_handle().find(handle);
  return found != conditions_by_handle().end() ? found->second.lock() : nullptr;
}

void reset_conditions(const Turn& turn, const Graph& graph) {
  for (const auto& condition : graph.conditions) {
    if (!condition->first_value) continue;
    turn.submit({.name = "the start of a graph", .run = [condition](const Queue&) {
                   condition->value = *condition->first_value;
                   return Chore::Next::end;
                 }});
  }
}

// What the last launch has allocated and nothing has freed.
void free_leftovers(const Turn& turn, const Graph& graph, bool may_free) {
  for (const Node* node : graph.nodes) {
    const auto* const work = std::get_if<Allocate>(&node->work);
    if (!work || !allocation_at(work->memory.address())) continue;
    require(may_free, Status::invalid_value,
            "the graph's allocation is still live: free it first, or instantiate with the flag "
            "AUTO_FREE_ON_LAUNCH");
    enqueue(turn, Free{work->memory.address()});
  }
}

}  // namespace

bool set_condition(std::uint64_t handle, std::uint32_t value) {
  const auto condition = condition_of(handle);
  if (condition) condition->value = value;
  return condition != nullptr;
}

Conditional make_conditional(const ConditionalNode& request) {
  using enum ConditionalNode::Kind;
  constexpr unsigned most_choices = 1 << 16;
  Conditional work{condition_of(request.handle), request.kind};
  require(work.condition && !work.condition->has_node && request.kind >= if_else && request.kind <= choice);
  require(request.size >= 1 && request.size <= (request.kind == loop      ? 1
                                                : request.kind == if_else ? 2
                                                                          : most_choices));
  while (work.bodies.size() < request.size) work.bodies.push_back(std::make_unique<Graph>());
  work.condition->has_node = true;
  return work;
}

void enqueue(const Turn& turn, const ChildGraph& child) {
  static const auto& label = *new auto(std::make_shared<const StreamLabel>(StreamLabel{
      "a graph", "an edge between the two nodes, or an order between the launches of their graphs"}));
  const Point start = turn.queue.record();
  std::unordered_map<const Node*, Point> ends;
  for (const Node* node : child.graph->in_order()) {
    const Queue queue = turn.queue.branch({}, label);
    if (node->dependencies.size() == 0) queue.wait(start);
    for (Node* before : node->dependencies)
      queue.wait(node->edge_from(before).type != 0 ? ends[before].at_trigger() : ends[before]);
    if (node->enabled)
      std::visit([&](const auto& work) { enqueue({turn.context, queue, node->caller}, work); }, node->work);
    ends[node] = queue.record();
    if (node->dependents.size() == 0) turn.queue.wait(ends[node]);
  }
}

void enqueue(const Turn& turn, const Conditional& conditional) {
  using enum ConditionalNode::Kind;
  turn.submit({.name = "a conditional node",
               .run = [conditional, &context = turn.context, caller = turn.caller](const Queue& inner) {
                 const std::uint32_t value = conditional.condition->value;
                 const std::size_t body = conditional.kind == choice ? value : value == 0;
                 if (body >= conditional.bodies.size()) return Chore::Next::end;
                 const Visiting visiting(context);
                 enqueue({context, inner, caller}, ChildGraph{conditional.bodies[body]});
                 return conditional.kind == loop ? Chore::Next::again : Chore::Next::end;
               }});
}

PTXEMU_ENTRY Status cuGraphConditionalHandleCreate(std::uint64_t* handle, Graph* graph, Context* context,
                                                   std::uint32_t first_value, unsigned has_first_value) {
  return enter([&] {
    require(handle && has_first_value <= 1);
    if (context) live_context(context);
    const std::shared_ptr<Condition> condition(new Condition, [](Condition* ended) {
      conditions_by_handle().erase(ended->handle);
      delete ended;
    });
    if (has_first_value != 0) condition->first_value = first_value;
    graph_of(graph).conditions.push_back(condition);
    conditions_by_handle()[*handle = condition->handle] = condition;
  });
}

PTXEMU_ENTRY Status cuGraphLaunch(Executable* executable, Stream* handle) {
  constexpr std::uint64_t frees_on_launch = 1;
  return enter_stream(Act::launch, handle, [&](Stream& stream, const Caller& caller) {
    const Graph& body = body_of(executable);
    if (stream.capture) return submit(stream, caller, snapshot(body));
    in_order(stream, caller, [&](const Turn& turn) {
      turn.queue.wait(executable->last_launch);
      bool has_user_objects = false;
      for_each_graph(body, [&](const Graph& graph) {
        free_leftovers(turn, graph, (executable->flags & frees_on_launch) != 0);
        reset_conditions(turn, graph);
        has_user_objects |= !graph.references.empty();
      });
      enqueue(turn, executable->body);
      if (has_user_objects)
        turn.submit({.name = "the end of a graph",
                     .run = [kept = executable->body](const Queue&) { return Chore::Next::end; }});
      executable->last_launch = turn.queue.record();
    });
  });
}
PTXEMU_EXPORT_PTSZ(cuGraphLaunch);

}  // namespace ptxemu::driver
