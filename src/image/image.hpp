// PTX out of whatever a user or a program hands to a driver: PTX itself, a fat binary, a cubin, or an
// executable, object file or library that holds fat binaries.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "image/container.hpp"
#include "ptxemu/gpu.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu::image {

// The containers point into the image. Plain PTX is one with one entry. Throws Error, with the driver's
// status, if the image is malformed or holds no container.
std::vector<Container> containers(std::string_view image, const Passed& passed = {});

// Runs `read`, and makes `name` the place of any Error that it throws.
void naming(const std::string& name, const std::function<void()>& read);

// The refusal of a container in which a GPU finds no PTX, with how to rebuild it.
Error no_ptx_error(const Container& container, const std::string& name, const Gpu& gpu);

struct Ptx {
  std::vector<std::string> texts;
  bool relocatable = false;  // Some text was made for a linker.
  bool compiled = true;      // For each text there is machine code, which the real GPU would take instead.
  bool assembled = true;     // For each there is machine code for some GPU, so ptxas has taken it.
};

// The PTX that `gpu` gets from each container: one text for PTX or a fat binary; several for a host file with
// several fat binaries, or for a cubin that was linked from several. Containers with nothing for the GPU are
// left out, and so are those among a program's data if it registers any with PTX. Throws Error with the
// driver's status if that leaves none, or if the image is malformed.
Ptx ptx_for(std::string_view image, const std::string& name, const Gpu& gpu);

// The extent of the image that starts there; for nvcc's wrapper, those of the fat binaries that it stands
// for.
std::vector<std::string_view> images_at(const void* start);

}  // namespace ptxemu::image
