#include "driver/abi/cards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include <charconv>
#include <numeric>
#include <sstream>
#include "driver/core/devices.hpp"
#include "driver/core/gpu_choice.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/tally.hpp"
#include "host/device_count.hpp"

namespace ptxemu::driver {

unsigned card_count() {
  tally();  // For the options that a test runner has dropped.
  return host::device_count();
}

Uuid uuid_of_card(const Gpu& gpu, unsigned card) {
  Uuid uuid{};
  fmt::format_to_n(uuid.data(), uuid.size(), "ptxemu sm_{}", gpu.sm);
  uuid.back() = static_cast<char>(card);
  return uuid;
}

// Each entry is a card's index, or its UUID, whose last byte is that. The list ends before one that is
// neither.
std::vector<unsigned> visible_cards() {
  const char* const given = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<unsigned> cards(given ? 0 : card_count());
  std::iota(cards.begin(), cards.end(), 0);
  std::istringstream entries(given ? given : "");
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    const bool is_uuid = entry.starts_with("GPU-");
    unsigned card = 0;
    const char* const end = entry.data() + entry.size();
    if (std::from_chars(is_uuid ? end - 2 : entry.data(), end, card, is_uuid ? 16 : 10).ec != std::errc() ||
        card >= card_count())
      break;
    if (std::ranges::count(cards, card) != 0) return {};
    cards.push_back(card);
  }
  return cards;
}

Status ptxemu_count_cards(unsigned* count) {
  return enter_early(Act::call, [&] { out(count) = card_count(); });
}

Status ptxemu_describe_card(Card* card, unsigned index) {
  return enter_early(Act::call, [&] {
    const auto slot = std::ranges::find(state().devices, index, &DeviceSlot::card);
    const Device modelled = has_met_gpu() && slot != state().devices.end()
                                ? device(slot->primary->ordinal)
                                : likely_device(DeviceOptions::from_environment());
    out(card) = {&modelled.gpu(), &modelled.driver(), uuid_of_card(modelled.gpu(), index),
                 pci_bus_of_card(index), modelled.free_bytes()};
  });
}

}  // namespace ptxemu::driver
