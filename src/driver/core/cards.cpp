#include "driver/abi/cards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "driver/core/gpu_choice.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/tally.hpp"
#include "host/environment.hpp"

namespace ptxemu::driver {

Status ptxemu_count_cards(unsigned* count) {
  return enter_early(Act::call, [&] {
    tally();  // For the options that a test runner has dropped.
    out(count) = std::max(1L, std::strtol(host::variable("PTXEMU_DEVICES").c_str(), nullptr, 10));
  });
}

Status ptxemu_describe_card(Card* card, unsigned index) {
  return enter_early(Act::call, [&] {
    const Device modelled = state().device ? device() : likely_device(DeviceOptions::from_environment());
    out(card) = {&modelled.gpu(), &modelled.driver(), {}, index + 1, modelled.free_bytes()};
    fmt::format_to_n(card->uuid.data(), card->uuid.size(), "ptxemu sm_{}", modelled.gpu().sm);
    card->uuid.back() = static_cast<char>(index);
  });
}

}  // namespace ptxemu::driver
