// The chunks of shared memory that an operand of a product has been read from, so that observers hear of
// runs.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/lanes/mask.hpp"
#include "semantics/matrix/descriptor.hpp"

namespace ptxemu::engine {

class ChunkSet {
 public:
  static constexpr std::uint32_t reach = 256 << 10;  // Of a descriptor.

  void add(std::uint32_t address) {
    const std::uint32_t chunk = address % reach / semantics::matrix::chunk_bytes, word = chunk / word_bits;
    words_[word] |= 1U << chunk % word_bits;
    first_ = std::min(first_, word);
    end_ = std::max(end_, word + 1);
  }
  void clear() {
    for (; first_ < end_; ++first_) words_[first_] = 0;
    first_ = UINT32_MAX;
    end_ = 0;
  }

  // Calls `visit(address, bytes)`.
  template <class Visit>
  void for_each_range(Visit visit) const {
    using semantics::matrix::chunk_bytes;
    for (std::uint32_t word = first_; word < end_; ++word) {
      for_each_run(words_[word], [&](std::uint32_t first, std::uint32_t end) {
        visit((word * word_bits + first) * chunk_bytes, (end - first) * chunk_bytes);
      });
    }
  }

 private:
  static constexpr std::uint32_t word_bits = 32;

  std::array<std::uint32_t, reach / semantics::matrix::chunk_bytes / word_bits> words_{};
  std::uint32_t first_ = UINT32_MAX, end_ = 0;  // Of the words that have any.
};

}  // namespace ptxemu::engine
