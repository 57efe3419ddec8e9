#include "libraries/random/sequences.hpp"

#include <algorithm>
#include <functional>

namespace ptxemu::libraries::random {
namespace {

using Bits = std::array<std::uint32_t, 5>;

constexpr std::uint64_t xorwow_states = 4096;
constexpr std::uint32_t counter_step = 362437;

Bits shifted(const Bits& bits) {
  const std::uint32_t mixed = bits[0] ^ bits[0] >> 2;
  return {bits[1], bits[2], bits[3], bits[4], bits[4] ^ bits[4] << 4 ^ mixed ^ mixed << 1};
}

// A step is linear over GF(2), so any number of steps is known by what becomes of each bit.
class Leap {
 public:
  // Of 2^exponent steps, up to 67.
  static const Leap& of(unsigned exponent) {
    static const auto& leaps = *[] {
      auto* const all = new std::array<Leap, 68>;
      for (unsigned bit = 0; bit < 160; ++bit) {
        Bits alone{};
        alone[bit / 32] = 1u << bit % 32;
        (*all)[0].images_[bit] = shifted(alone);
      }
      for (unsigned next = 1; next < all->size(); ++next)
        std::ranges::transform((*all)[next - 1].images_, (*all)[next].images_.begin(),
                               std::cref((*all)[next - 1]));
      return all;
    }();
    return leaps[exponent];
  }

  Bits operator()(const Bits& bits) const {
    Bits result{};
    for (unsigned bit = 0; bit < 160; ++bit) {
      const std::uint32_t mask = 0 - (bits[bit / 32] >> bit % 32 & 1);
      for (unsigned word = 0; word < result.size(); ++word) result[word] ^= images_[bit][word] & mask;
    }
    return result;
  }

 private:
  std::array<Bits, 160> images_{};
};

}  // namespace

Xorwow::Xorwow(std::uint64_t seed, std::uint64_t offset) {
  const std::uint32_t low = (static_cast<std::uint32_t>(seed) ^ 0xaad26b49) * 1099087573;
  const std::uint32_t high = (static_cast<std::uint32_t>(seed >> 32) ^ 0xf7dcefdd) * 2591861531u;
  const std::uint64_t rounds = offset / xorwow_states;
  State state{{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low},
              6615241 + low + high + static_cast<std::uint32_t>(rounds) * counter_step};
  for (unsigned exponent = 0; rounds >> exponent != 0; ++exponent) {
    if ((rounds >> exponent & 1) != 0) state.bits = Leap::of(exponent)(state.bits);
  }
  for (; states_.size() < xorwow_states; state.bits = Leap::of(67)(state.bits)) states_.push_back(state);
  for (std::uint64_t position = 0; position < offset % xorwow_states; ++position) draw(position, 1);
}

Words Xorwow::draw(std::uint64_t position, unsigned words) {
  State& state = states_[position % xorwow_states];
  Words drawn{};
  for (unsigned word = 0; word < words; ++word) {
    state = {shifted(state.bits), state.counter + counter_step};
    drawn[word] = state.bits[4] + state.counter;
  }
  return drawn;
}

Words Philox::draw(std::uint64_t position, unsigned words_each) {
  constexpr std::uint64_t counters = 65536;
  const std::uint64_t group = position / 4, word = position % 4 * words_each;
  if (group != last_group_) {
    if (was_wide_) ++leads_[last_group_ % counters];
    const auto lead = leads_.find(group % counters);
    lead_ = lead != leads_.end() ? lead->second : 0;
    last_group_ = group;
  }
  was_wide_ = words_each == 2;
  const std::uint64_t count = group / counters + lead_ + word / 4;
  const Words counter{static_cast<std::uint32_t>(count), static_cast<std::uint32_t>(count >> 32),
                      static_cast<std::uint32_t>(group % counters), 0};
  if (counter != last_counter_) {
    Words block = last_counter_ = counter;
    auto low_key = static_cast<std::uint32_t>(seed_), high_key = static_cast<std::uint32_t>(seed_ >> 32);
    for (int round = 0; round < 10; ++round, low_key += 0x9e3779b9, high_key += 0xbb67ae85) {
      const std::uint64_t first = std::uint64_t{0xd2511f53} * block[0],
                          second = std::uint64_t{0xcd9e8d57} * block[2];
      block = {
          static_cast<std::uint32_t>(second >> 32) ^ block[1] ^ low_key, static_cast<std::uint32_t>(second),
          static_cast<std::uint32_t>(first >> 32) ^ block[3] ^ high_key, static_cast<std::uint32_t>(first)};
    }
    last_block_ = block;
  }
  Words drawn{};
  std::copy(last_block_.begin() + word % 4, last_block_.end(), drawn.begin());
  return drawn;
}

}  // namespace ptxemu::libraries::random
