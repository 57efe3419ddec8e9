// The functions of the driver API that the runtime and the tests call, under the files that define them.
#pragma once

#include "driver/abi/attributes.hpp"
#include "driver/abi/calls.hpp"
#include "driver/abi/exports.hpp"

namespace ptxemu::driver {
#pragma GCC visibility push(default)
extern "C" {

// allocations.cpp
Status cuMemGetInfo_v2(std::size_t* available, std::size_t* total);
Status cuMemAlloc_v2(Address* address, std::size_t bytes);
Status cuMemAllocPitch_v2(Address* address, std::size_t* pitch, std::size_t width_bytes, std::size_t height,
                          unsigned element_bytes);
Status cuMemAllocManaged(Address* address, std::size_t bytes, unsigned attach);
Status cuMemFree_v2(Address address);
Status cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned flags);
Status cuMemAllocHost_v2(void** pointer, std::size_t bytes);
Status cuMemFreeHost(void* pointer);
Status cuMemHostRegister_v2(void* pointer, std::size_t bytes, unsigned flags);
Status cuMemHostUnregister(void* pointer);
Status cuMemHostGetDevicePointer_v2(Address* address, void* pointer, unsigned flags);
Status cuMemHostGetFlags(unsigned* flags, void* pointer);

// batches.cpp
Status cuMemcpyBatchAsync_v2(const Address* to, const Address* from, const std::size_t* bytes,
                             std::size_t count, const CopyAttributes* attributes, const std::size_t* firsts,
                             std::size_t attribute_count, Stream* stream);
Status cuMemcpy3DBatchAsync_v2(std::size_t count, const BatchCopy* copies, std::uint64_t flags,
                               Stream* stream);
Status cuMemcpyWithAttributesAsync(Address to, Address from, std::size_t bytes,
                                   const CopyAttributes* attributes, Stream* stream);
Status cuMemcpy3DWithAttributesAsync(const BatchCopy* copy, std::uint64_t flags, Stream* stream);
Status cuMemcpyBatchAsync(const Address* to, const Address* from, const std::size_t* bytes, std::size_t count,
                          const CopyAttributes* attributes, const std::size_t* firsts,
                          std::size_t attribute_count, std::size_t* failed, Stream* stream);
Status cuMemcpy3DBatchAsync(std::size_t count, const BatchCopy* copies, std::size_t* failed,
                            std::uint64_t flags, Stream* stream);

// contexts.cpp
Status cuDevicePrimaryCtxRetain(Context** context, int ordinal);
Status cuDevicePrimaryCtxRelease_v2(int ordinal);
Status cuDevicePrimaryCtxReset_v2(int ordinal);
Status cuDevicePrimaryCtxSetFlags_v2(int ordinal, unsigned flags);
Status cuCtxCreate_v2(Context** context, unsigned flags, int ordinal);
Status cuCtxCreate_v3(Context** context, void*, int affinities, unsigned flags, int ordinal);
Status cuCtxDestroy_v2(Context* context);
Status cuCtxSetCurrent(Context* context);
Status cuCtxGetCurrent(Context** context);
Status cuCtxGetDevice(int* ordinal);
Status cuCtxEnablePeerAccess(Context* peer, unsigned flags);
Status cuCtxDisablePeerAccess(Context* peer);
Status cuDevicePrimaryCtxGetState(int ordinal, unsigned* flags, int* active);
Status cuCtxSynchronize();
Status cuCtxSynchronize_v2(Context* handle);
Status cuCtxPushCurrent_v2(Context* context);
Status cuCtxPopCurrent_v2(Context** context);
Status cuCtxGetDevice_v2(int* ordinal, Context* context);
Status cuCtxGetId(Context* context, std::uint64_t* id);
Status cuCtxGetFlags(unsigned* flags);
Status cuCtxGetLimit(std::size_t* value, int limit);
Status cuCtxSetLimit(int limit, std::size_t value);
Status cuCtxGetCacheConfig(int* config);
Status cuCtxSetCacheConfig(int config);
Status cuCtxGetSharedMemConfig(int* config);
Status cuCtxSetSharedMemConfig(int config);
Status cuCtxResetPersistingL2Cache();

// copies.cpp
Status cuMemcpyAsync(Address to, Address from, std::size_t bytes, Stream* stream);
Status cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t bytes, Stream* stream);
Status cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t bytes, Stream* stream);
Status cuMemcpy3DAsync_v2(const Copy* copy, Stream* stream);
Status cuMemsetD2D8Async(Address to, std::size_t pitch, std::uint8_t value, std::size_t width,
                         std::size_t height, Stream* stream);

// devices.cpp
Status cuDeviceGetCount(int* count);
Status cuDeviceGet(int* handle, int ordinal);
Status cuDeviceGetName(char* name, int room, int ordinal);
Status cuDeviceGetUuid_v2(Uuid* uuid, int ordinal);
Status cuDeviceTotalMem_v2(std::size_t* bytes, int ordinal);
Status cuDeviceGetAttribute(int* value, Attribute attribute, int ordinal);
Status cuDeviceGetPCIBusId(char* text, int room, int ordinal);
Status cuDeviceGetByPCIBusId(int* handle, const char* text);
Status cuDeviceCanAccessPeer(int* can, int ordinal, int peer);
Status cuDeviceGetP2PAttribute(int* value, int attribute, int ordinal, int peer);
Status cuDeviceGetP2PAtomicCapabilities(unsigned* answers, const int* operations, unsigned count, int ordinal,
                                        int peer);
Status cuDeviceGetHostAtomicCapabilities(unsigned* answers, const int* operations, unsigned count,
                                         int ordinal);
Status cuFlushGPUDirectRDMAWrites(int target, int scope);

// events.cpp
Status cuCtxRecordEvent(Context* context, Event* event);
Status cuCtxWaitEvent(Context* context, Event* event);
Status cuEventCreate(Event** event, unsigned flags);
Status cuEventDestroy_v2(Event* event);
Status cuEventRecordWithFlags(Event* event, Stream* stream, unsigned flags);
Status cuEventRecord(Event* event, Stream* stream);
Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags);
Status cuEventQuery(Event* event);
Status cuEventSynchronize(Event* event);
Status cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end);

// executables.cpp
Status cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, std::uint64_t flags);
Status cuGraphInstantiateWithParams(Executable** executable, Graph* graph, InstantiateRequest* request);
Status cuGraphExecDestroy(Executable* executable);
Status cuGraphExecGetFlags(Executable* executable, std::uint64_t* flags);

Status cuGraphUpload(Executable* executable, Stream* stream);
Status cuGraphExecUpdate_v2(Executable* executable, Graph* graph, UpdateReport* report);
Status cuGraphNodeSetEnabled(Executable* executable, Node* node, unsigned enabled);
Status cuGraphNodeGetEnabled(Executable* executable, Node* node, unsigned* enabled);

// functions.cpp
Status cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function* function);
Status cuFuncSetAttribute(Function* function, FunctionAttribute attribute, int value);
Status cuKernelSetAttribute(FunctionAttribute attribute, int value, Function* kernel, int ordinal);
Status cuFuncGetName(const char** name, Function* function);
Status cuFuncGetParamInfo(Function* function, std::size_t index, std::size_t* offset, std::size_t* bytes);
Status cuFuncLoad(Function* function);
Status cuFuncGetParamCount(Function* function, std::size_t* count);
Status cuFuncSetCacheConfig(Function* function, int preference);
Status cuFuncSetSharedMemConfig(Function* function, int preference);

// dot.cpp and graph_launch.cpp
Status cuGraphDebugDotPrint(Graph* graph, const char* path, unsigned flags);
Status cuGraphLaunch(Executable* executable, Stream* handle);
Status cuGraphConditionalHandleCreate(std::uint64_t* handle, Graph* graph, Context* context,
                                      std::uint32_t first_value, unsigned has_first_value);

// graph_nodes.cpp
Status cuGraphAddMemAllocNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                              AllocationNode* request);
Status cuGraphNodeGetType(Node* node, int* type);
Status cuGraphAddNode_v2(Node** node, Graph* graph, Node* const* dependencies, const EdgeData* edges,
                         std::size_t count, NodeParameters* given);
Status cuGraphNodeGetParams(Node* node, NodeParameters* answer);
Status cuGraphNodeSetParams(Node* node, const NodeParameters* given);
Status cuGraphExecNodeSetParams(Executable* executable, Node* node, const NodeParameters* given);
Status cuGraphMemcpyNodeGetParams(Node* node, Copy* work);
Status cuGraphMemAllocNodeGetParams(Node* node, AllocationNode* answer);
Status cuGraphMemFreeNodeGetParams(Node* node, Address* answer);
Status cuGraphKernelNodeGetAttribute(Node* node, LaunchAttribute::Id id, AttributeValue* value);
Status cuGraphKernelNodeCopyAttributes(Node* to, Node* from);
Status cuGraphChildGraphNodeGetGraph(Node* node, Graph** graph);
Status cuGraphKernelNodeGetParams(Node* node, KernelNode* answer);
Status cuGraphKernelNodeSetAttribute(Node* node, LaunchAttribute::Id id, const AttributeValue* value);
Status cuGraphAddEmptyNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count);
Status cuGraphAddMemFreeNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                             Address address);
Status cuGraphAddChildGraphNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                                Graph* child);
Status cuGraphExecChildGraphNodeSetParams(Executable* executable, Node* node, Graph* child);
Status cuGraphAddKernelNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                            const KernelNode* work);
Status cuGraphKernelNodeSetParams(Node* node, const KernelNode* work);
Status cuGraphExecKernelNodeSetParams(Executable* executable, Node* node, const KernelNode* work);
Status cuGraphAddMemcpyNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                            const Copy* work, Context* context);
Status cuGraphMemcpyNodeSetParams(Node* node, const Copy* work);
Status cuGraphExecMemcpyNodeSetParams(Executable* executable, Node* node, const Copy* work, Context* context);
Status cuGraphAddMemsetNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                            const Fill* work, Context* context);
Status cuGraphMemsetNodeSetParams(Node* node, const Fill* work);
Status cuGraphExecMemsetNodeSetParams(Executable* executable, Node* node, const Fill* work, Context* context);
Status cuGraphMemsetNodeGetParams(Node* node, Fill* work);
Status cuGraphAddHostNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                          const HostCall* work);
Status cuGraphHostNodeSetParams(Node* node, const HostCall* work);
Status cuGraphExecHostNodeSetParams(Executable* executable, Node* node, const HostCall* work);
Status cuGraphHostNodeGetParams(Node* node, HostCall* work);
Status cuGraphAddEventRecordNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                                 Event* event);
Status cuGraphEventRecordNodeGetEvent(Node* node, Event** event);
Status cuGraphEventRecordNodeSetEvent(Node* node, Event* event);
Status cuGraphExecEventRecordNodeSetEvent(Executable* executable, Node* node, Event* event);
Status cuGraphAddEventWaitNode(Node** node, Graph* graph, Node* const* dependencies, std::size_t count,
                               Event* event);
Status cuGraphEventWaitNodeGetEvent(Node* node, Event** event);
Status cuGraphEventWaitNodeSetEvent(Node* node, Event* event);
Status cuGraphExecEventWaitNodeSetEvent(Executable* executable, Node* node, Event* event);

// graphs.cpp
Status cuGraphCreate(Graph** graph, unsigned flags);
Status cuGraphClone(Graph** clone, Graph* original);
Status cuGraphNodeFindInClone(Node** copy, Node* original, Graph* clone);
Status cuGraphDestroy(Graph* graph);
Status cuGraphDestroyNode(Node* node);
Status cuGraphGetId(Graph* graph, unsigned* id);
Status cuGraphExecGetId(Executable* executable, unsigned* id);
Status cuGraphNodeGetContainingGraph(Node* node, Graph** graph);
Status cuGraphNodeGetLocalId(Node* node, unsigned* id);
Status cuGraphNodeGetToolsId(Node* node, std::uint64_t* id);
Status cuGraphGetNodes(Graph* graph, Node** nodes, std::size_t* count);
Status cuGraphGetRootNodes(Graph* graph, Node** nodes, std::size_t* count);
Status cuGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* edges, std::size_t* count);
Status cuGraphNodeGetDependencies_v2(Node* node, Node** nodes, EdgeData* edges, std::size_t* count);
Status cuGraphNodeGetDependentNodes_v2(Node* node, Node** nodes, EdgeData* edges, std::size_t* count);
Status cuGraphGetEdges(Graph* graph, Node** from, Node** to, std::size_t* count);
Status cuGraphNodeGetDependencies(Node* node, Node** nodes, std::size_t* count);
Status cuGraphNodeGetDependentNodes(Node* node, Node** nodes, std::size_t* count);
Status cuGraphAddDependencies(Graph* graph, Node* const* from, Node* const* to, std::size_t count);
Status cuGraphRemoveDependencies(Graph* graph, Node* const* from, Node* const* to, std::size_t count);
Status cuGraphAddDependencies_v2(Graph* graph, Node* const* from, Node* const* to, const EdgeData* edges,
                                 std::size_t count);
Status cuGraphRemoveDependencies_v2(Graph* graph, Node* const* from, Node* const* to, const EdgeData* edges,
                                    std::size_t count);

// launches.cpp
Status cuLaunchKernelEx(const LaunchRequest* request, Function* function, void** arguments, void** extra);
Status cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared, Stream* stream, void** arguments,
                      void** extra);

// linking.cpp
Status cuLinkCreate_v2(unsigned count, const int* keys, void** values, Link** link);
Status cuLinkAddData_v2(Link* link, int kind, const void* data, std::size_t bytes, const char* name, unsigned,
                        const int*, void**);
Status cuLinkComplete(Link* link, void** image, std::size_t* bytes);
Status cuLinkDestroy(Link* link);

// logs.cpp
Status cuLogsRegisterCallback(LogFunction function, void* data, std::uintptr_t* handle);
Status cuLogsUnregisterCallback(std::uintptr_t handle);
Status cuLogsCurrent(unsigned* next, unsigned flags);
Status cuLogsDumpToFile(unsigned* next, const char* path, unsigned flags);
Status cuLogsDumpToMemory(unsigned* next, char* buffer, std::size_t* size, unsigned flags);

// multi_device_launch.cpp
Status cuLaunchCooperativeKernelMultiDevice(const DeviceLaunch* requests, unsigned count, unsigned flags);

// modules.cpp
Status cuLibraryGetUnifiedFunction(void** function, Library* library, const char* name);
Status cuModuleLoadDataEx(LoadedModule** module, const void* image, unsigned count, const int* keys,
                          void** values);
Status cuModuleLoadData(LoadedModule** module, const void* image);
Status cuLibraryLoadData(Library** library, const void* image, const int* keys, void** values, unsigned count,
                         const int*, void**, unsigned);
Status cuLibraryLoadFromFile(Library** library, const char* path, const int* keys, void** values,
                             unsigned count, const int*, void**, unsigned);
Status cuLibraryUnload(Library* library);
Status cuLibraryGetGlobal(Address* address, std::size_t* bytes, Library* library, const char* name);
Status cuLibraryGetManaged(Address* address, std::size_t* bytes, Library* library, const char* name);
Status cuKernelGetFunction(Function** function, Function* kernel);
Status cuModuleGetFunction(Function** function, LoadedModule* module, const char* name);
Status cuLibraryGetKernel(Function** kernel, Library* library, const char* name);
Status cuLibraryGetKernelCount(unsigned* count, Library* library);
Status cuLibraryEnumerateKernels(Function** kernels, unsigned room, Library* library);

// occupancy.cpp
Status cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Function* function, int threads,
                                                            std::size_t shared, unsigned flags);
Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function, int threads,
                                                   std::size_t shared);
Status cuOccupancyMaxPotentialBlockSize(int* grid, int* block, Function* handle,
                                        std::size_t (*shared_for)(int), std::size_t shared, int most_threads);
Status cuOccupancyAvailableDynamicSMemPerBlock(std::size_t* shared, Function* handle, int blocks,
                                               int threads);
Status cuOccupancyMaxActiveClusters(int* clusters, Function* handle, const LaunchRequest* request);
Status cuOccupancyMaxPotentialClusterSize(int* size, Function* handle, const LaunchRequest*);

// pointers.cpp
Status cuPointerGetAttributes(unsigned count, const PointerAttribute* attributes, void** values,
                              Address address);
Status cuMemGetAddressRange_v2(Address* start, std::size_t* bytes, Address address);

// advice.cpp
Status cuMemGetLocationInfo(Address address, std::size_t bytes, std::size_t region, std::size_t sample,
                            MemoryLocation* locations);
Status cuMemRangeGetAttribute(int* answer, std::size_t room, int attribute, Address address,
                              std::size_t bytes);
Status cuMemRangeGetAttributes(int* const* answers, const std::size_t* rooms, const int* attributes,
                               std::size_t count, Address address, std::size_t bytes);
Status cuMemPrefetchBatchAsync(const Address* addresses, const std::size_t* bytes, std::size_t count,
                               const MemoryLocation* locations, const std::size_t* firsts,
                               std::size_t location_count, std::uint64_t flags, Stream* handle);
Status cuMemDiscardAndPrefetchBatchAsync(const Address* addresses, const std::size_t* bytes,
                                         std::size_t count, const MemoryLocation* locations,
                                         const std::size_t* firsts, std::size_t location_count,
                                         std::uint64_t flags, Stream* handle);
Status cuMemDiscardBatchAsync(const Address* addresses, const std::size_t* bytes, std::size_t count,
                              std::uint64_t flags, Stream* stream);
Status cuMemAdvise_v2(Address address, std::size_t bytes, int advice, MemoryLocation location);
Status cuMemAdvise(Address address, std::size_t bytes, int advice, int ordinal);
Status cuMemPrefetchAsync_v2(Address address, std::size_t bytes, MemoryLocation location, unsigned flags,
                             Stream* stream);
Status cuMemPrefetchAsync(Address address, std::size_t bytes, int ordinal, Stream* stream);
Status cuStreamAttachMemAsync(Stream* stream, Address address, std::size_t bytes, unsigned attach);

// pools.cpp
Status cuMemAllocAsync(Address* address, std::size_t bytes, Stream* stream);
Status cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Pool* pool, Stream* stream);
Status cuMemFreeAsync(Address address, Stream* stream);
Status cuDeviceGetDefaultMemPool(Pool** pool, int ordinal);
Status cuDeviceGetMemPool(Pool** pool, int ordinal);
Status cuDeviceSetMemPool(int ordinal, Pool* pool);
Status cuMemGetDefaultMemPool(Pool** pool, const MemoryLocation* location, AllocationType type);
Status cuMemGetMemPool(Pool** pool, const MemoryLocation* location, AllocationType type);
Status cuMemSetMemPool(const MemoryLocation* location, AllocationType type, Pool* pool);
Status cuDeviceGetGraphMemAttribute(int ordinal, int attribute, std::uint64_t* value);
Status cuDeviceSetGraphMemAttribute(int ordinal, int attribute, const std::uint64_t* value);
Status cuDeviceGraphMemTrim(int ordinal);
Status cuMemPoolCreate(Pool** pool, const PoolRequest* properties);
Status cuMemPoolDestroy(Pool* pool);
Status cuMemPoolTrimTo(Pool* pool, std::size_t);
Status cuMemPoolGetAttribute(Pool* handle, int attribute, void* value);
Status cuMemPoolSetAttribute(Pool* handle, int attribute, void* value);
Status cuMemPoolSetAccess(Pool* pool, const AccessRule* rules, std::size_t count);
Status cuMemPoolGetAccess(int* access, Pool* pool, const MemoryLocation* location);

// staged_launches.cpp
Status cuFuncSetBlockShape(Function* function, unsigned x, unsigned y, unsigned z);
Status cuParamSetv(Function* function, unsigned offset, const void* value, unsigned bytes);
Status cuParamSeti(Function* function, unsigned offset, unsigned value);
Status cuLaunch(Function* function);

// refusals.cpp and registered.cpp, which serve only our own runtime
// Tells of a call that the runtime itself refuses. `why` may be null.
Status ptxemu_refuse(Act act, Status status, const char* why);
// The fat binaries that nvcc's code registers, by their wrappers.
void ptxemu_register_code(const void* wrapper) noexcept;
void ptxemu_unregister_code(const void* wrapper) noexcept;
// Loads one, on behalf of a call that needs its `kernel` (or null). Each such call is told of a refusal.
Status ptxemu_load_registered(Library** library, const void* wrapper, Act act, const char* kernel);

// start.cpp
Status cuInit(unsigned flags);
// Fails if the driver is too old for a runtime of that release, such as 13000.
Status ptxemu_admit_runtime(int release);
Status cuDriverGetVersion(int* version);
Status cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                           Lookup* lookup);

// stream_capture.cpp
Status cuStreamBeginCapture_v2(Stream* stream, CaptureMode mode);
Status cuStreamBeginCaptureToGraph(Stream* handle, Graph* graph, Node* const* dependencies, const EdgeData*,
                                   std::size_t count, CaptureMode mode);
Status cuStreamBeginRecaptureToGraph(Stream* handle, CaptureMode mode, Graph* graph, RecaptureCallback hears,
                                     void* data);
Status cuStreamEndCapture(Stream* handle, Graph** graph);
Status cuStreamGetCaptureInfo_v3(Stream* handle, CaptureStatus* answer, std::uint64_t* id, Graph** graph,
                                 Node* const** frontier, const EdgeData** edges, std::size_t* count);
Status cuStreamGetCaptureInfo_v2(Stream* stream, CaptureStatus* answer, std::uint64_t* id, Graph** graph,
                                 Node* const** frontier, std::size_t* count);
Status cuStreamGetCaptureInfo(Stream* stream, CaptureStatus* answer, std::uint64_t* id);
Status cuStreamIsCapturing(Stream* stream, CaptureStatus* answer);
Status cuStreamUpdateCaptureDependencies_v2(Stream* handle, Node* const* nodes, const EdgeData*,
                                            std::size_t count, unsigned replace);
Status cuStreamUpdateCaptureDependencies(Stream* stream, Node* const* nodes, std::size_t count,
                                         unsigned replace);
Status cuThreadExchangeStreamCaptureMode(CaptureMode* mode);

// streams.cpp
Status cuStreamCreateWithPriority(Stream** stream, unsigned flags, int priority);
Status cuStreamCreate(Stream** stream, unsigned flags);
Status cuStreamDestroy_v2(Stream* stream);
Status cuCtxGetStreamPriorityRange(int* lowest, int* highest);
Status cuStreamQuery(Stream* stream);
Status cuStreamSynchronize(Stream* handle);
Status cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* data);
Status cuStreamAddCallback(Stream* handle, StreamCallback callback, void* data, unsigned flags);
Status cuStreamGetFlags(Stream* handle, unsigned* flags);
Status cuStreamGetPriority(Stream* handle, int* priority);
Status cuStreamGetId(Stream* handle, std::uint64_t* id);
Status cuStreamGetDevice(Stream* handle, int* ordinal);
Status cuStreamGetAttribute(Stream* handle, int attribute, AttributeValue* value);
Status cuStreamSetAttribute(Stream* stream, int attribute, const AttributeValue* value);
Status cuStreamCopyAttributes(Stream* to, Stream* from);

// subscriptions.cpp
Status cuDeviceRegisterAsyncNotification(int ordinal, const void* function, void*, Subscription** handle);
Status cuDeviceUnregisterAsyncNotification(int ordinal, Subscription* handle);

// user_objects.cpp
Status cuUserObjectCreate(UserObject** object, void* data, void (*destroy)(void*), unsigned count,
                          unsigned flags);
Status cuUserObjectRetain(UserObject* object, unsigned count);
Status cuUserObjectRelease(UserObject* object, unsigned count);
Status cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned count, unsigned moves);
Status cuGraphReleaseUserObject(Graph* graph, UserObject* object, unsigned count);

// values.cpp
Status cuStreamBatchMemOp_v2(Stream* handle, unsigned count, const ValueOperation* operations,
                             unsigned flags);

// virtual_memory.cpp
Status cuMemAddressReserve(Address* start, std::size_t bytes, std::size_t alignment, Address,
                           std::uint64_t flags);
Status cuMemAddressFree(Address start, std::size_t bytes);
Status cuMemCreate(PhysicalMemory** memory, std::size_t bytes, const PoolProperties* properties,
                   std::uint64_t flags);
Status cuMemRelease(PhysicalMemory* memory);
Status cuMemMap(Address start, std::size_t bytes, std::size_t offset, PhysicalMemory* memory,
                std::uint64_t flags);
Status cuMemUnmap(Address start, std::size_t bytes);
Status cuMemSetAccess(Address start, std::size_t bytes, const AccessRule* rules, std::size_t count);
}
#pragma GCC visibility pop
}  // namespace ptxemu::driver
