// What can be said of a checked module without a device.
#pragma once

#include <cstdint>
#include <vector>

#include "ptxemu/module.hpp"
#include "validate/module.hpp"

namespace ptxemu::api {

// `kernel` is an index into Module::functions.
KernelInfo describe(const validate::Module& module, std::uint32_t kernel);

// A warning for each thing that a kernel of the module needs and that is not implemented.
std::vector<Diagnostic> unimplemented(const validate::Module& module, const Gpu& gpu);

}  // namespace ptxemu::api
