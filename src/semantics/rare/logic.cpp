// fns, and lop3 with a predicate.
#include "semantics/common/logic.hpp"

#include <cstdlib>
#include <utility>

#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::rare {
namespace {

template <auto Combine>
std::pair<u32, bool> lop3_and_test(u32 a, u32 b, u32 c, u32 table, bool q) {
  const u32 d = logic::lop3(a, b, c, table);
  return {d, Combine(d != 0, q)};
}

// Counts set bits from `base`, upwards for a positive offset and downwards for a negative one.
u32 fns(u32 mask, u32 base, s32 offset) {
  constexpr u32 not_found = ~u32{0};
  if (offset == 0) return (logic::shr(mask, base) & 1) != 0 ? base : not_found;
  s64 wanted = std::abs(s64{offset});
  for (u32 position = base; position < 32; offset > 0 ? ++position : --position) {
    wanted -= mask >> position & 1;
    if (wanted == 0) return position;
  }
  return not_found;
}

}  // namespace

LaneFunction logic_function(const Usage& usage) {
  if (matches(usage, "lop3.and.b32")) return OneLane::of<lop3_and_test<logic::bit_and<bool>>>();
  if (matches(usage, "lop3.or.b32")) return OneLane::of<lop3_and_test<logic::bit_or<bool>>>();
  if (matches(usage, "fns.b32")) return OneLane::of<fns>();
  return {};
}

}  // namespace ptxemu::semantics::rare
