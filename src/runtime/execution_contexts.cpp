// Execution contexts, whose handles are the driver's contexts, and the resources that they have.

#include "driver/abi/resource_api.hpp"
#include "runtime/entry.hpp"

namespace ptxemu::runtime {
namespace {

// Null does not stand for the current context here.
template <auto function>
struct OfExecutionContext;
template <class... Rest, Status (*function)(Context*, Rest...)>
struct OfExecutionContext<function> {
  static Status call(Context* context, Rest... rest) {
    return enter([&] { return context ? function(context, rest...) : Status::invalid_value; }, Needs::driver);
  }
};

Status destroy_green(Context* context) {
  GreenContext* green = nullptr;
  check(ptxemu_green_context_of(&green, context));
  return green ? cuGreenCtxDestroy(green)
               : ptxemu_refuse(Act::free, Status::invalid_value,
                               "a device's own execution context cannot be destroyed");
}

Status create_stream_in(Context* context, Stream** stream, unsigned flags, int priority) {
  GreenContext* green = nullptr;
  check(ptxemu_green_context_of(&green, context));
  if (green) return cuGreenCtxStreamCreate(stream, green, std::max(flags, 1u), priority);
  check(cuCtxPushCurrent_v2(context));
  const Status result = cuStreamCreateWithPriority(stream, flags, priority);
  check(cuCtxPopCurrent_v2(nullptr));
  return result;
}

}  // namespace

PTXEMU_ENTRY Status cudaGreenCtxCreate(Context** context, ResourceSet* set, int ordinal, unsigned flags) {
  return enter(
      [&] {
        GreenContext* green = nullptr;
        require(context && flags == 0);
        check(cuGreenCtxCreate(&green, set, ordinal, 0));
        return cuCtxFromGreenCtx(context, green);
      },
      Needs::driver);
}

PTXEMU_ENTRY Status cudaExecutionCtxGetDevice(int* ordinal, Context* context) {
  return enter([&] { return context ? cuCtxGetDevice_v2(ordinal, context) : Status::invalid_value; },
               Needs::driver);
}

PTXEMU_ENTRY Status cudaExecutionCtxStreamCreate(Stream** stream, Context* context, unsigned flags,
                                                 int priority) {
  return OfExecutionContext<create_stream_in>::call(context, stream, flags, priority);
}

PTXEMU_EXPORT_AS(cudaExecutionCtxDestroy, OfExecutionContext<destroy_green>::call);
PTXEMU_EXPORT_AS(cudaExecutionCtxGetDevResource, OfExecutionContext<cuCtxGetDevResource>::call);
PTXEMU_EXPORT_AS(cudaExecutionCtxGetId, OfExecutionContext<cuCtxGetId>::call);
PTXEMU_EXPORT_AS(cudaExecutionCtxRecordEvent, OfExecutionContext<cuCtxRecordEvent>::call);
PTXEMU_EXPORT_AS(cudaExecutionCtxWaitEvent, OfExecutionContext<cuCtxWaitEvent>::call);
PTXEMU_EXPORT_AS(cudaExecutionCtxSynchronize, OfExecutionContext<cuCtxSynchronize_v2>::call);

PTXEMU_EXPORT_AS(cudaDeviceGetDevResource, Forward<cuDeviceGetDevResource, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDevSmResourceSplit, Forward<cuDevSmResourceSplit, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDevSmResourceSplitByCount, Forward<cuDevSmResourceSplitByCount, Needs::driver>::call);
PTXEMU_EXPORT_AS(cudaDevResourceGenerateDesc, Forward<cuDevResourceGenerateDesc, Needs::driver>::call);
PTXEMU_FORWARD_PTSZ(cudaStreamGetDevResource, cuStreamGetDevResource);

}  // namespace ptxemu::runtime
