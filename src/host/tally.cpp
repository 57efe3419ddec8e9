#include "host/tally.hpp"

namespace ptxemu::host {

Occurrences::Met Occurrences::meet(std::uint64_t key) {
  constexpr std::size_t most_tries = 64;
  key |= std::uint64_t{1} << 63;  // Zero marks a free place.
  for (std::size_t tries = 0; tries < most_tries; ++tries) {
    const Place place = (key + tries) % keys_.size();
    std::uint64_t held = 0;
    const bool first = keys_[place].compare_exchange_strong(held, key);
    if (!first && held != key) continue;
    ++counts_[place];
    return {place, first};
  }
  return {static_cast<Place>(keys_.size()), true};
}

KernelTimes::Sum& KernelTimes::of(std::string_view kernel) {
  const std::uint64_t key = std::hash<std::string_view>()(kernel) | 1;  // Zero marks a free place.
  for (Sum& sum : named) {
    std::uint64_t held = 0;
    if (sum.key.compare_exchange_strong(held, key)) sum.kernel.set(kernel);
    if (held == 0 || held == key) return sum;
  }
  return others;
}

}  // namespace ptxemu::host
