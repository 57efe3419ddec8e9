// What libcudart.so.12 has of its own: the older form of these calls under the plain name, and the newer
// beside it.

#include "runtime/entry.hpp"

namespace ptxemu::runtime {

int ptxemu_runtime_release() { return 12090; }

PTXEMU_ENTRY Status cudaGraphAddNode(Node** node, Graph* graph, Node* const* after, std::size_t count,
                                     NodeParameters* given) {
  return add_any_node(node, graph, after, nullptr, count, given);
}

PTXEMU_EXPORT_AS(cudaGraphAddNode_v2, add_any_node);
PTXEMU_FORWARD_PTSZ(cudaMemcpyBatchAsync, cuMemcpyBatchAsync);
PTXEMU_FORWARD_PTSZ(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync);
PTXEMU_FORWARD(cudaEventElapsedTime_v2, cuEventElapsedTime_v2);
PTXEMU_FORWARD(cudaMemAdvise, cuMemAdvise);
PTXEMU_FORWARD(cudaMemAdvise_v2, cuMemAdvise_v2);
PTXEMU_FORWARD_PTSZ(cudaMemPrefetchAsync, cuMemPrefetchAsync);
PTXEMU_FORWARD_PTSZ(cudaMemPrefetchAsync_v2, cuMemPrefetchAsync_v2);
PTXEMU_FORWARD_PTSZ(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo);
PTXEMU_FORWARD_PTSZ(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2);
PTXEMU_FORWARD_PTSZ(cudaStreamGetCaptureInfo_v3, cuStreamGetCaptureInfo_v3);
PTXEMU_FORWARD_PTSZ(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies);
PTXEMU_FORWARD_PTSZ(cudaStreamUpdateCaptureDependencies_v2, cuStreamUpdateCaptureDependencies_v2);
PTXEMU_FORWARD(cudaGraphGetEdges, cuGraphGetEdges);
PTXEMU_FORWARD(cudaGraphGetEdges_v2, cuGraphGetEdges_v2);
PTXEMU_FORWARD(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies);
PTXEMU_FORWARD(cudaGraphNodeGetDependencies_v2, cuGraphNodeGetDependencies_v2);
PTXEMU_FORWARD(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes);
PTXEMU_FORWARD(cudaGraphNodeGetDependentNodes_v2, cuGraphNodeGetDependentNodes_v2);
PTXEMU_FORWARD(cudaGraphAddDependencies, cuGraphAddDependencies);
PTXEMU_FORWARD(cudaGraphAddDependencies_v2, cuGraphAddDependencies_v2);
PTXEMU_FORWARD(cudaGraphRemoveDependencies, cuGraphRemoveDependencies);
PTXEMU_FORWARD(cudaGraphRemoveDependencies_v2, cuGraphRemoveDependencies_v2);

}  // namespace ptxemu::runtime
