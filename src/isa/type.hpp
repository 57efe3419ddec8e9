// PTX's types and state spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxemu::isa {

// clang-format off
enum class Type : std::uint8_t {
  none, pred,
  b1, b8, b16, b32, b64, b128,
  u2, u4, u8, u16, u32, u64, u16x2,
  s2, s4, s8, s16, s32, s64, s16x2,
  f16, f16x2, bf16, bf16x2, tf32, f32, f32x2, f64,
  e4m3, e5m2, e3m2, e2m3, e2m1, ue8m0, ue4m3,
  e4m3x2, e5m2x2, e3m2x2, e2m3x2, e2m1x2, ue8m0x2,
  e4m3x4, e5m2x4, e3m2x4, e2m3x4, e2m1x4,
  texref, samplerref, surfref,
};
// clang-format on

enum class TypeKind : std::uint8_t {
  none,
  predicate,
  bits,
  unsigned_integer,
  signed_integer,
  floating,
  opaque
};

std::string_view name(Type type);  // Without the dot.
std::optional<Type> find_type(std::string_view name);
TypeKind kind(Type type);
unsigned bits(Type type);  // Of the whole of a packed type. An opaque type is a 64-bit handle.
inline unsigned bytes(Type type) { return (bits(type) + 7) / 8; }

enum class Space : std::uint8_t { generic, global, shared, local, constant, param, tex };

std::string_view name(Space space);  // As PTX spells it, without the dot.

}  // namespace ptxemu::isa
