// Callbacks for what never happens here: a core dump, and a device that goes over its budget of memory.

#include "driver/core/state.hpp"

namespace ptxemu::driver {

struct Subscription : Object {
  int topic = 0;  // The ordinal of a device, or one of those below.
};

namespace {

constexpr int start_of_dump = -1, end_of_dump = -2;

Subscription* subscribe(int topic, const void* function) {
  require(function != nullptr);
  auto* const made = state().objects.make<Subscription>();
  made->topic = topic;
  return made;
}

void unsubscribe(int topic, Subscription* handle) {
  require(find_object<Subscription>(handle) && handle->topic == topic);
  handle->destroy();
}

template <int topic>
Status subscribe_to_dumps(const void* function, void* /*data*/, Subscription** handle) {
  return enter_early(Act::call, [&] { give(handle, subscribe(topic, function)); });
}

template <int topic>
Status unsubscribe_from_dumps(Subscription* handle) {
  return enter_early(Act::call, [&] { unsubscribe(topic, handle); });
}

}  // namespace

PTXEMU_ENTRY Status cuDeviceRegisterAsyncNotification(int ordinal, const void* function, void*,
                                                      Subscription** handle) {
  return enter([&] {
    require_device(ordinal);
    require(handle != nullptr);
    *handle = subscribe(ordinal, function);
  });
}

PTXEMU_ENTRY Status cuDeviceUnregisterAsyncNotification(int ordinal, Subscription* handle) {
  return enter([&] {
    require_device(ordinal);
    unsubscribe(ordinal, handle);
  });
}

PTXEMU_EXPORT_AS(cuCoredumpRegisterStartCallback, subscribe_to_dumps<start_of_dump>);
PTXEMU_EXPORT_AS(cuCoredumpRegisterCompleteCallback, subscribe_to_dumps<end_of_dump>);
PTXEMU_EXPORT_AS(cuCoredumpDeregisterStartCallback, unsubscribe_from_dumps<start_of_dump>);
PTXEMU_EXPORT_AS(cuCoredumpDeregisterCompleteCallback, unsubscribe_from_dumps<end_of_dump>);

}  // namespace ptxemu::driver
