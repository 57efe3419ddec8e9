// The host types that stand for PTX's scalar types, and the step from a type's name to a template's argument.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "isa/type.hpp"

namespace ptxemu::semantics {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
using f32 = float;
using f64 = double;
__extension__ using u128 = unsigned __int128;
__extension__ using s128 = __int128;

template <class T>
inline constexpr u32 width_of = 8 * sizeof(T);

// The unsigned integer of T's size.
template <class T>
using Bits = std::tuple_element_t<std::countr_zero(sizeof(T)), std::tuple<u8, u16, u32, u64>>;

// The integer of twice T's size, with its signedness.
template <class T>
using Wide = std::tuple_element_t<std::countr_zero(sizeof(T)),
                                  std::conditional_t<std::is_signed_v<T>, std::tuple<s16, s32, s64, s128>,
                                                     std::tuple<u16, u32, u64, u128>>>;

template <class T>
constexpr Bits<T> to_bits(T value) {
  return std::bit_cast<Bits<T>>(value);
}

// The T in the low bits.
template <class T>
constexpr T from_bits(u64 bits) {
  if constexpr (std::same_as<T, bool>) {
    return (bits & 1) != 0;
  } else {
    return std::bit_cast<T>(static_cast<Bits<T>>(bits));
  }
}

constexpr u64 low_mask(unsigned width) { return width >= 64 ? ~u64{0} : (u64{1} << width) - 1; }

// The low `width` bits, from 1 to 64, as a signed or an unsigned number.
constexpr s64 extend(u64 bits, unsigned width, bool is_signed) {
  const unsigned spare = 64 - width;
  return is_signed ? static_cast<s64>(bits << spare) >> spare : static_cast<s64>(bits & low_mask(width));
}

// A function as an object.
template <auto Function>
struct Calls;

template <class Result, class... Parameters, Result (*Function)(Parameters...)>
struct Calls<Function> {
  Result operator()(Parameters... parameters) const { return Function(parameters...); }
};

inline bool is_signed(isa::Type type) { return isa::kind(type) == isa::TypeKind::signed_integer; }

template <class T>
constexpr isa::Type type_of() {
  using isa::Type;
  constexpr int size_rank = std::countr_zero(sizeof(T));
  if (std::same_as<T, bool>) return Type::pred;
  if (std::floating_point<T>) return sizeof(T) == 4 ? Type::f32 : Type::f64;
  return static_cast<Type>(static_cast<int>(std::is_signed_v<T> ? Type::s8 : Type::u8) + size_rank);
}

// The unsigned type of as many bits. A predicate stays one.
inline isa::Type storage_of(isa::Type type) {
  using isa::Type;
  switch (isa::bits(type)) {
    case 1:
      return Type::pred;
    case 8:
      return Type::u8;
    case 16:
      return Type::u16;
    case 32:
      return Type::u32;
    case 64:
      return Type::u64;
    default:
      return Type::none;
  }
}

// Unsigned for signed; any other type stays.
inline isa::Type unsigned_of(isa::Type type) {
  return type >= isa::Type::s8 && type <= isa::Type::s64 ? storage_of(type) : type;
}

// pick(T{}) for the one of the listed types that `type` names, and {} if it names none of them.
// A bit-size type names the unsigned integer.
template <class First, class... Others>
auto among(isa::Type type, auto pick) -> decltype(pick(First{})) {
  const isa::Type named = isa::kind(type) == isa::TypeKind::bits ? storage_of(type) : type;
  if (named == type_of<First>()) return pick(First{});
  if constexpr (sizeof...(Others) > 0) {
    return among<Others...>(type, pick);
  } else {
    return {};
  }
}

auto by_integer(isa::Type type, auto pick) { return among<u16, u32, u64, s16, s32, s64>(type, pick); }

// For operations that are the same with and without a sign.
auto by_width(isa::Type type, auto pick) { return among<u16, u32, u64>(unsigned_of(type), pick); }

}  // namespace ptxemu::semantics
