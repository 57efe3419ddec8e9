// Graphs: each kind of node, their edges, their updates and their capture.
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "calls/by_name.hpp"

namespace ptxemu::driver {
namespace {

struct Graphs : Calls {
  using Pair = std::array<Handle, 2>;

  void SetUp() override {
    Calls::SetUp();
    graph = first<Handle>("cudaGraphCreate", 0);
    stream = first<Handle>("cudaStreamCreate");
  }

  // It comes after the node that was added before.
  Handle add(const Name& name, auto... parameters) {
    return newest = first<Handle>(name, graph, &newest, newest != nullptr, parameters...);
  }
  // data * a + b
  const KernelNode* affine_by(int a, int b) {
    factors = {a, b};
    return &(kernel_node = {reinterpret_cast<Function*>(&stub), 1, 4, 0, arguments.data()});
  }
  Handle instantiate() const { return first<Handle>("cudaGraphInstantiate", graph, 0); }
  Ints run(Handle executable) const {
    succeed("cudaGraphLaunch", executable, stream);
    return download(data);
  }
  Handle captured(int a, int b) const {
    succeed("cudaStreamBeginCapture", stream, 0);
    step(a, b, stream);
    return last<Handle>("cudaStreamEndCapture", stream);
  }

  Handle graph = nullptr, stream = nullptr, newest = nullptr;
  std::array<int, 2> factors{};
  std::array<void*, 3> arguments{&data, &factors[0], &factors[1]};
  KernelNode kernel_node{};
};

TEST_F(Graphs, EdgesCanBeListedAddedAndRemoved) {
  Handle one = add("cudaGraphAddEmptyNode"), two = add("cudaGraphAddEmptyNode"),
         three = add("cudaGraphAddEmptyNode");
  Pair from{}, to{};
  std::size_t room = 2;
  succeed("cudaGraphRemoveDependencies", graph, &two, &three, nullptr, 1);
  succeed("cudaGraphGetRootNodes", graph, &from, &room);
  same(from == Pair{one, three}, true);
  succeed("cudaGraphAddDependencies", graph, &one, &three, nullptr, 1);
  gives(invalid, "cudaGraphAddDependencies", graph, &one, &three, nullptr, 1);
  succeed("cudaGraphGetEdges", graph, &from, &to, nullptr, &room);
  same(from == Pair{one, one} && to == Pair{two, three}, true);
  succeed("cudaGraphNodeGetDependentNodes", one, &from, nullptr, &room);
  same(from == to, true);
  succeed("cudaGraphNodeGetDependencies", three, &from, nullptr, &room);
  same(from == Pair{one, nullptr} && room == 1, true);

  Handle clone = first<Handle>("cudaGraphClone", graph),
         twin = first<Handle>("cudaGraphNodeFindInClone", two, clone);
  same(last<Handle>("cudaGraphNodeGetContainingGraph", twin), clone);
  same({last("cudaGraphNodeGetType", twin), last("cudaGraphNodeGetLocalId", twin)},
       {5, last("cudaGraphNodeGetLocalId", two)});
  same(last<std::uint64_t>("cudaGraphNodeGetToolsId", twin) ==
           last<std::uint64_t>("cudaGraphNodeGetToolsId", two),
       false);
  same(last("cudaGraphGetId", graph) == last("cudaGraphGetId", clone), false);
  same(last("cudaGraphExecGetId", instantiate()) == last("cudaGraphExecGetId", instantiate()), false);
  succeed("cudaGraphDestroyNode", one);
  same(last<std::size_t>("cudaGraphGetNodes", graph, nullptr), 2);
  same(last<std::size_t>("12:cudaGraphGetEdges", graph, nullptr, nullptr), 0);

  const std::string path = testing::TempDir() + "ptxemu graph " + std::to_string(getpid());
  succeed("cudaGraphDebugDotPrint", clone, path.c_str(), 0);
  std::ifstream file(path);
  same(std::count(std::istreambuf_iterator<char>(file), {}, '>'), 2);
  std::remove(path.c_str());
}

TEST_F(Graphs, AKernelNodeChangesInTheGraphOrInItsExecutable) {
  Handle node = add("cudaGraphAddKernelNode", affine_by(9, 9)),
         other = add("cudaGraphAddKernelNode", affine_by(1, 0));
  succeed("cudaGraphKernelNodeSetParams", node, affine_by(2, 0));
  const auto read = last<KernelNode>("cudaGraphKernelNodeGetParams", node);
  same(read.function, &stub);
  same(*static_cast<int*>(read.arguments[1]), 2);
  same(last<KernelNodeV2>("cuGraphKernelNodeGetParams_v2", node).block.x, 4);
  const AttributeValue yes{1};
  succeed("cudaGraphKernelNodeSetAttribute", node, 2, &yes);
  succeed("cudaGraphKernelNodeCopyAttributes", other, node);
  same(last<AttributeValue>("cudaGraphKernelNodeGetAttribute", other, 2)[0], 1);
  Handle executable = instantiate();
  succeed("cudaGraphUpload", executable, stream);
  same(run(executable), {2, 4, 6, 8});
  succeed("cudaGraphExecKernelNodeSetParams", executable, node, affine_by(1, 1));
  same(run(executable), {3, 5, 7, 9});
  succeed("cudaGraphNodeSetEnabled", executable, node, 0);
  same(last("cudaGraphNodeGetEnabled", executable, node), 0);
  const KernelNodeV2 less{{static_cast<Function*>(affine), 1, 1, 0, affine_by(1, -3)->arguments}};
  succeed("cuGraphKernelNodeSetParams_v2", other, &less);
  same(last<UpdateReport>("cudaGraphExecUpdate", executable, graph).result, 0);
  same(run(executable), {0, 5, 7, 9});
  succeed("cudaGraphExecDestroy", executable);
}

TEST_F(Graphs, InstantiationKeepsItsFlagsButThatOfUploading) {
  InstantiateRequest request{2 | 8, static_cast<Stream*>(stream)};
  add("cudaGraphAddKernelNode", affine_by(1, 1));
  same(last<std::uint64_t>("cudaGraphExecGetFlags",
                           first<Handle>("cudaGraphInstantiateWithParams", graph, &request)),
       8);
  same(last<std::uint64_t>("cudaGraphExecGetFlags",
                           first<Handle>("cuGraphInstantiate_v2", graph, nullptr, nullptr, 0)),
       0);
  Handle executable = nullptr;
  gives(invalid, "cudaGraphInstantiateWithFlags", &executable, graph, 1 | 4);
  add("cudaGraphAddEventRecordNode", new_event());
  gives(invalid, "cudaGraphInstantiateWithFlags", &executable, graph, 4);
  holds(said(), "for launches from the device");
}

TEST_F(Graphs, ACopyNodeCanBeDescribedInEachWay) {
  const Address source = upload({5, 6, 7, 8});
  Handle in = add("cudaGraphAddMemcpyNodeToSymbol", &table, source, 4, 0, within_device);
  Handle out = add("cudaGraphAddMemcpyNodeFromSymbol", data, &table, 4, 0, within_device);
  Handle line = add("cudaGraphAddMemcpyNode1D", data + 4, source + 4, 4, within_device);
  same(run(instantiate()), {5, 6, 3, 4});
  succeed("cudaGraphMemcpyNodeSetParamsToSymbol", in, &table, source + 8, 4, 4, within_device);
  succeed("cudaGraphMemcpyNodeSetParamsFromSymbol", out, data + 8, &table, 4, 4, within_device);
  succeed("cudaGraphMemcpyNodeSetParams1D", line, data + 12, source + 12, 4, within_device);
  Handle executable = instantiate();
  same(run(executable), {5, 6, 7, 8});
  succeed("cudaGraphExecMemcpyNodeSetParamsToSymbol", executable, in, &table, source + 12, 4, 0,
          within_device);
  succeed("cudaGraphExecMemcpyNodeSetParamsFromSymbol", executable, out, data, &table, 4, 0, within_device);
  succeed("cudaGraphExecMemcpyNodeSetParams1D", executable, line, data + 4, source, 4, within_device);
  same(run(executable), {8, 5, 7, 8});

  // As words: 4 is the source, 12 the destination, and 16 to 18 the extent.
  auto box = last<std::array<std::uint64_t, 20>>("cudaGraphMemcpyNodeGetParams", line);
  same(Address{box[4]} == source + 12 && Address{box[12]} == data + 12 && box[16] == 4, true);
  box[12] -= 4;
  succeed("cudaGraphExecMemcpyNodeSetParams", executable, line, &box);
  same(run(executable), {8, 5, 8, 8});
  Handle added = add("cudaGraphAddMemcpyNode", &box);
  box[12] -= 4;
  succeed("cudaGraphMemcpyNodeSetParams", added, &box);
  auto copy = last<Copy>("cuGraphMemcpyNodeGetParams", added);
  same(copy.to.device, data + 4);
  copy.to.device = data;
  succeed("cuGraphMemcpyNodeSetParams", added, &copy);
  same(last<Copy>("cuGraphMemcpyNodeGetParams", add("cuGraphAddMemcpyNode", &copy, context)).to.device, data);
  same(run(instantiate()), {8, 5, 7, 8});
  copy.height = 2;
  gives(invalid, "cuGraphExecMemcpyNodeSetParams", executable, line, &copy, context);
  holds(said(), "one dimension");
}

TEST_F(Graphs, AMemsetNodeKeepsItsShapeInAnExecutable) {
  Fill fill{data, 8, 5, 4, 1, 2};
  Handle node = add("cudaGraphAddMemsetNode", &fill);
  fill.value = 6;
  succeed("cudaGraphMemsetNodeSetParams", node, &fill);
  same(last<Fill>("cudaGraphMemsetNodeGetParams", node).value, 6);
  Handle executable = instantiate();
  same(run(executable), {6, 2, 6, 4});
  fill.to = data + 4;
  succeed("cudaGraphExecMemsetNodeSetParams", executable, node, &fill);
  same(run(executable), {6, 6, 6, 6});
  fill.width = 2;
  gives(invalid, "cuGraphExecMemsetNodeSetParams", executable, node, &fill, context);
  holds(said(), "its shape");
  fill.element_bytes = 3;
  gives(invalid, "cudaGraphMemsetNodeSetParams", node, &fill);
  holds(said(), "1, 2 or 4");
}

TEST_F(Graphs, HostEventAndBatchNodesCanBeReadAndChanged) {
  std::array<int, 3> calls{};
  const auto counting = [&](int which) {
    return std::array{HostCall{[](void* count) { ++*static_cast<int*>(count); }, &calls[which]}};
  };
  ValueOperation write{ValueOperation::Kind::write32, data, 5};
  const BatchNode batch{static_cast<Context*>(context), 1, &write};
  Handle passed = new_event(), pending = new_event(), recorded = new_event(), other = new_stream();
  const Address gate = hold(other);
  succeed("cudaEventRecord", pending, other);
  Handle host = add("cudaGraphAddHostNode", counting(0).data()),
         writer = add("cuGraphAddBatchMemOpNode", &batch);
  Handle wait = add("cudaGraphAddEventWaitNode", recorded),
         record = add("cudaGraphAddEventRecordNode", pending);
  write.value = 6;
  succeed("cudaGraphHostNodeSetParams", host, counting(1).data());
  succeed("cuGraphBatchMemOpNodeSetParams", writer, &batch);
  succeed("cudaGraphEventWaitNodeSetEvent", wait, passed);
  succeed("cudaGraphEventRecordNodeSetEvent", record, new_event());
  same(last<HostCall>("cudaGraphHostNodeGetParams", host).data, &calls[1]);
  same(last<BatchNode>("cuGraphBatchMemOpNodeGetParams", writer).operations->value, 6);
  same(last<Handle>("cudaGraphEventWaitNodeGetEvent", wait), passed);
  same(last<Handle>("cudaGraphEventRecordNodeGetEvent", record) == pending, false);
  Handle executable = instantiate();
  same(run(executable), {6, 2, 3, 4});
  write.value = 7;
  succeed("cudaGraphExecHostNodeSetParams", executable, host, counting(2).data());
  succeed("cuGraphExecBatchMemOpNodeSetParams", executable, writer, &batch);
  succeed("cudaGraphExecEventWaitNodeSetEvent", executable, wait, pending);
  succeed("cudaGraphExecEventRecordNodeSetEvent", executable, record, recorded);
  succeed("cudaGraphLaunch", executable, stream);
  gives(600, "cudaEventQuery", recorded);
  open_gate(gate);
  same(download(data), {7, 2, 3, 4});
  same({calls[0], calls[1], calls[2]}, {0, 1, 1});
  gives(invalid, "cudaGraphHostNodeSetParams", wait, counting(0).data());
  holds(said(), "refused");
}

TEST_F(Graphs, AChildIsACopyWhoseUpdateHasToMatch) {
  Handle child = captured(2, 0), node = add("cudaGraphAddChildGraphNode", child), executable = instantiate();
  same(last<Handle>("cudaGraphChildGraphNodeGetGraph", node) == child, false);
  same(run(executable), {2, 4, 6, 8});
  succeed("cudaGraphExecChildGraphNodeSetParams", executable, node, captured(1, 1));
  same(run(executable), {3, 5, 7, 9});
  gives(invalid, "cudaGraphExecChildGraphNodeSetParams", executable, node,
        first<Handle>("cudaGraphCreate", 0));
  holds(said(), "same nodes and edges");
}

TEST_F(Graphs, NodesOfAnyTypeShareOneSetOfCalls) {
  NodeParameters branch{
      .type = NodeType::conditional,
      .conditional = {first<std::uint64_t>("cudaGraphConditionalHandleCreate", graph, 1, 1), {}, 1}};
  first<Handle>("cudaGraphAddNode", graph, nullptr, nullptr, 0, &branch);
  NodeParameters fill{.type = NodeType::fill, .fill = {data, 0, 5, 4, 1, 1}};
  Handle node = first<Handle>("cudaGraphAddNode", branch.conditional.bodies[0], nullptr, nullptr, 0, &fill);
  fill.fill.value = 6;
  succeed("cudaGraphNodeSetParams", node, &fill);
  same(last<NodeParameters>("cudaGraphNodeGetParams", node).fill.value, 6);
  Handle executable = instantiate();
  same(run(executable), {6, 2, 3, 4});
  fill.fill.value = 7;
  succeed("cudaGraphExecNodeSetParams", executable, node, &fill);
  same(run(executable), {7, 2, 3, 4});
  fill.fill.value = 8;
  succeed("cuGraphExecNodeSetParams", executable, node, &fill);
  same(run(executable), {8, 2, 3, 4});
  fill.fill.value = 9;
  succeed("cuGraphNodeSetParams", node, &fill);
  same(last<NodeParameters>("cuGraphNodeGetParams", node).fill.value, 9);
  first<std::uint64_t>("cudaGraphConditionalHandleCreate_v2", graph, context, 0, 0);
  gives(invalid, "cudaGraphInstantiate", &executable, graph, 0);
  holds(said(), "has no node");
}

TEST_F(Graphs, OneThatAllocatesLosesNoNodeAndHasOneExecutable) {
  AllocationNode request{.pool = {AllocationType::pinned, 0, device0}, .bytes = 1 << 20};
  Handle allocation = add("cudaGraphAddMemAllocNode", &request), executable = instantiate(),
         refused = nullptr;
  same(last<AllocationNode>("cudaGraphMemAllocNodeGetParams", allocation).address, request.address);
  run(executable);
  same(last<std::uint64_t>("cudaDeviceGetGraphMemAttribute", 0, 0), 1 << 20);
  succeed("cudaFree", request.address);
  succeed("cudaDeviceGraphMemTrim", 0);
  const std::uint64_t zero = 0;
  succeed("cudaDeviceSetGraphMemAttribute", 0, 1, &zero);
  same(last<std::uint64_t>("cudaDeviceGetGraphMemAttribute", 0, 1), 0);

  gives(invalid, "cudaGraphAddMemFreeNode", &refused, graph, nullptr, 0, data);
  holds(said(), "no allocation node");
  Handle free = add("cudaGraphAddMemFreeNode", request.address);
  same(last<Address>("cudaGraphMemFreeNodeGetParams", free), request.address);
  gives(invalid, "cudaGraphAddMemFreeNode", &refused, graph, &free, 1, request.address);
  holds(said(), "frees that memory already");
  gives(invalid, "cudaGraphDestroyNode", free);
  gives(invalid, "cudaGraphRemoveDependencies", graph, &allocation, &free, nullptr, 1);
  gives(invalid, "cudaGraphInstantiate", &refused, graph, 0);
  holds(said(), "only one executable");
  succeed("cudaGraphExecDestroy", executable);
  run(instantiate());
}

TEST_F(Graphs, AUserObjectGoesWithItsLastReference) {
  static std::atomic<bool> is_gone;
  is_gone = false;
  Handle object = first<Handle>(
      "cudaUserObjectCreate", nullptr,
      +[](void*) {
        is_gone = true;
        is_gone.notify_one();
      },
      1, 1);
  succeed("cudaUserObjectRetain", object, 2);
  succeed("cudaGraphRetainUserObject", graph, object, 1, 1);
  succeed("cudaUserObjectRelease", object, 2);
  same(is_gone.load(), false);
  succeed("cudaGraphReleaseUserObject", graph, object, 1);
  is_gone.wait(false);
}

// Warp pauses a capture in this way, and knows its allocations by that id.
TEST_F(Graphs, ACaptureThatGoesOnIntoItsGraphKeepsItsId) {
  const auto id_at_end = [&](Handle& captured) {
    int status = 0;
    std::uint64_t id = 0;
    succeed("cudaStreamGetCaptureInfo", stream, &status, &id, nullptr, nullptr, nullptr, nullptr);
    captured = last<Handle>("cudaStreamEndCapture", stream);
    return id;
  };
  Handle paused = nullptr, other = nullptr;
  succeed("cudaStreamBeginCapture", stream, 0);
  const std::uint64_t id = id_at_end(paused);
  succeed("cudaStreamBeginCapture", stream, 0);
  same(id_at_end(other) == id, false);
  succeed("cudaStreamBeginCaptureToGraph", stream, paused, nullptr, nullptr, 0, 0);
  same(id_at_end(paused), id);
}

TEST_F(Graphs, ACaptureGoesOnFromGivenNodesAndEdges) {
  Handle root = add("cudaGraphAddKernelNode", affine_by(1, 0)), side = add("cudaGraphAddEmptyNode"),
         in = nullptr;
  const EdgeData early{.from_port = 1, .type = 1};
  succeed("cudaStreamBeginCaptureToGraph", stream, graph, &root, &early, 1, 0);
  same({last("cudaStreamIsCapturing", stream), last("cudaStreamIsCapturing", new_stream())}, {1, 0});
  succeed("cudaStreamUpdateCaptureDependencies", stream, &side, nullptr, 1, 0);
  int status = 0;
  const Handle* frontier = nullptr;
  const EdgeData* edges = nullptr;
  same(last<std::size_t>("cudaStreamGetCaptureInfo", stream, &status, nullptr, &in, &frontier, &edges), 2);
  same(in == graph && frontier[0] == root && frontier[1] == side && edges[0] == early &&
           edges[1] == EdgeData{},
       true);
  step(1, 1, stream);
  same(last<std::size_t>("cudaStreamGetCaptureInfo", stream, &status, nullptr, &in, &frontier, &edges), 1);
  Pair before{};
  std::array<EdgeData, 2> kinds{};
  std::size_t room = 2;
  succeed("cudaGraphNodeGetDependencies", frontier[0], &before, &kinds, &room);
  same(before == Pair{root, side} && kinds[0] == early, true);
  int mode = 2;
  succeed("cudaThreadExchangeStreamCaptureMode", &mode);
  first<Address>("cudaMalloc", 4);
  succeed("cudaThreadExchangeStreamCaptureMode", &mode);
  same(mode, 2);
  same(last<Handle>("cudaStreamEndCapture", stream), graph);
}

TEST_F(Graphs, ARecaptureTellsOfChangedParametersAndRefusesOtherChanges) {
  Ints heard;
  const auto hear =
      +[](Ints* all, Handle, const NodeParameters* before, const NodeParameters* after, int verdict) {
        all->insert(all->end(), {*static_cast<int*>(before->kernel.arguments[2]),
                                 *static_cast<int*>(after->kernel.arguments[2]), verdict});
        return all->size() > 3 ? 999 : 0;
      };
  const std::array<void*, 2> listener{reinterpret_cast<void*>(hear), &heard};
  const auto submit = [&](int b) {
    const auto scratch = first<Address>("cudaMallocAsync", 4, stream);
    succeed("cudaFreeAsync", scratch, stream);
    step(2, 0, stream);
    step(1, b, stream);
    graph = last<Handle>("cudaStreamEndCapture", stream);
    return scratch;
  };
  succeed("cudaStreamBeginCapture", stream, 0);
  const Address scratch = submit(1);
  succeed("cudaStreamBeginRecaptureToGraph", stream, 0, graph, &listener);
  same(submit(5), scratch);
  same(heard, {1, 5, 0});
  same(run(instantiate()), {7, 9, 11, 13});

  Handle ended = nullptr;
  graph = captured(1, 1);
  succeed("cuStreamBeginRecaptureToGraph", stream, 0, graph, nullptr, nullptr);
  gives(918, "cudaStreamEndCapture", stream, &ended);
  succeed("cuStreamBeginRecaptureToGraph", stream, 0, graph, nullptr, nullptr);
  gives(918, "cudaMemsetAsync", data, 0, 4, stream);
  gives(901, "cudaStreamEndCapture", stream, &ended);
  succeed("cuStreamBeginRecaptureToGraph", stream, 0, graph, hear, &heard);
  gives(918, "cudaLaunchKernel", &stub, Dim3{1}, Dim3{1}, &arguments, 0, stream);
  gives(901, "cudaStreamEndCapture", stream, &ended);
  holds(said(), "its callback has refused");
}

}  // namespace
}  // namespace ptxemu::driver
