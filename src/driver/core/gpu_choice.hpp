// Which GPU a process gets under `exec` when the user has named none: the default, unless its code needs
// another. That is settled as late as can be, when the process first asks about the GPU or uses it.
#pragma once

#include <string_view>

#include "ptxemu/device.hpp"

namespace ptxemu::driver {

// One that settles nothing. Throws Error if the options are wrong.
Device trial_device(DeviceOptions options);

// The same, of the GPU that would be chosen now.
Device likely_device(DeviceOptions options);

// Settles it by the code that the program has registered.
void choose_gpu();

// The one that `image` needs, if that is not the process's and the user has named none. Else null.
const Gpu* other_gpu_for(std::string_view image);
// In the place of a device that nothing has seen.
void switch_to(const Gpu& other);

}  // namespace ptxemu::driver
