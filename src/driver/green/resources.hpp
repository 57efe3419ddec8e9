// A device's SMs, and how they are split. They are only counted: any of them can be scheduled together.
#pragma once

#include "driver/abi/resource_api.hpp"
#include "driver/core/state.hpp"

namespace ptxemu::driver {

struct ResourceSet : Object {
  static constexpr const char* noun = "descriptor of resources";

  int ordinal = 0;
  DeviceResource::Sms sms{};
  DeviceResource::QueueSettings queue_settings{};  // A hint, which is only read back.
};

}  // namespace ptxemu::driver
