// An mbarrier, which lives wholly in its 8 bytes of shared memory.
#pragma once

#include <optional>

#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

// Counts wrap at their widths. So one arrival too many leaves a phase that never ends, as one too few does.
class Mbarrier {
 public:
  static constexpr unsigned count_bits = 20;
  static constexpr u32 largest_count = low_mask(count_bits);

  struct Change {
    u32 arrivals = 0;
    u32 drops = 0;  // Of those, how many later phases do without.
    s64 bytes = 0;  // More are expected; if negative, they have come.
  };

  explicit constexpr Mbarrier(u32 count) : expected(count), pending(count) {}

  // Empty unless they are the bits of one, or of the state that an arrival gives.
  static constexpr std::optional<Mbarrier> of(u64 bits) {
    if (bits >> mark_shift != mark) return std::nullopt;
    return fields_of(bits);
  }
  static constexpr Mbarrier fields_of(u64 bits) {
    Mbarrier barrier(bits & largest_count);
    barrier.pending = bits >> count_bits & largest_count;
    barrier.bytes = extend(bits >> 2 * count_bits, count_bits + 1, true);
    barrier.parity = (bits >> parity_shift & 1) != 0;
    return barrier;
  }
  constexpr u64 bits() const {
    return expected | u64{pending} << count_bits | (bytes & low_mask(count_bits + 1)) << 2 * count_bits |
           u64{parity} << parity_shift | mark << mark_shift;
  }

  // True if that ends the phase.
  constexpr bool apply(const Change& change) {
    expected = (expected - change.drops) & largest_count;
    pending = (pending - change.arrivals) & largest_count;
    bytes = extend(bytes + change.bytes, count_bits + 1, true);
    if (pending != 0 || bytes != 0) return false;
    parity = !parity;
    pending = expected;
    return true;
  }

  // Only the phase before the current one can be asked about.
  constexpr bool is_over(bool phase_parity) const { return parity != phase_parity; }

  u32 expected;
  u32 pending;
  s64 bytes = 0;
  bool parity = false;

 private:
  static constexpr unsigned parity_shift = 3 * count_bits + 1, mark_shift = parity_shift + 1;
  static constexpr u64 mark = 0b10;  // Neither zeros nor ones have it.
};

}  // namespace ptxemu::semantics
