// Allocations of every kind, and what lies at an address.

#include "driver/abi/sharing_api.hpp"
#include "runtime/copies.hpp"

namespace ptxemu::runtime {
namespace {

struct PointerAttributes {
  enum class Type { unregistered, host, device, managed } type;
  int ordinal;
  Address on_device;
  void* on_host;
};

// Unlike the driver, the runtime allocates nothing, and says that all is well.
Status allocate_nothing(Address* address) {
  out(address) = {};
  return Status::success;
}

}  // namespace

PTXEMU_ENTRY Status cudaMalloc(Address* address, std::size_t bytes) {
  return enter([&] { return bytes == 0 ? allocate_nothing(address) : cuMemAlloc_v2(address, bytes); });
}

PTXEMU_ENTRY Status cudaMallocManaged(Address* address, std::size_t bytes, unsigned attach) {
  return enter(
      [&] { return bytes == 0 ? allocate_nothing(address) : cuMemAllocManaged(address, bytes, attach); });
}

PTXEMU_ENTRY Status cudaMallocPitch(Address* address, std::size_t* pitch, std::size_t width,
                                    std::size_t height) {
  return enter([&] {
    out(pitch) = 0;
    return width == 0 || height == 0 ? allocate_nothing(address)
                                     : cuMemAllocPitch_v2(address, pitch, width, height, 4);
  });
}

PTXEMU_ENTRY Status cudaMalloc3D(PitchedPointer* volume, Extent extent) {
  std::size_t rows = 0;
  if (!volume) return remember(Status::invalid_value);
  if (__builtin_mul_overflow(extent.y, extent.z, &rows)) return remember(Status::out_of_memory);
  *volume = {.width = extent.x, .height = extent.y};
  return cudaMallocPitch(&volume->address, &volume->pitch, extent.x, rows);
}

PTXEMU_ENTRY Status cudaPointerGetAttributes(PointerAttributes* answer, Address address) {
  return enter([&] {
    using enum PointerAttribute;
    unsigned managed = 0;
    const std::array keys{memory_type, device_ordinal, device_pointer, host_pointer, is_managed};
    std::array<void*, keys.size()> places{&out(answer).type, &answer->ordinal, &answer->on_device,
                                          &answer->on_host, &managed};
    check(cuPointerGetAttributes(keys.size(), keys.data(), places.data(), address));
    if (managed != 0) answer->type = PointerAttributes::Type::managed;
    return Status::success;
  });
}

PTXEMU_FORWARD(cudaFree, cuMemFree_v2);
PTXEMU_FORWARD(cudaMemGetInfo, cuMemGetInfo_v2);
PTXEMU_FORWARD(cudaMallocHost, cuMemAllocHost_v2);
PTXEMU_FORWARD(cudaHostAlloc, cuMemHostAlloc);
PTXEMU_FORWARD(cudaFreeHost, cuMemFreeHost);
PTXEMU_FORWARD(cudaHostRegister, cuMemHostRegister_v2);
PTXEMU_FORWARD(cudaHostUnregister, cuMemHostUnregister);
PTXEMU_FORWARD(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2);
PTXEMU_FORWARD(cudaHostGetFlags, cuMemHostGetFlags);

PTXEMU_FORWARD(cudaMemGetLocationInfo, cuMemGetLocationInfo);
PTXEMU_FORWARD(cudaMemRangeGetAttribute, cuMemRangeGetAttribute);
PTXEMU_FORWARD(cudaMemRangeGetAttributes, cuMemRangeGetAttributes);
PTXEMU_FORWARD_PTSZ(cudaMemPrefetchBatchAsync, cuMemPrefetchBatchAsync);
PTXEMU_FORWARD_PTSZ(cudaMemDiscardBatchAsync, cuMemDiscardBatchAsync);
PTXEMU_FORWARD_PTSZ(cudaMemDiscardAndPrefetchBatchAsync, cuMemDiscardAndPrefetchBatchAsync);

PTXEMU_FORWARD_PTSZ(cudaMallocAsync, cuMemAllocAsync);
PTXEMU_FORWARD_PTSZ(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync);
PTXEMU_FORWARD_PTSZ(cudaFreeAsync, cuMemFreeAsync);
PTXEMU_FORWARD(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool);
PTXEMU_FORWARD(cudaDeviceGetMemPool, cuDeviceGetMemPool);
PTXEMU_FORWARD(cudaDeviceSetMemPool, cuDeviceSetMemPool);
PTXEMU_FORWARD(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool);
PTXEMU_FORWARD(cudaMemGetMemPool, cuMemGetMemPool);
PTXEMU_FORWARD(cudaMemSetMemPool, cuMemSetMemPool);
PTXEMU_FORWARD(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute);
PTXEMU_FORWARD(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute);
PTXEMU_FORWARD(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim);
PTXEMU_FORWARD(cudaMemPoolCreate, cuMemPoolCreate);
PTXEMU_FORWARD(cudaMemPoolDestroy, cuMemPoolDestroy);
PTXEMU_FORWARD(cudaMemPoolTrimTo, cuMemPoolTrimTo);
PTXEMU_FORWARD(cudaMemPoolGetAttribute, cuMemPoolGetAttribute);
PTXEMU_FORWARD(cudaMemPoolSetAttribute, cuMemPoolSetAttribute);
PTXEMU_FORWARD(cudaMemPoolGetAccess, cuMemPoolGetAccess);
PTXEMU_FORWARD(cudaMemPoolSetAccess, cuMemPoolSetAccess);

PTXEMU_FORWARD(cudaIpcGetMemHandle, cuIpcGetMemHandle);
PTXEMU_FORWARD(cudaIpcOpenMemHandle, cuIpcOpenMemHandle_v2);
PTXEMU_FORWARD(cudaIpcCloseMemHandle, cuIpcCloseMemHandle);
PTXEMU_FORWARD(cudaMemPoolExportPointer, cuMemPoolExportPointer);
PTXEMU_FORWARD(cudaMemPoolImportPointer, cuMemPoolImportPointer);

PTXEMU_ENTRY Status cudaMemPoolImportFromShareableHandle(Pool** pool, std::intptr_t file, int type,
                                                         unsigned flags) {
  return Forward<cuMemPoolImportFromShareableHandle>::call(pool, file, type, flags);
}

PTXEMU_ENTRY Status cudaMemPoolExportToShareableHandle(int* file, Pool* pool, int type, unsigned flags) {
  return Forward<cuMemPoolExportToShareableHandle>::call(file, pool, type, flags);
}

}  // namespace ptxemu::runtime
