// How many GPUs the modelled machine has, for programs that use the drop-in libraries.
#pragma once

#include <fmt/core.h>

#include <charconv>

#include "host/environment.hpp"
#include "ptxemu/device.hpp"
#include "report/text.hpp"

namespace ptxemu::host {

inline constexpr const char* devices_variable = "PTXEMU_DEVICES";

// Throws Error if the variable is malformed.
inline unsigned device_count() {
  const std::string text = variable(devices_variable);
  if (text.empty()) return 1;
  unsigned count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr == end && count >= 1 && count <= most_devices)
    return count;
  throw Error(Status::invalid_value,
              fmt::format("{} (--devices) is `{}`, and should be a number from 1 to {}", devices_variable,
                          printable(text), most_devices));
}

}  // namespace ptxemu::host
