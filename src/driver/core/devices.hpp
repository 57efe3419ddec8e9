// What the device says of itself.
#pragma once

#include <vector>
#include "driver/abi/abi.hpp"
#include "driver/abi/attributes.hpp"
#include "ptxemu/gpu.hpp"

namespace ptxemu::driver {

int device_attribute(Attribute attribute);

// Cards are all of the machine's GPUs. The program's devices are those that CUDA_VISIBLE_DEVICES lets it see.
unsigned card_count();
std::vector<unsigned> visible_cards();
Uuid uuid_of_card(const Gpu& gpu, unsigned card);
inline unsigned pci_bus_of_card(unsigned card) { return card + 1; }

}  // namespace ptxemu::driver
