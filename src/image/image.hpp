// PTX out of whatever a user or a program hands to a driver: PTX itself, a fat binary, a cubin, or an
// executable, object file or library that holds fat binaries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/gpu.hpp"

namespace ptxemu::image {

// The PTX that `gpu` gets from each container: one text for PTX or a fat binary; several for a host file with
// several fat binaries, or for a cubin that was linked from several. Containers with nothing for the GPU are
// left out. Throws Error with the driver's status if that leaves none, or if the image is malformed.
std::vector<std::string> ptx_for(std::string_view image, const std::string& name, const Gpu& gpu);

// The extent of the image that starts there; for a fat binary's wrapper, that of the fat binary.
std::string_view image_at(const void* start);

}  // namespace ptxemu::image
