// What NVML and nvidia-smi call a card and its driver.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <span>
#include <string>

#include "driver/abi/cards.hpp"

namespace ptxemu::nvml {

using driver::Card;

inline std::string uuid_text(const Card& card) {
  const auto bytes = std::as_bytes(std::span(card.uuid));
  const auto part = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

inline bool has_uuid(const Card& card, std::string_view text) {
  const std::string own = uuid_text(card);
  return boost::iequals(own, text) || boost::iequals(own.substr(own.find('-') + 1), text);
}

inline std::string bus_text(const Card& card) { return fmt::format("00000000:{:02X}:00.0", card.pci_bus); }

// The driver writes the domain with fewer digits, and it may be left out.
inline bool is_at_bus(const Card& card, std::string_view text) {
  return text.size() >= std::string_view("1:00.0").size() && boost::iends_with(bus_text(card), text);
}

// Clients compare it with the least that they need, so a release whose branch is not known has its
// forerunner's.
inline std::string driver_text(const Card& card) {
  int newest = 0;
  for (const Driver& each : drivers()) {
    if (each.cuda <= card.driver->cuda) newest = std::max(newest, branch(each));
  }
  return fmt::format("{}.00", newest);
}

}  // namespace ptxemu::nvml
