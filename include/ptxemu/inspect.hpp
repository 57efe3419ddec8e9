// What an image holds, and where it would load, without a device.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/device.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// The extent of the image at a bare pointer, as the driver API gets one: PTX that ends in a NUL, a fat
// binary, the wrapper that nvcc puts around one, or an ELF file. It has to trust the sizes in their headers.
PTXEMU_API std::string_view image_at(const void* start);

struct FittedOptions {
  DeviceOptions options;
  std::vector<std::string> notes;  // A sentence for each choice that differs from the default.
};

// Fills in the GPU and the driver, where `options` leaves them empty and the defaults would not load the
// image: another GPU for its target, an older driver for 32-bit addresses. An image that loads nowhere
// changes nothing, and is left for Device::load to refuse. Throws Error if a GPU or driver that is named is
// unknown.
PTXEMU_API FittedOptions fit_options(std::string_view image, const DeviceOptions& options);

}  // namespace ptxemu
