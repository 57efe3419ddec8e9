// The devices, and the context that the runtime uses on each.

#include <atomic>

#include <span>
#include "runtime/entry.hpp"
#include "runtime/registry.hpp"

namespace ptxemu::runtime {
namespace {

// For a thread that has not chosen.
std::atomic<int> first_choice = 0;

// The runtime holds one reference for good.
Context* primary_context(int ordinal) {
  static std::array<std::atomic<Context*>, 32> primaries;
  check(cuDeviceGet(&ordinal, ordinal));
  Context* context = primaries.at(ordinal);
  if (!context) {
    check(cuDevicePrimaryCtxRetain(&context, ordinal));
    if (primaries[ordinal].exchange(context)) check(cuDevicePrimaryCtxRelease_v2(ordinal));
  }
  return context;
}

int current_device() {
  int ordinal = 0;
  return cuCtxGetDevice(&ordinal) == Status::success ? ordinal : first_choice.load();
}

}  // namespace

void provide(Needs needs) {
  static std::atomic<bool> is_admitted = false;
  Context* current = nullptr;
  if (cuCtxGetCurrent(&current) != Status::success) check(cuInit(0));
  if (!is_admitted) check_told(ptxemu_admit_runtime(ptxemu_runtime_release()));
  is_admitted.store(true, std::memory_order_relaxed);
  if (!current && needs == Needs::context) check(cuCtxSetCurrent(primary_context(first_choice)));
}

PTXEMU_ENTRY Status cudaGetDeviceCount(int* count) {
  give(count, 0);
  return Forward<cuDeviceGetCount, Needs::driver>::call(count);
}

PTXEMU_EXPORT_AS(cudaDeviceGetP2PAttribute, Forward<cuDeviceGetP2PAttribute, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetP2PAtomicCapabilities,
                 Forward<cuDeviceGetP2PAtomicCapabilities, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetHostAtomicCapabilities,
                 Forward<cuDeviceGetHostAtomicCapabilities, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetAttribute, Forward<cuDeviceGetAttribute, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetPCIBusId, Forward<cuDeviceGetPCIBusId, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceGetByPCIBusId, Forward<cuDeviceGetByPCIBusId, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceCanAccessPeer, Forward<cuDeviceCanAccessPeer, Needs::driver>::call);

PTXEMU_EXPORT_AS(cudaDeviceRegisterAsyncNotification,
                 Forward<cuDeviceRegisterAsyncNotification, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDeviceUnregisterAsyncNotification,
                 Forward<cuDeviceUnregisterAsyncNotification, Needs::driver>::call);
PTXEMU_FORWARD(cudaDeviceFlushGPUDirectRDMAWrites, cuFlushGPUDirectRDMAWrites);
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

PTXEMU_ENTRY Status cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return enter([&] { return cuCtxEnablePeerAccess(primary_context(peer), flags); });
}

PTXEMU_ENTRY Status cudaDeviceDisablePeerAccess(int peer) {
  return enter([&] { return cuCtxDisablePeerAccess(primary_context(peer)); });
}

PTXEMU_ENTRY Status cudaDeviceGetExecutionCtx(Context** context, int ordinal) {
  return enter(
      [&] {
        out(context) = primary_context(ordinal);
        return Status::success;
      },
      Needs::driver);
}

PTXEMU_ENTRY Status cudaSetValidDevices(const int* ordinals, int count) {
  return enter(
      [&] {
        require(count >= 0 && (ordinals || count == 0));
        for (int ordinal : std::span(ordinals, count)) check(cuDeviceGet(&ordinal, ordinal));
        first_choice = count > 0 ? ordinals[0] : 0;
        return Status::success;
      },
      Needs::driver);
}

PTXEMU_ENTRY Status cudaDriverGetVersion(int* version) { return remember(cuDriverGetVersion(version)); }

PTXEMU_ENTRY Status cudaRuntimeGetVersion(int* version) {
  give(version, ptxemu_runtime_release());
  return remember(version ? Status::success : Status::invalid_value);
}

PTXEMU_ENTRY Status cudaGetDevice(int* ordinal) {
  return enter([&] { return cuDeviceGet(ordinal, current_device()); }, Needs::driver);
}

// They are all alike.
PTXEMU_ENTRY Status cudaChooseDevice(int* ordinal, const void* wishes) {
  return wishes ? cudaGetDevice(ordinal) : remember(Status::invalid_value);
}

PTXEMU_ENTRY Status cudaSetDevice(int ordinal) {
  return enter([&] { return cuCtxSetCurrent(primary_context(ordinal)); }, Needs::driver);
}

PTXEMU_ENTRY Status cudaSetDeviceFlags(unsigned flags) {
  return enter([&] { return cuDevicePrimaryCtxSetFlags_v2(current_device(), flags); });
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
  return enter(
      [&] {
        primary_context(ordinal);
        return flags_count != 0 ? cuDevicePrimaryCtxSetFlags_v2(ordinal, device_flags) : Status::success;
      },
      Needs::driver);
}

PTXEMU_ENTRY Status cudaDeviceReset() {
  return enter([] {
    check(cuDevicePrimaryCtxReset_v2(current_device()));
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
