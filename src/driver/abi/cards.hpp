// What the management library learns from the driver. Asking starts nothing, so the process may still fork,
// and leaves the choice of the GPU open.
#pragma once

#include <cstdint>

#include "driver/abi/exports.hpp"
#include "ptxemu/gpu.hpp"

namespace ptxemu::driver {

struct Card {
  const Gpu* gpu;
  const Driver* driver;
  Uuid uuid;
  unsigned pci_bus;
  std::uint64_t free_bytes;  // For this process: each has the cards to itself.
};

// These count the cards that CUDA_VISIBLE_DEVICES hides too.
PTXEMU_ENTRY Status ptxemu_count_cards(unsigned* count);
PTXEMU_ENTRY Status ptxemu_describe_card(Card* card, unsigned index);

}  // namespace ptxemu::driver
