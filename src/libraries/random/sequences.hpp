// cuRAND's pseudo-random sequences, in the order that its default ordering gives them.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace ptxemu::libraries::random {

// The words from which one result is made, or one pair of normal ones. A draw fills the first 1, 2 or 4.
using Words = std::array<std::uint32_t, 4>;

// Marsaglia's xorwow. Draws take turns among 4,096 states that lie 2^67 steps apart.
class Xorwow {
 public:
  Xorwow(std::uint64_t seed, std::uint64_t offset);
  Words draw(std::uint64_t position, unsigned words);

 private:
  struct State {
    std::array<std::uint32_t, 5> bits;
    std::uint32_t counter;
  };

  std::vector<State> states_;
};

// Philox4x32-10 of Salmon and others. Groups of four results take turns among 65,536 counters.
class Philox {
 public:
  explicit Philox(std::uint64_t seed) : seed_(seed) {}
  // The words of the results from that position on, if each takes so many: 1 or 2. Groups come in order.
  Words draw(std::uint64_t position, unsigned words_each);

 private:
  std::uint64_t seed_;
  // A group of wide results takes a second block, and so moves its counter ahead of the others.
  std::unordered_map<std::uint64_t, std::uint64_t> leads_;
  std::uint64_t last_group_ = UINT64_MAX, lead_ = 0;
  bool was_wide_ = false;
  Words last_counter_{0, 0, 0, 1}, last_block_{};
};

}  // namespace ptxemu::libraries::random
