#include "semantics/atomic.hpp"

#include "semantics/atomic_sum.hpp"
#include "semantics/common/floating.hpp"
#include "semantics/common/half.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"

namespace ptxemu::semantics {
namespace {

template <class T, auto Combine>
u64 update(u64 old, u64 b, u64 /*c*/) {
  return to_bits(Combine(from_bits<T>(old), from_bits<T>(b)));
}

template <class T>
u64 compare_and_swap(u64 old, u64 b, u64 c) {
  return from_bits<T>(from_bits<T>(old) == from_bits<T>(b) ? c : old);
}

template <class T>
T exchange(T /*old*/, T b) {
  return b;
}

u32 increment(u32 old, u32 bound) { return old >= bound ? 0 : old + 1; }
u32 decrement(u32 old, u32 bound) { return old == 0 || old > bound ? bound : old - 1; }

template <class T>
AtomicFunction integer_update(const isa::Operation& operation) {
  using Unsigned = Bits<T>;
  if (operation.has("add")) return update<Unsigned, integer::add<Unsigned>>;
  if (operation.has("min")) return update<T, integer::min<T>>;
  if (operation.has("max")) return update<T, integer::max<T>>;
  if (operation.has("and")) return update<Unsigned, logic::bit_and<Unsigned>>;
  if (operation.has("or")) return update<Unsigned, logic::bit_or<Unsigned>>;
  if (operation.has("xor")) return update<Unsigned, logic::bit_xor<Unsigned>>;
  if (operation.has("exch")) return update<Unsigned, exchange<Unsigned>>;
  if (operation.has("cas")) return compare_and_swap<Unsigned>;
  if (operation.has("inc") && std::same_as<T, u32>) return update<u32, increment>;
  if (operation.has("dec") && std::same_as<T, u32>) return update<u32, decrement>;
  return nullptr;
}

template <class Format, class Word, auto Combine>
Word in_halves(Word old, Word b) {
  return half::Instruction<Format, Word, Calls<Combine>>{}(old, b);
}

template <class Format, auto Combine>
AtomicFunction half_update(isa::Type element) {
  return isa::bits(element) == 16 ? update<u16, in_halves<Format, u16, Combine>>
                                  : update<u32, in_halves<Format, u32, Combine>>;
}

}  // namespace

AtomicFunction atomic_function(const isa::Operation& operation, isa::Type element, bool in_shared) {
  if (element == isa::Type::f32 && operation.has("add"))
    return in_shared ? update<f32, atomic_sum<f32, true>> : update<f32, atomic_sum<f32, false>>;
  if (element == isa::Type::f64 && operation.has("add")) return update<f64, atomic_sum<f64, false>>;
  if (isa::kind(element) != isa::TypeKind::floating) {
    return by_integer(element, [&]<class T>(T) { return integer_update<T>(operation); });
  }
  return half::by_format(element, [&]<class Format>(Format) -> AtomicFunction {
    if (operation.has("add")) return half_update<Format, floating::add<f32>>(element);
    if (operation.has("min")) return half_update<Format, floating::min<f32>>(element);
    if (operation.has("max")) return half_update<Format, floating::max<f32>>(element);
    return nullptr;
  });
}

}  // namespace ptxemu::semantics
