// How redux and tcgen05.ld.red make one word of many.
#pragma once

#include <cmath>

#include "semantics/atomic.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

class WarpReduction {
 public:
  explicit WarpReduction(const isa::Operation& operation)
      : of_integers_(operation.type() != isa::Type::f32 ? atomic_function(operation, operation.type(), true)
                                                        : nullptr),
        kept_bits_(operation.has("abs") ? INT32_MAX : UINT32_MAX),
        takes_least_(operation.has("min")),
        keeps_nans_(operation.has("NaN")) {}

  u32 first(u32 value) const {
    return of_integers_ != nullptr ? value : std::isnan(from_bits<f32>(value)) ? nan : value & kept_bits_;
  }
  u32 next(u32 total, u32 value) const {
    if (of_integers_ != nullptr) return static_cast<u32>(of_integers_(total, value, 0));
    value = first(value);
    if (total == nan || value == nan) return keeps_nans_ ? nan : total == nan ? value : total;
    return (rank_of(value) < rank_of(total)) == takes_least_ ? value : total;
  }

 private:
  static constexpr u32 nan = 0x7fff'ffff;

  // It puts -0 below +0.
  static u32 rank_of(u32 bits) { return bits >> 31 != 0 ? ~bits : bits | 1U << 31; }

  AtomicFunction of_integers_;
  u32 kept_bits_;
  bool takes_least_, keeps_nans_;
};

}  // namespace ptxemu::semantics
