// The driver API's types for a device's resources and for green contexts, and the calls that the runtime and
// the tests make.
#pragma once

#include "driver/abi/exports.hpp"

namespace ptxemu::driver {

struct DeviceResource {
  enum class Type { invalid, sms, queue_settings = 1000, queues = 10000 };
  struct Sms {
    unsigned count, least_part, alignment, flags;
  };
  struct QueueSettings {
    int ordinal;
    unsigned concurrency, scope;
  };

  Type type;
  // The program does not see these:
  int ordinal;
  std::uint64_t split;  // The call that has made it; 0 for all that a device or a context has.
  unsigned place;       // Among the answers of that call.
  std::array<std::byte, 76> unused;
  union {
    std::array<std::uint64_t, 6> words{};
    Sms sms;
    QueueSettings queue_settings;
  };
};
static_assert(sizeof(DeviceResource) == 144);

struct SmGroup {
  unsigned count, together, preferred_together, flags;
  std::array<unsigned, 12> unused;
};

#pragma GCC visibility push(default)
extern "C" {

// resources.cpp
Status cuDeviceGetDevResource(int ordinal, DeviceResource* resource, DeviceResource::Type type);
Status cuCtxGetDevResource(Context* context, DeviceResource* resource, DeviceResource::Type type);
Status cuStreamGetDevResource(Stream* stream, DeviceResource* resource, DeviceResource::Type type);
Status cuDevSmResourceSplitByCount(DeviceResource* groups, unsigned* count, const DeviceResource* whole,
                                   DeviceResource* rest, unsigned flags, unsigned least);
Status cuDevSmResourceSplit(DeviceResource* groups, unsigned count, const DeviceResource* whole,
                            DeviceResource* rest, unsigned flags, SmGroup* requests);
Status cuDevResourceGenerateDesc(ResourceSet** set, const DeviceResource* resources, unsigned count);

// green_contexts.cpp
Status cuGreenCtxCreate(GreenContext** green, ResourceSet* set, int ordinal, unsigned flags);
Status cuGreenCtxDestroy(GreenContext* green);
Status cuCtxFromGreenCtx(Context** context, GreenContext* green);
Status cuGreenCtxStreamCreate(Stream** stream, GreenContext* green, unsigned flags, int priority);
// For our own runtime, whose execution contexts are the driver's contexts. It gives null for one that is not
// green.
Status ptxemu_green_context_of(GreenContext** green, Context* context);
}
#pragma GCC visibility pop
}  // namespace ptxemu::driver
