// The functions of the driver API that the runtime and the tests call, under the files that define them.
#pragma once

#include "driver/attributes.hpp"
#include "driver/exports.hpp"

namespace ptxemu::driver {
#pragma GCC visibility push(default)
extern "C" {}
#pragma GCC visibility pop
}  // namespace ptxemu::driver
