// Kernels: their launches, their attributes and their occupancy; and libraries of them.

#include <cstring>
#include <span>
#include <vector>

#include "runtime/registry.hpp"

namespace ptxemu::runtime {
namespace {

struct Configuration {
  Dim3 grid, block;
  std::size_t shared = 0;
  Stream* stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

// What stands between <<< and >>>. It is a stack, since working out an argument may launch another kernel.
thread_local constinit std::array<Configuration, 32> pending_launches{};
thread_local std::size_t pending_count = 0;

LaunchRequest request_of(const Configuration& given) {
  const auto shared = static_cast<std::uint32_t>(std::min<std::size_t>(given.shared, UINT32_MAX));
  return {given.grid, given.block, shared, given.stream, given.attributes, given.attribute_count};
}

bool exceeds_device(const Configuration& given) {
  const auto most = [](Attribute attribute) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, attribute, 0));
    return static_cast<std::uint32_t>(value);
  };
  using enum Attribute;
  const auto& [grid, block] = std::pair(given.grid, given.block);
  return grid.count() == 0 || block.count() == 0 || block.count() > most(threads_per_block) ||
         block.z > most(block_z) || grid.x > most(grid_x) || grid.y > most(grid_y) || grid.z > most(grid_z);
}

void require_stream_of_current_device(Stream* stream) {
  int own = 0, current = 0;
  if (!stream || cuStreamGetDevice(stream, &own) != Status::success ||
      cuCtxGetDevice(&current) != Status::success)
    return;
  require(own == current, status::invalid_handle, "the stream is of another device than the current one");
}

struct StubLaunch {
  const void* stub;
  Dim3 grid, block;
  void** arguments;
  std::size_t shared;
  Stream* stream;
};

// A GPU before sm_13 takes a float where its kernel has a double.
template <class From, class To>
Status convert_double(void* place) {
  return enter([&] {
    int major = 0, minor = 0;
    require(place != nullptr);
    check(cuDeviceGetAttribute(&major, Attribute::major, 0));
    check(cuDeviceGetAttribute(&minor, Attribute::minor, 0));
    if (major * 10 + minor >= 13) return Status::success;
    From given{};
    std::memcpy(&given, place, sizeof given);
    const auto converted = static_cast<To>(given);
    std::memcpy(place, &converted, sizeof converted);
    return Status::success;
  });
}

struct KernelAttributes {
  std::size_t shared_bytes, const_bytes, local_bytes;
  std::array<int, 13> rest;
};

// The driver's function, which takes a kernel where the runtime takes a stub.
template <auto function>
struct OfStub;
template <class... Rest, Status (*function)(Function*, Rest...)>
struct OfStub<function> {
  static Status call(const void* stub, Rest... rest) {
    return enter([&] { return function(kernel_of(stub), rest...); });
  }
};
template <class Answer, class... Rest, Status (*function)(Answer*, Function*, Rest...)>
struct OfStub<function> {
  static Status call(Answer* answer, const void* stub, Rest... rest) {
    return enter([&] { return function(answer, kernel_of(stub), rest...); });
  }
};

template <auto function>
Status ask_of_clusters(int* answer, const void* stub, const Configuration* given) {
  return enter([&] {
    const LaunchRequest request = request_of(in(given));
    return function(answer, kernel_of(stub), &request);
  });
}

}  // namespace

PTXEMU_ENTRY unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared, Stream* stream) {
  if (pending_count == pending_launches.size())
    return static_cast<unsigned>(refuse(Act::launch, invalid_configuration,
                                        "launches are nested too deeply in each other's arguments"));
  pending_launches[pending_count++] = {grid, block, shared, stream};
  return 0;
}

PTXEMU_ENTRY Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, std::size_t* shared,
                                               Stream** stream) {
  constexpr Status missing_configuration{52};
  if (pending_count == 0)
    return refuse(Act::launch, missing_configuration, "a kernel is called without <<<...>>>");
  const Configuration& top = pending_launches[--pending_count];
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared;
  *stream = top.stream;
  return Status::success;
}

// The stub serves as the handle, so that a fat binary that does not load is reported by each launch.
PTXEMU_ENTRY Status __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return Status::success;
}

PTXEMU_ENTRY Status cudaLaunchKernelExC(const Configuration* given, const void* stub, void** arguments) {
  return enter(Act::launch, [&] {
    const LaunchRequest request = request_of(in(given));
    require_stream_of_current_device(request.stream);
    const Status result = cuLaunchKernelEx(&request, kernel_of(stub, Act::launch), arguments, nullptr);
    return result == Status::invalid_value && exceeds_device(*given) ? invalid_configuration : result;
  });
}

PTXEMU_ENTRY Status cudaLaunchKernelExC_ptsz(const Configuration* given, const void* stub, void** arguments) {
  if (!given) return cudaLaunchKernelExC(given, stub, arguments);
  Configuration own = *given;
  own.stream = on_own_stream(own.stream);
  return cudaLaunchKernelExC(&own, stub, arguments);
}

PTXEMU_ENTRY Status cudaLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments,
                                     std::size_t shared, Stream* stream) {
  const Configuration given{grid, block, shared, stream};
  return cudaLaunchKernelExC(&given, stub, arguments);
}
PTXEMU_EXPORT_PTSZ(cudaLaunchKernel);
PTXEMU_EXPORT_AS(__cudaLaunchKernel, cudaLaunchKernel);
PTXEMU_EXPORT_PTSZ(__cudaLaunchKernel);

PTXEMU_ENTRY Status cudaLaunchCooperativeKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments,
                                                std::size_t shared, Stream* stream) {
  const LaunchAttribute cooperative{LaunchAttribute::Id::cooperative, {1}};
  const Configuration given{grid, block, shared, stream, &cooperative, 1};
  return cudaLaunchKernelExC(&given, stub, arguments);
}
PTXEMU_EXPORT_PTSZ(cudaLaunchCooperativeKernel);

PTXEMU_ENTRY Status cudaLaunchCooperativeKernelMultiDevice(const StubLaunch* given, unsigned count,
                                                           unsigned flags) {
  return enter(Act::launch, [&] {
    std::vector<DeviceLaunch> requests;
    for (const auto& [stub, grid, block, arguments, shared, stream] : std::span(&in(given), count))
      requests.push_back({kernel_of(stub, Act::launch), grid, block, request_of({.shared = shared}).shared,
                          stream, arguments});
    return cuLaunchCooperativeKernelMultiDevice(requests.data(), count, flags);
  });
}

PTXEMU_EXPORT_AS(cudaSetDoubleForDevice, convert_double<double, float>);
PTXEMU_EXPORT_AS(cudaSetDoubleForHost, convert_double<float, double>);

PTXEMU_ENTRY Status cudaGetKernel(Function** kernel, const void* stub) {
  return enter([&] { return cuFuncLoad(out(kernel) = kernel_of(stub)); });
}

PTXEMU_ENTRY Status cudaFuncGetAttributes(KernelAttributes* answer, const void* stub) {
  return enter([&] {
    Function* kernel = kernel_of(stub);
    const auto get = [&](FunctionAttribute attribute) {
      int value = 0;
      const Status result = cuFuncGetAttribute(&value, attribute, kernel);
      check(result == status::invalid_handle ? invalid_device_function : result);
      return value;
    };
    using enum FunctionAttribute;
    out(answer) = {std::size_t(get(shared_bytes)), std::size_t(get(const_bytes)),
                   std::size_t(get(local_bytes))};
    std::ranges::transform(std::array{max_threads, registers, ptx_version, binary_version, cache_mode_ca,
                                      max_dynamic_shared, shared_carveout, cluster_must_be_set, cluster_width,
                                      cluster_height, cluster_depth, cluster_policy, non_portable_cluster},
                           answer->rest.begin(), get);
    return Status::success;
  });
}

PTXEMU_EXPORT_AS(cudaGetFuncBySymbol, OfStub<cuKernelGetFunction>::call);
PTXEMU_EXPORT_AS(cudaFuncSetAttribute, OfStub<cuFuncSetAttribute>::call);
PTXEMU_EXPORT_AS(cudaFuncSetCacheConfig, OfStub<cuFuncSetCacheConfig>::call);
PTXEMU_EXPORT_AS(cudaFuncSetSharedMemConfig, OfStub<cuFuncSetSharedMemConfig>::call);
PTXEMU_EXPORT_AS(cudaFuncGetName, OfStub<cuFuncGetName>::call);
PTXEMU_EXPORT_AS(cudaFuncGetParamInfo, OfStub<cuFuncGetParamInfo>::call);
PTXEMU_EXPORT_AS(cudaFuncGetParamCount, OfStub<cuFuncGetParamCount>::call);

PTXEMU_ENTRY Status cudaKernelSetAttributeForDevice(const void* stub, FunctionAttribute attribute, int value,
                                                    int ordinal) {
  return enter([&] { return cuKernelSetAttribute(attribute, value, kernel_of(stub), ordinal); });
}

PTXEMU_EXPORT_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
                 OfStub<cuOccupancyMaxActiveBlocksPerMultiprocessor>::call);
PTXEMU_EXPORT_AS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                 OfStub<cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags>::call);
PTXEMU_EXPORT_AS(cudaOccupancyAvailableDynamicSMemPerBlock,
                 OfStub<cuOccupancyAvailableDynamicSMemPerBlock>::call);
PTXEMU_EXPORT_AS(cudaOccupancyMaxActiveClusters, ask_of_clusters<cuOccupancyMaxActiveClusters>);
PTXEMU_EXPORT_AS(cudaOccupancyMaxPotentialClusterSize, ask_of_clusters<cuOccupancyMaxPotentialClusterSize>);

PTXEMU_FORWARD(cudaLibraryLoadData, cuLibraryLoadData);
PTXEMU_FORWARD(cudaLibraryLoadFromFile, cuLibraryLoadFromFile);
PTXEMU_FORWARD(cudaLibraryUnload, cuLibraryUnload);
PTXEMU_FORWARD(cudaLibraryGetKernel, cuLibraryGetKernel);
PTXEMU_FORWARD(cudaLibraryGetKernelCount, cuLibraryGetKernelCount);
PTXEMU_FORWARD(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels);
PTXEMU_FORWARD(cudaLibraryGetUnifiedFunction, cuLibraryGetUnifiedFunction);
PTXEMU_FORWARD(cudaLibraryGetGlobal, cuLibraryGetGlobal);
PTXEMU_FORWARD(cudaLibraryGetManaged, cuLibraryGetManaged);

}  // namespace ptxemu::runtime
