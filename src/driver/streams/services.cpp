// What a kernel's calls of the runtime ask of the driver.

#include "driver/abi/error_names.hpp"
#include "driver/core/devices.hpp"
#include "driver/streams/work.hpp"

namespace ptxemu::driver {
namespace {

struct Services final : DriverServices {
  std::optional<int> attribute(int which, int ordinal) const override {
    const bool is_known = which > 0 && which < static_cast<int>(Attribute::end) && ordinal >= 0 &&
                          std::size_t(ordinal) < state().devices.size();
    return is_known ? std::optional(device_attribute(Attribute{which})) : std::nullopt;
  }
  const char* error_text(Status error, bool as_name) const override {
    const ErrorName row = error_name(error);
    return !row.in_runtime ? "unrecognized error code" : as_name ? row.in_runtime : row.text;
  }
  std::optional<std::size_t> limit(int which, int ordinal) const override {
    return limit_of(*slot_of(ordinal).primary, which);
  }
  bool set_condition(std::uint64_t handle, std::uint32_t value) const override {
    return driver::set_condition(handle, value);
  }
};

}  // namespace

const DriverServices& services_for_kernels() {
  static const auto& services = *new Services;
  return services;
}

}  // namespace ptxemu::driver
