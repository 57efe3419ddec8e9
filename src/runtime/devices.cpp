// The device, and the context that the runtime uses on it.

#include <atomic>

#include "runtime/entry.hpp"
#include "runtime/registry.hpp"

namespace ptxemu::runtime {
namespace {

// The runtime holds one reference for good.
void use_primary_context() {
  static std::atomic<Context*> primary;
  Context* context = primary;
  if (!context) {
    check(cuDevicePrimaryCtxRetain(&context, 0));
    if (primary.exchange(context)) check(cuDevicePrimaryCtxRelease_v2(0));
  }
  check(cuCtxSetCurrent(context));
}

}  // namespace

void provide(Needs needs) {
  Context* current = nullptr;
  if (cuCtxGetCurrent(&current) != Status::success) check(cuInit(0));
  if (!current && needs == Needs::context) use_primary_context();
}

PTXEMU_EXPORT_AS(cudaGetDeviceCount, Forward<cuDeviceGetCount, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetAttribute, Forward<cuDeviceGetAttribute, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetPCIBusId, Forward<cuDeviceGetPCIBusId, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetByPCIBusId, Forward<cuDeviceGetByPCIBusId, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceCanAccessPeer, Forward<cuDeviceCanAccessPeer, Needs::driver>::call);

PTXEMU_FORWARD(cudaDeviceSynchronize, cuCtxSynchronize);
PTXEMU_FORWARD(cudaDeviceGetLimit, cuCtxGetLimit);
PTXEMU_FORWARD(cudaDeviceSetLimit, cuCtxSetLimit);
PTXEMU_FORWARD(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig);
PTXEMU_FORWARD(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig);
PTXEMU_FORWARD(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig);
PTXEMU_FORWARD(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig);
PTXEMU_FORWARD(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange);
PTXEMU_FORWARD(cudaCtxResetPersistingL2Cache, cuCtxResetPersistingL2Cache);
PTXEMU_FORWARD(cudaProfilerStart, cuCtxResetPersistingL2Cache);
PTXEMU_FORWARD(cudaProfilerStop, cuCtxResetPersistingL2Cache);

// There is one device, and it is not its own peer.
PTXEMU_ENTRY Status cudaDeviceEnablePeerAccess() { return remember(status::invalid_device); }
PTXEMU_EXPORT_AS(cudaDeviceDisablePeerAccess, cudaDeviceEnablePeerAccess);
PTXEMU_EXPORT_AS(cudaDeviceGetP2PAttribute, cudaDeviceEnablePeerAccess);

PTXEMU_ENTRY Status cudaDriverGetVersion(int* version) { return remember(cuDriverGetVersion(version)); }

PTXEMU_ENTRY Status cudaRuntimeGetVersion(int* version) {
  give(version, ptxemu_runtime_release());
  return remember(version ? Status::success : Status::invalid_value);
}

PTXEMU_ENTRY Status cudaGetDevice(int* ordinal) {
  return enter([&] { return cuDeviceGet(ordinal, 0); }, Needs::driver);
}

PTXEMU_ENTRY Status cudaChooseDevice(int* ordinal, const void*) { return cudaGetDevice(ordinal); }

PTXEMU_ENTRY Status cudaSetDevice(int ordinal) {
  return enter([&] {
    check(cuDeviceGet(&ordinal, ordinal));
    use_primary_context();
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaSetDeviceFlags(unsigned flags) {
  return enter([&] { return cuDevicePrimaryCtxSetFlags_v2(0, flags); });
}

PTXEMU_ENTRY Status cudaGetDeviceFlags(unsigned* flags) {
  constexpr unsigned maps_host_memory = 8;
  return enter([&] {
    check(cuCtxGetFlags(flags));
    *flags |= maps_host_memory;
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaInitDevice(int ordinal, unsigned device_flags, unsigned flags_count) {
  return enter([&] {
    check(cuDeviceGet(&ordinal, ordinal));
    return flags_count != 0 ? cuDevicePrimaryCtxSetFlags_v2(ordinal, device_flags) : Status::success;
  });
}

PTXEMU_ENTRY Status cudaDeviceReset() {
  return enter([] {
    check(cuDevicePrimaryCtxReset_v2(0));
    relocate_managed_variables();
    return Status::success;
  });
}

PTXEMU_ENTRY Status cudaGetDriverEntryPointByVersion(const char* name, void** function, int version,
                                                     std::uint64_t flags, Lookup* lookup) {
  return remember(cuGetProcAddress_v2(name, function, version, flags, lookup));
}

PTXEMU_ENTRY Status cudaGetDriverEntryPointByVersion_ptsz(const char* name, void** function, int version,
                                                          std::uint64_t flags, Lookup* lookup) {
  constexpr std::uint64_t per_thread = 2;
  return cudaGetDriverEntryPointByVersion(name, function, version, flags == 0 ? per_thread : flags, lookup);
}

PTXEMU_ENTRY Status cudaGetDriverEntryPoint(const char* name, void** function, std::uint64_t flags,
                                            Lookup* lookup) {
  return cudaGetDriverEntryPointByVersion(name, function, ptxemu_runtime_release(), flags, lookup);
}

PTXEMU_ENTRY Status cudaGetDriverEntryPoint_ptsz(const char* name, void** function, std::uint64_t flags,
                                                 Lookup* lookup) {
  return cudaGetDriverEntryPointByVersion_ptsz(name, function, ptxemu_runtime_release(), flags, lookup);
}

// The names of CUDA 3, which CUDA 12 still has.
PTXEMU_EXPORT_AS(cudaThreadExit, cudaDeviceReset);
PTXEMU_FORWARD(cudaThreadSynchronize, cuCtxSynchronize);
PTXEMU_FORWARD(cudaThreadGetLimit, cuCtxGetLimit);
PTXEMU_FORWARD(cudaThreadSetLimit, cuCtxSetLimit);
PTXEMU_FORWARD(cudaThreadGetCacheConfig, cuCtxGetCacheConfig);
PTXEMU_FORWARD(cudaThreadSetCacheConfig, cuCtxSetCacheConfig);

}  // namespace ptxemu::runtime
