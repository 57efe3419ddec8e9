// PTX for a newer GPU, in the place of machine code that was compiled from the same source.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ptxemu/device.hpp"

namespace ptxemu {

// None unless the device's GPU would take machine code from the fat binary, and finds no PTX of its own
// there. Throws Error if the newer GPU would refuse it.
PTXEMU_API std::optional<Module> load_stand_in(const Device& device, std::string_view image,
                                               const std::string& name);

}  // namespace ptxemu
