#include "image/image.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu {

std::string_view image_at(const void* start) { return image::image_at(start); }

FittedOptions fit_options(std::string_view, const DeviceOptions& options) { return {options, {}}; }

}  // namespace ptxemu
