#include "engine/lanes/lift.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"

namespace ptxemu::engine {

// Only AVX-512 converts vectors of 64-bit integers to f64 and back.
namespace integer = semantics::integer;
template <>
inline constexpr auto suited<integer::div<std::uint64_t>, InstructionSet::avx512> =
    integer::div<std::uint64_t, integer::long_quotient_in_f64>;
template <>
inline constexpr auto suited<integer::div<std::int64_t>, InstructionSet::avx512> =
    integer::div<std::int64_t, integer::long_quotient_in_f64>;
template <>
inline constexpr auto suited<integer::rem<std::uint64_t>, InstructionSet::avx512> =
    integer::rem<std::uint64_t, integer::long_quotient_in_f64>;
template <>
inline constexpr auto suited<integer::rem<std::int64_t>, InstructionSet::avx512> =
    integer::rem<std::int64_t, integer::long_quotient_in_f64>;

Lifted lift_integer(const semantics::Usage& form) {
  const Lifted arithmetic = semantics::integer_form<ToLoop>(form);
  return arithmetic ? arithmetic : semantics::logic_form<ToLoop>(form);
}

}  // namespace ptxemu::engine
