// What libcudart.so.13 has of its own: the plain names now stand for the newest forms.

#include "runtime/entry.hpp"

namespace ptxemu::runtime {

int ptxemu_runtime_release() { return 13000; }

PTXEMU_FORWARD(cudaMemAdvise, cuMemAdvise_v2);
PTXEMU_EXPORT_AS(cudaGraphAddNode, add_any_node);
PTXEMU_FORWARD_PTSZ(cudaMemcpyBatchAsync, cuMemcpyBatchAsync_v2);
PTXEMU_FORWARD_PTSZ(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v2);
PTXEMU_FORWARD_PTSZ(cudaMemPrefetchAsync, cuMemPrefetchAsync_v2);
PTXEMU_FORWARD_PTSZ(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo_v3);
PTXEMU_FORWARD_PTSZ(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v2);
PTXEMU_FORWARD(cudaGraphGetEdges, cuGraphGetEdges_v2);
PTXEMU_FORWARD(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies_v2);
PTXEMU_FORWARD(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes_v2);
PTXEMU_FORWARD(cudaGraphAddDependencies, cuGraphAddDependencies_v2);
PTXEMU_FORWARD(cudaGraphRemoveDependencies, cuGraphRemoveDependencies_v2);

}  // namespace ptxemu::runtime
