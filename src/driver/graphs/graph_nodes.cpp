// The nodes of graphs. Each kind is added, read, set, and set in an executable graph, in the same way.

#include "driver/graphs/graphs.hpp"
#include "driver/memory/allocations.hpp"

namespace ptxemu::driver {
namespace {

// The work that the parameters of a call describe.
Nothing work_of() { return {}; }
Launch work_of(const KernelNode* kernel) {
  usable_context();
  return prepare_launch(current_scope(), in(kernel));
}
Launch work_of(const KernelNodeV2* kernel) {
  KernelNode request = in(kernel);
  if (request.function) return work_of(&request);
  request.function = kernel->kernel;
  return kernel->context ? prepare_launch(live_context(kernel->context), request) : work_of(&request);
}
template <class Kind>
  requires std::is_same_v<Kind, Copy> || std::is_same_v<Kind, Fill>
Kind work_of(const Kind* work, Context* context = nullptr) {
  if (context) live_context(context);
  if constexpr (std::is_same_v<Kind, Fill>) {
    const std::uint32_t bytes = in(work).element_bytes;
    require(bytes == 1 || bytes == 2 || bytes == 4, Status::invalid_value,
            "the elements of a memset have 1, 2 or 4 bytes");
  }
  return in(work);
}
HostCall work_of(const HostCall* call) {
  require(in(call).function != nullptr);
  return *call;
}
ChildGraph work_of(Graph* child) {
  require(!graph_of(child).is_bound(), Status::not_supported);
  return snapshot(*child);
}
Batch work_of(const BatchNode* batch) {
  require(in(batch).flags == 0);
  return prepare_batch(batch->operations, batch->count);
}
Event* work_of(Event* event) { return &checked(event, Status::invalid_value); }

template <class Kind>
Kind& work_in(Node& node) {
  return out(std::get_if<Kind>(&node.work));
}

// A kernel's attributes outlast a change of its parameters.
template <class Kind>
void replace_work(Node& node, Kind work) {
  Kind& old = work_in<Kind>(node);
  if constexpr (std::is_same_v<Kind, Launch>) {
    work.config.cooperative = old.config.cooperative;
    if (!work.config.cluster) work.config.cluster = old.config.cluster;
    work.attributes = old.attributes;
  }
  old = std::move(work);
}

// What the reference lets a node of an executable graph become.
void require_update(const auto&, const auto&) {}
void require_update(const Copy& old, const Copy& copy) {
  require(copy.width_bytes != 0 && old.height * old.depth == 1 && copy.height == 1 && copy.depth == 1,
          Status::invalid_value,
          "a copy of an executable graph can change only if it has one dimension, and is not empty");
}
void require_update(const Fill& old, const Fill& fill) {
  const auto shape = [](const Fill& of) { return std::tie(of.width, of.pitch, of.element_bytes); };
  require(fill.width != 0 && fill.height == old.height && (old.height == 1 || shape(fill) == shape(old)),
          Status::invalid_value,
          "a memset of an executable graph keeps its shape, but for the length of a single row");
}
void require_update(const ChildGraph& old, const ChildGraph& child) {
  require(can_update(*old.graph, *child.graph), Status::invalid_value,
          "the new child graph must have the same nodes and edges as the old");
}

template <class Kind>
void update_work(Node& node, Kind work) {
  require_update(work_in<Kind>(node), work);
  replace_work(node, std::move(work));
}

// A node that is refused is work that the graph does not do.
template <class Kind>
constexpr Act act_for = std::is_same_v<Kind, Launch> || std::is_same_v<Kind, HostCall> ? Act::launch
                        : std::is_same_v<Kind, Copy> || std::is_same_v<Kind, Fill>     ? Act::copy
                                                                                       : Act::call;

template <class Kind, class... Parameters>
struct NodeCalls {
  static Status add(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                    Parameters... given) {
    const Caller caller = Caller::here();
    return enter(act_for<Kind>, [&] {
      require(node != nullptr);
      *node = &graph_of(graph).add(Kind{work_of(given...)}, graph->own_nodes(dependencies, count));
      (*node)->caller = caller;
    });
  }
  static Status set(Node* node, Parameters... given) {
    return enter(act_for<Kind>, [&] { replace_work(node_of(node), Kind{work_of(given...)}); });
  }
  static Status set_in_executable(Executable* executable, Node* node, Parameters... given) {
    return enter(act_for<Kind>,
                 [&] { update_work(body_of(executable).copy_of(node), Kind{work_of(given...)}); });
  }
};

template <class Kind>
Status read_node(Node* node, Kind* work) {
  return query([&] { out(work) = work_in<Kind>(node_of(node)); });
}

template <class Kind>
Status read_event_node(Node* node, Event** event) {
  return query([&] { out(event) = work_in<Kind>(node_of(node)).event; });
}

// The graph is then its node's, and keeps its handle.
ChildGraph move_in(Graph* child) {
  require(graph_of(child).owner() != nullptr);
  return {std::unique_ptr<Graph>(static_cast<Graph*>(child->release_from_owner()))};
}

// Of the types whose parameters can be changed.
Work changeable_work_of(const NodeParameters& given) {
  require(given.reserved == std::array<int, 3>{});
  switch (given.type) {
    using enum NodeType;
      // clang-format off
    case kernel: return work_of(&given.kernel);
    case copy:   return work_of(&given.copy.copy, given.copy.context);
    case fill:   return work_of(&given.fill);
    case host:   return work_of(&given.host);
    case child:  return given.child.is_moved != 0 ? move_in(given.child.graph) : work_of(given.child.graph);
    case empty:  return work_of();
    case wait:   return WaitEvent{work_of(given.event)};
    case record: return RecordEvent{work_of(given.event)};
    case batch:  return work_of(&given.batch);
      // clang-format on
    default:
      require(given.type < kernel || given.type >= allocation, Status::not_supported,
              "external semaphores are not implemented");
      fail(Status::invalid_value);
  }
}

// The memory of an allocation node is one that no device may use until a launch has allocated it.
Free make_graph_free(const Graph& graph, Address address) {
  const Allocation* const live = Allocation::starting_at(address);
  const std::optional<AllocationInfo> found = device().find(address);
  require(live ? live->is_of_graph : found && found->address == address && found->freed,
          Status::invalid_value, "no allocation node has given that address");
  for (const Node* node : graph.nodes) {
    const auto* const earlier = std::get_if<Free>(&node->work);
    require(!earlier || earlier->address != address, Status::invalid_value,
            "the graph frees that memory already");
  }
  return {address};
}

void set_parameters(Node& node, const NodeParameters& given, bool is_executable = false) {
  Work work = changeable_work_of(given);
  std::visit(
      [&](auto& kind) {
        is_executable ? update_work(node, std::move(kind)) : replace_work(node, std::move(kind));
      },
      work);
}

KernelNode describe_launch(Node& node) {
  auto& launch = work_in<Launch>(node);
  node.arguments.clear();
  for (const Parameter& parameter : launch.kernel.info().parameters)
    node.arguments.push_back(launch.parameters.data() + parameter.offset);
  return {launch.function, launch.config.grid, launch.config.block,
          static_cast<std::uint32_t>(launch.config.shared), node.arguments.data()};
}

template <NodeType type, auto member>
Status read_parameters(Node* node,
                       std::remove_reference_t<decltype(std::declval<NodeParameters&>().*member)>* answer) {
  return query([&] {
    require(node_of(node).type() == type);
    out(answer) = parameters_of(*node).*member;
  });
}

}  // namespace

NodeParameters parameters_of(Node& node) {
  NodeParameters answer{node.type()};
  switch (answer.type) {
    using enum NodeType;
      // clang-format off
    case kernel: answer.kernel = {describe_launch(node)}; break;
    case copy:   answer.copy = {.copy = work_in<Copy>(node)}; break;
    case fill:   answer.fill = work_in<Fill>(node); break;
    case host:   answer.host = work_in<HostCall>(node); break;
    case child:  answer.child = {work_in<ChildGraph>(node).graph.get()}; break;
    case empty:  break;
    case wait:   answer.event = work_in<WaitEvent>(node).event; break;
    case record: answer.event = work_in<RecordEvent>(node).event; break;
    case free:   answer.freed = work_in<Free>(node).address; break;
      // clang-format on
    case allocation:
      answer.allocation = work_in<Allocate>(node).request;
      answer.allocation.rules = work_in<Allocate>(node).rules.data();
      break;
    case batch: {
      const Batch& work = work_in<Batch>(node);
      answer.batch = {work.context, static_cast<unsigned>(work.operations.size()), work.operations.data()};
      break;
    }
    case conditional: {
      const Conditional& work = work_in<Conditional>(node);
      node.bodies.resize(work.bodies.size());
      std::ranges::transform(work.bodies, node.bodies.begin(), [](const auto& body) { return body.get(); });
      answer.conditional = {work.condition->handle, work.kind, static_cast<unsigned>(node.bodies.size()),
                            node.bodies.data()};
    }
  }
  return answer;
}

PTXEMU_EXPORT_AS(cuGraphAddEmptyNode, NodeCalls<Nothing>::add);

PTXEMU_EXPORT_AS(cuGraphAddKernelNode, NodeCalls<Launch, const KernelNode*>::add);
PTXEMU_EXPORT_AS(cuGraphKernelNodeSetParams, NodeCalls<Launch, const KernelNode*>::set);
PTXEMU_EXPORT_AS(cuGraphExecKernelNodeSetParams, NodeCalls<Launch, const KernelNode*>::set_in_executable);
PTXEMU_EXPORT_AS(cuGraphAddKernelNode_v2, NodeCalls<Launch, const KernelNodeV2*>::add);
PTXEMU_EXPORT_AS(cuGraphKernelNodeSetParams_v2, NodeCalls<Launch, const KernelNodeV2*>::set);
PTXEMU_EXPORT_AS(cuGraphExecKernelNodeSetParams_v2,
                 NodeCalls<Launch, const KernelNodeV2*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddMemcpyNode, NodeCalls<Copy, const Copy*, Context*>::add);
PTXEMU_EXPORT_AS(cuGraphMemcpyNodeGetParams, read_node<Copy>);
PTXEMU_EXPORT_AS(cuGraphMemcpyNodeSetParams, NodeCalls<Copy, const Copy*>::set);
PTXEMU_EXPORT_AS(cuGraphExecMemcpyNodeSetParams, NodeCalls<Copy, const Copy*, Context*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddMemsetNode, NodeCalls<Fill, const Fill*, Context*>::add);
PTXEMU_EXPORT_AS(cuGraphMemsetNodeGetParams, read_node<Fill>);
PTXEMU_EXPORT_AS(cuGraphMemsetNodeSetParams, NodeCalls<Fill, const Fill*>::set);
PTXEMU_EXPORT_AS(cuGraphExecMemsetNodeSetParams, NodeCalls<Fill, const Fill*, Context*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddHostNode, NodeCalls<HostCall, const HostCall*>::add);
PTXEMU_EXPORT_AS(cuGraphHostNodeGetParams, read_node<HostCall>);
PTXEMU_EXPORT_AS(cuGraphHostNodeSetParams, NodeCalls<HostCall, const HostCall*>::set);
PTXEMU_EXPORT_AS(cuGraphExecHostNodeSetParams, NodeCalls<HostCall, const HostCall*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddChildGraphNode, NodeCalls<ChildGraph, Graph*>::add);
PTXEMU_EXPORT_AS(cuGraphExecChildGraphNodeSetParams, NodeCalls<ChildGraph, Graph*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddEventRecordNode, NodeCalls<RecordEvent, Event*>::add);
PTXEMU_EXPORT_AS(cuGraphEventRecordNodeGetEvent, read_event_node<RecordEvent>);
PTXEMU_EXPORT_AS(cuGraphEventRecordNodeSetEvent, NodeCalls<RecordEvent, Event*>::set);
PTXEMU_EXPORT_AS(cuGraphExecEventRecordNodeSetEvent, NodeCalls<RecordEvent, Event*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphAddEventWaitNode, NodeCalls<WaitEvent, Event*>::add);
PTXEMU_EXPORT_AS(cuGraphEventWaitNodeGetEvent, read_event_node<WaitEvent>);
PTXEMU_EXPORT_AS(cuGraphEventWaitNodeSetEvent, NodeCalls<WaitEvent, Event*>::set);
PTXEMU_EXPORT_AS(cuGraphExecEventWaitNodeSetEvent, NodeCalls<WaitEvent, Event*>::set_in_executable);

PTXEMU_EXPORT_AS(cuGraphMemFreeNodeGetParams, read_parameters<NodeType::free, &NodeParameters::freed>);
PTXEMU_EXPORT_AS(cuGraphMemAllocNodeGetParams,
                 read_parameters<NodeType::allocation, &NodeParameters::allocation>);

PTXEMU_EXPORT_AS(cuGraphAddBatchMemOpNode, NodeCalls<Batch, const BatchNode*>::add);
PTXEMU_EXPORT_AS(cuGraphBatchMemOpNodeGetParams, read_parameters<NodeType::batch, &NodeParameters::batch>);
PTXEMU_EXPORT_AS(cuGraphBatchMemOpNodeSetParams, NodeCalls<Batch, const BatchNode*>::set);
PTXEMU_EXPORT_AS(cuGraphExecBatchMemOpNodeSetParams, NodeCalls<Batch, const BatchNode*>::set_in_executable);

PTXEMU_ENTRY Status cuGraphAddNode_v2(Node** node, Graph* graph, Node* const* dependencies,
                                      const EdgeData* edges, std::size_t count, NodeParameters* given) {
  using enum NodeType;
  const Caller caller = Caller::here();
  return enter(given && given->type == kernel ? Act::launch : Act::call, [&] {
    require(node && given);
    const std::vector<Node*> awaited = graph_of(graph).own_nodes(dependencies, count);
    for (std::size_t i = 0; edges && i < count; ++i) require_edge(*awaited[i], given->type, edges[i]);
    Node& made =
        graph->add(given->type == allocation    ? make_graph_allocation(given->allocation, caller.origin())
                   : given->type == free        ? make_graph_free(*graph, given->freed)
                   : given->type == conditional ? make_conditional(given->conditional)
                                                : changeable_work_of(*given),
                   awaited);
    made.caller = caller;
    for (std::size_t i = 0; edges && i < count; ++i) {
      if (edges[i] != EdgeData{}) made.unusual_edges[awaited[i]] = edges[i];
    }
    if (given->type == allocation) given->allocation.address = parameters_of(made).allocation.address;
    if (given->type == conditional) given->conditional.bodies = parameters_of(made).conditional.bodies;
    *node = &made;
  });
}

PTXEMU_ENTRY Status cuGraphAddNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                                   NodeParameters* given) {
  return cuGraphAddNode_v2(node, graph, dependencies, nullptr, count, given);
}

PTXEMU_ENTRY Status cuGraphAddMemAllocNode(Node** node, Graph* graph, Node* const* dependencies,
                                           std::size_t count, AllocationNode* request) {
  if (!request) return Status::invalid_value;
  NodeParameters given{.type = NodeType::allocation, .allocation = *request};
  const Status result = cuGraphAddNode(node, graph, dependencies, count, &given);
  request->address = given.allocation.address;
  return result;
}

PTXEMU_ENTRY Status cuGraphAddMemFreeNode(Node** node, Graph* graph, Node* const* dependencies,
                                          std::size_t count, Address address) {
  NodeParameters given{.type = NodeType::free, .freed = address};
  return cuGraphAddNode(node, graph, dependencies, count, &given);
}

PTXEMU_ENTRY Status cuGraphNodeGetParams(Node* node, NodeParameters* answer) {
  return query([&] { out(answer) = parameters_of(node_of(node)); });
}

PTXEMU_ENTRY Status cuGraphNodeSetParams(Node* node, const NodeParameters* given) {
  return enter([&] { set_parameters(node_of(node), in(given)); });
}

PTXEMU_ENTRY Status cuGraphExecNodeSetParams(Executable* executable, Node* node,
                                             const NodeParameters* given) {
  return enter([&] { set_parameters(body_of(executable).copy_of(node), in(given), true); });
}

PTXEMU_ENTRY Status cuGraphNodeGetType(Node* node, int* type) {
  return query([&] { out(type) = static_cast<int>(node_of(node).type()); });
}

PTXEMU_ENTRY Status cuGraphChildGraphNodeGetGraph(Node* node, Graph** graph) {
  return query([&] { out(graph) = work_in<ChildGraph>(node_of(node)).graph.get(); });
}

PTXEMU_ENTRY Status cuGraphKernelNodeGetParams(Node* node, KernelNode* answer) {
  return query([&] { out(answer) = describe_launch(node_of(node)); });
}

PTXEMU_EXPORT_AS(cuGraphKernelNodeGetParams_v2, read_parameters<NodeType::kernel, &NodeParameters::kernel>);

PTXEMU_ENTRY Status cuGraphKernelNodeSetAttribute(Node* node, LaunchAttribute::Id id,
                                                  const AttributeValue* value) {
  return enter([&] {
    Launch& launch = work_in<Launch>(node_of(node));
    apply_attribute(launch.config, id, in(value));
    launch.attributes[id] = *value;
  });
}

PTXEMU_ENTRY Status cuGraphKernelNodeGetAttribute(Node* node, LaunchAttribute::Id id, AttributeValue* value) {
  return query([&] {
    require(id > LaunchAttribute::Id{} && id <= LaunchAttribute::Id::last);
    out(value) = work_in<Launch>(node_of(node)).attributes[id];
  });
}

PTXEMU_ENTRY Status cuGraphKernelNodeCopyAttributes(Node* to, Node* from) {
  return enter([&] {
    const Launch& source = work_in<Launch>(node_of(from));
    Launch& target = work_in<Launch>(node_of(to));
    target.attributes = source.attributes;
    target.config.cooperative = source.config.cooperative;
    target.config.cluster = source.config.cluster;
  });
}

}  // namespace ptxemu::driver
