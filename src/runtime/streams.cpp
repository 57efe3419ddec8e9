// Streams, their capture, and events.

#include "driver/abi/sharing_api.hpp"
#include "runtime/entry.hpp"

namespace ptxemu::runtime {

PTXEMU_ENTRY Status cudaStreamCreate(Stream** stream) { return Forward<cuStreamCreate>::call(stream, 0); }
PTXEMU_FORWARD(cudaStreamCreateWithFlags, cuStreamCreate);
PTXEMU_FORWARD(cudaStreamCreateWithPriority, cuStreamCreateWithPriority);
PTXEMU_FORWARD(cudaStreamDestroy, cuStreamDestroy_v2);
PTXEMU_FORWARD_PTSZ(cudaStreamSynchronize, cuStreamSynchronize);
PTXEMU_FORWARD_PTSZ(cudaStreamQuery, cuStreamQuery);
PTXEMU_FORWARD_PTSZ(cudaStreamWaitEvent, cuStreamWaitEvent);
PTXEMU_FORWARD_PTSZ(cudaStreamAddCallback, cuStreamAddCallback);
PTXEMU_FORWARD_PTSZ(cudaLaunchHostFunc, cuLaunchHostFunc);
PTXEMU_FORWARD_PTSZ(cudaLaunchHostFunc_v2, cuLaunchHostFunc);
PTXEMU_FORWARD_PTSZ(cudaStreamAttachMemAsync, cuStreamAttachMemAsync);
PTXEMU_FORWARD_PTSZ(cudaStreamGetFlags, cuStreamGetFlags);
PTXEMU_FORWARD_PTSZ(cudaStreamGetPriority, cuStreamGetPriority);
PTXEMU_FORWARD_PTSZ(cudaStreamGetId, cuStreamGetId);
PTXEMU_FORWARD_PTSZ(cudaStreamGetDevice, cuStreamGetDevice);
PTXEMU_FORWARD_PTSZ(cudaStreamGetAttribute, cuStreamGetAttribute);
PTXEMU_FORWARD_PTSZ(cudaStreamSetAttribute, cuStreamSetAttribute);
PTXEMU_FORWARD_PTSZ(cudaStreamCopyAttributes, cuStreamCopyAttributes);

PTXEMU_FORWARD_PTSZ(cudaStreamBeginCapture, cuStreamBeginCapture_v2);
PTXEMU_FORWARD_PTSZ(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph);
PTXEMU_FORWARD_PTSZ(cudaStreamEndCapture, cuStreamEndCapture);
PTXEMU_FORWARD_PTSZ(cudaStreamIsCapturing, cuStreamIsCapturing);
PTXEMU_FORWARD(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode);

PTXEMU_ENTRY Status cudaEventCreate(Event** event) { return Forward<cuEventCreate>::call(event, 0); }
PTXEMU_FORWARD(cudaEventCreateWithFlags, cuEventCreate);
PTXEMU_FORWARD(cudaEventDestroy, cuEventDestroy_v2);
PTXEMU_FORWARD_PTSZ(cudaEventRecord, cuEventRecord);
PTXEMU_FORWARD_PTSZ(cudaEventRecordWithFlags, cuEventRecordWithFlags);
PTXEMU_FORWARD(cudaEventSynchronize, cuEventSynchronize);
PTXEMU_FORWARD(cudaEventQuery, cuEventQuery);
PTXEMU_FORWARD(cudaEventElapsedTime, cuEventElapsedTime_v2);
PTXEMU_FORWARD(cudaIpcGetEventHandle, cuIpcGetEventHandle);
PTXEMU_FORWARD(cudaIpcOpenEventHandle, cuIpcOpenEventHandle);

}  // namespace ptxemu::runtime
