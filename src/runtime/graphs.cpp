// Graphs. Only the nodes of kernels, copies and memsets differ from the driver's.

#include <map>
#include <mutex>

#include "runtime/copies.hpp"
#include "runtime/registry.hpp"

namespace ptxemu::runtime {
namespace {

KernelNode kernel_work(const KernelNode* given) {
  KernelNode node = in(given);
  node.function = kernel_of(node.function, Act::launch);
  return node;
}

Fill fill_work(const Fill* given) { return in(given); }

Status add_node(Node** node, Graph* graph, Node* const* after, std::size_t count, const KernelNode& work) {
  return cuGraphAddKernelNode(node, graph, after, count, &work);
}
Status add_node(Node** node, Graph* graph, Node* const* after, std::size_t count, const Copy& work) {
  return cuGraphAddMemcpyNode(node, graph, after, count, &work, nullptr);
}
Status add_node(Node** node, Graph* graph, Node* const* after, std::size_t count, const Fill& work) {
  return cuGraphAddMemsetNode(node, graph, after, count, &work, nullptr);
}

Status set_node(Node* node, const KernelNode& work) { return cuGraphKernelNodeSetParams(node, &work); }
Status set_node(Node* node, const Copy& work) { return cuGraphMemcpyNodeSetParams(node, &work); }

Status set_node(Executable* executable, Node* node, const KernelNode& work) {
  return cuGraphExecKernelNodeSetParams(executable, node, &work);
}
Status set_node(Executable* executable, Node* node, const Copy& work) {
  return cuGraphExecMemcpyNodeSetParams(executable, node, &work, nullptr);
}
Status set_node(Executable* executable, Node* node, const Fill& work) {
  return cuGraphExecMemsetNodeSetParams(executable, node, &work, nullptr);
}

// The three calls that take what `describe` takes.
template <auto describe>
struct AsNode;
template <class Work, class... Parameters, Work (*describe)(Parameters...)>
struct AsNode<describe> {
  static constexpr Act act = std::is_same_v<Work, KernelNode> ? Act::launch : Act::copy;

  static Status add(Node** node, Graph* graph, Node* const* after, std::size_t count, Parameters... given) {
    return enter(act, [&] { return add_node(node, graph, after, count, describe(given...)); });
  }
  static Status set(Node* node, Parameters... given) {
    return enter(act, [&] { return set_node(node, describe(given...)); });
  }
  static Status set_in_executable(Executable* executable, Node* node, Parameters... given) {
    return enter(act, [&] { return set_node(executable, node, describe(given...)); });
  }
};

// The runtime's description of a copy takes the place of the driver's.
NodeParameters for_driver(const NodeParameters* given) {
  NodeParameters own = in(given);
  if (own.type == NodeType::kernel) own.kernel = {kernel_work(&given->kernel)};
  if (own.type == NodeType::copy)
    own.copy = {.copy = box_copy(reinterpret_cast<const BoxCopy*>(&given->copy.copy))};
  return own;
}

Function* as_stub(Function* kernel) { return static_cast<Function*>(const_cast<void*>(stub_of(kernel))); }

NodeParameters for_runtime(NodeParameters given) {
  if (given.type == NodeType::kernel) given.kernel.function = as_stub(given.kernel.function);
  if (given.type == NodeType::copy) new (&given.copy.copy) BoxCopy(box_of(Copy(given.copy.copy)));
  return given;
}

struct RecaptureListener {
  static Status pass_on(void* listener, Node* node, const NodeParameters* before, const NodeParameters* after,
                        int verdict) {
    const auto& [hears, data] = *static_cast<const RecaptureListener*>(listener);
    const NodeParameters old = for_runtime(*before), changed = for_runtime(*after);
    return hears(data, node, &old, &changed, verdict);
  }

  RecaptureCallback hears;
  void* data;
};

}  // namespace

PTXEMU_ENTRY Status cudaStreamBeginRecaptureToGraph(Stream* stream, CaptureMode mode, Graph* graph,
                                                    const RecaptureListener* given) {
  return enter([&] {
    if (!given || !given->hears) return cuStreamBeginRecaptureToGraph(stream, mode, graph, nullptr, nullptr);
    static auto& by_graph = *new std::map<Graph*, RecaptureListener>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return cuStreamBeginRecaptureToGraph(stream, mode, graph, RecaptureListener::pass_on,
                                         &(by_graph[graph] = *given));
  });
}
PTXEMU_EXPORT_PTSZ(cudaStreamBeginRecaptureToGraph);

Status add_any_node(Node** node, Graph* graph, Node* const* after, const EdgeData* edges, std::size_t count,
                    NodeParameters* given) {
  return enter([&] {
    NodeParameters own = for_driver(given);
    check(cuGraphAddNode_v2(node, graph, after, edges, count, &own));
    if (own.type == NodeType::allocation) given->allocation.address = own.allocation.address;
    if (own.type == NodeType::conditional) given->conditional.bodies = own.conditional.bodies;
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGraphNodeSetParams(Node* node, const NodeParameters* given) {
  return enter([&] {
    const NodeParameters own = for_driver(given);
    return cuGraphNodeSetParams(node, &own);
  });
}

PTXEMU_ENTRY Status cudaGraphExecNodeSetParams(Executable* executable, Node* node,
                                               const NodeParameters* given) {
  return enter([&] {
    const NodeParameters own = for_driver(given);
    return cuGraphExecNodeSetParams(executable, node, &own);
  });
}

PTXEMU_ENTRY Status cudaGraphNodeGetParams(Node* node, NodeParameters* answer) {
  return enter([&] {
    check(cuGraphNodeGetParams(node, answer));
    *answer = for_runtime(*answer);
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGraphMemcpyNodeGetParams(Node* node, BoxCopy* answer) {
  return enter([&] {
    Copy copy{};
    check(cuGraphMemcpyNodeGetParams(node, &copy));
    out(answer) = box_of(copy);
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGraphConditionalHandleCreate(std::uint64_t* handle, Graph* graph,
                                                     std::uint32_t first_value, unsigned flags) {
  return Forward<cuGraphConditionalHandleCreate>::call(handle, graph, nullptr, first_value, flags);
}

PTXEMU_FORWARD(cudaGraphConditionalHandleCreate_v2, cuGraphConditionalHandleCreate);

PTXEMU_EXPORT_AS(cudaGraphAddKernelNode, AsNode<kernel_work>::add);
PTXEMU_EXPORT_AS(cudaGraphKernelNodeSetParams, AsNode<kernel_work>::set);
PTXEMU_EXPORT_AS(cudaGraphExecKernelNodeSetParams, AsNode<kernel_work>::set_in_executable);
PTXEMU_FORWARD(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute);

PTXEMU_ENTRY Status cudaGraphKernelNodeGetParams(Node* node, KernelNode* answer) {
  return enter([&] {
    check(cuGraphKernelNodeGetParams(node, answer));
    answer->function = as_stub(answer->function);
    return Status::success;
  });
}

PTXEMU_EXPORT_AS(cudaGraphAddMemcpyNode, AsNode<box_copy>::add);
PTXEMU_EXPORT_AS(cudaGraphMemcpyNodeSetParams, AsNode<box_copy>::set);
PTXEMU_EXPORT_AS(cudaGraphExecMemcpyNodeSetParams, AsNode<box_copy>::set_in_executable);
PTXEMU_EXPORT_AS(cudaGraphAddMemcpyNode1D, AsNode<linear_copy>::add);
PTXEMU_EXPORT_AS(cudaGraphMemcpyNodeSetParams1D, AsNode<linear_copy>::set);
PTXEMU_EXPORT_AS(cudaGraphExecMemcpyNodeSetParams1D, AsNode<linear_copy>::set_in_executable);
PTXEMU_EXPORT_AS(cudaGraphAddMemcpyNodeToSymbol, AsNode<copy_to_symbol>::add);
PTXEMU_EXPORT_AS(cudaGraphMemcpyNodeSetParamsToSymbol, AsNode<copy_to_symbol>::set);
PTXEMU_EXPORT_AS(cudaGraphExecMemcpyNodeSetParamsToSymbol, AsNode<copy_to_symbol>::set_in_executable);
PTXEMU_EXPORT_AS(cudaGraphAddMemcpyNodeFromSymbol, AsNode<copy_from_symbol>::add);
PTXEMU_EXPORT_AS(cudaGraphMemcpyNodeSetParamsFromSymbol, AsNode<copy_from_symbol>::set);
PTXEMU_EXPORT_AS(cudaGraphExecMemcpyNodeSetParamsFromSymbol, AsNode<copy_from_symbol>::set_in_executable);

PTXEMU_EXPORT_AS(cudaGraphAddMemsetNode, AsNode<fill_work>::add);
PTXEMU_EXPORT_AS(cudaGraphExecMemsetNodeSetParams, AsNode<fill_work>::set_in_executable);
PTXEMU_FORWARD(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams);
PTXEMU_FORWARD(cudaGraphMemsetNodeSetParams, cuGraphMemsetNodeSetParams);

PTXEMU_FORWARD(cudaGraphAddHostNode, cuGraphAddHostNode);
PTXEMU_FORWARD(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams);
PTXEMU_FORWARD(cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams);
PTXEMU_FORWARD(cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams);
PTXEMU_FORWARD(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode);
PTXEMU_FORWARD(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph);
PTXEMU_FORWARD(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams);
PTXEMU_FORWARD(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode);
PTXEMU_FORWARD(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent);
PTXEMU_FORWARD(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent);
PTXEMU_FORWARD(cudaGraphExecEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent);
PTXEMU_FORWARD(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode);
PTXEMU_FORWARD(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent);
PTXEMU_FORWARD(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent);
PTXEMU_FORWARD(cudaGraphExecEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent);
PTXEMU_FORWARD(cudaGraphAddEmptyNode, cuGraphAddEmptyNode);
PTXEMU_FORWARD(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode);
PTXEMU_FORWARD(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode);

PTXEMU_FORWARD(cudaGraphCreate, cuGraphCreate);
PTXEMU_FORWARD(cudaGraphClone, cuGraphClone);
PTXEMU_FORWARD(cudaGraphDestroy, cuGraphDestroy);
PTXEMU_FORWARD(cudaGraphDestroyNode, cuGraphDestroyNode);
PTXEMU_FORWARD(cudaGraphGetNodes, cuGraphGetNodes);
PTXEMU_FORWARD(cudaGraphGetRootNodes, cuGraphGetRootNodes);
PTXEMU_FORWARD(cudaGraphNodeGetType, cuGraphNodeGetType);
PTXEMU_FORWARD(cudaGraphNodeFindInClone, cuGraphNodeFindInClone);
PTXEMU_FORWARD(cudaGraphGetId, cuGraphGetId);
PTXEMU_FORWARD(cudaGraphExecGetId, cuGraphExecGetId);
PTXEMU_FORWARD(cudaGraphNodeGetContainingGraph, cuGraphNodeGetContainingGraph);
PTXEMU_FORWARD(cudaGraphNodeGetLocalId, cuGraphNodeGetLocalId);
PTXEMU_FORWARD(cudaGraphNodeGetToolsId, cuGraphNodeGetToolsId);
PTXEMU_FORWARD(cudaGraphDebugDotPrint, cuGraphDebugDotPrint);
PTXEMU_FORWARD(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute);
PTXEMU_FORWARD(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes);
PTXEMU_FORWARD(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams);
PTXEMU_FORWARD(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams);

PTXEMU_FORWARD(cudaUserObjectCreate, cuUserObjectCreate);
PTXEMU_FORWARD(cudaUserObjectRetain, cuUserObjectRetain);
PTXEMU_FORWARD(cudaUserObjectRelease, cuUserObjectRelease);
PTXEMU_FORWARD(cudaGraphRetainUserObject, cuGraphRetainUserObject);
PTXEMU_FORWARD(cudaGraphReleaseUserObject, cuGraphReleaseUserObject);

PTXEMU_FORWARD(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
PTXEMU_FORWARD(cudaGraphExecDestroy, cuGraphExecDestroy);
PTXEMU_FORWARD(cudaGraphExecGetFlags, cuGraphExecGetFlags);
PTXEMU_FORWARD(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled);
PTXEMU_FORWARD(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled);
PTXEMU_FORWARD(cudaGraphInstantiate, cuGraphInstantiateWithFlags);
PTXEMU_FORWARD(cudaGraphExecUpdate, cuGraphExecUpdate_v2);
PTXEMU_FORWARD_PTSZ(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams);
PTXEMU_FORWARD_PTSZ(cudaGraphUpload, cuGraphUpload);

PTXEMU_ENTRY Status cudaGraphLaunch(Executable* executable, Stream* stream) {
  return enter(Act::launch, [&] { return cuGraphLaunch(executable, stream); });
}
PTXEMU_EXPORT_PTSZ(cudaGraphLaunch);

}  // namespace ptxemu::runtime
