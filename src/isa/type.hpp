// PTX's types and state spaces.
#pragma once

#include <array>
#include <cstddef>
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
  e4m3x2, e5m2x2, e3m2x2, e2m3x2, e2m1x2, ue8m0x2, s2f6x2,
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

struct TypeRow {
  std::string_view name;
  TypeKind kind;
  unsigned bits;
};

// In the order of Type.
inline constexpr auto type_rows = [] {
  constexpr auto b = TypeKind::bits, u = TypeKind::unsigned_integer, s = TypeKind::signed_integer,
                 f = TypeKind::floating, o = TypeKind::opaque;
  // clang-format off
  return std::to_array<TypeRow>({
      {"", TypeKind::none, 0}, {"pred", TypeKind::predicate, 1},
      {"b1", b, 1}, {"b8", b, 8}, {"b16", b, 16}, {"b32", b, 32}, {"b64", b, 64}, {"b128", b, 128},
      {"u2", u, 2}, {"u4", u, 4}, {"u8", u, 8}, {"u16", u, 16}, {"u32", u, 32}, {"u64", u, 64}, {"u16x2", u, 32},
      {"s2", s, 2}, {"s4", s, 4}, {"s8", s, 8}, {"s16", s, 16}, {"s32", s, 32}, {"s64", s, 64}, {"s16x2", s, 32},
      {"f16", f, 16}, {"f16x2", f, 32}, {"bf16", f, 16}, {"bf16x2", f, 32}, {"tf32", f, 32},
      {"f32", f, 32}, {"f32x2", f, 64}, {"f64", f, 64},
      {"e4m3", f, 8}, {"e5m2", f, 8}, {"e3m2", f, 8}, {"e2m3", f, 8}, {"e2m1", f, 4}, {"ue8m0", f, 8}, {"ue4m3", f, 8},
      {"e4m3x2", f, 16}, {"e5m2x2", f, 16}, {"e3m2x2", f, 16}, {"e2m3x2", f, 16}, {"e2m1x2", f, 8}, {"ue8m0x2", f, 16},
      {"s2f6x2", f, 16},
      {"e4m3x4", f, 32}, {"e5m2x4", f, 32}, {"e3m2x4", f, 32}, {"e2m3x4", f, 32}, {"e2m1x4", f, 16},
      {"texref", o, 64}, {"samplerref", o, 64}, {"surfref", o, 64},
  });
  // clang-format on
}();
static_assert(type_rows.size() == static_cast<std::size_t>(Type::surfref) + 1);

constexpr const TypeRow& row_of(Type type) { return type_rows[static_cast<std::size_t>(type)]; }

constexpr std::string_view name(Type type) { return row_of(type).name; }  // Without the dot.
std::optional<Type> find_type(std::string_view name);
constexpr TypeKind kind(Type type) { return row_of(type).kind; }
// Of the whole of a packed type. An opaque type is a 64-bit handle.
constexpr unsigned bits(Type type) { return row_of(type).bits; }
constexpr unsigned bytes(Type type) { return (bits(type) + 7) / 8; }

enum class Space : std::uint8_t { generic, global, shared, local, constant, param, tex, tensor };

std::string_view name(Space space);  // As PTX spells it, without the dot.

}  // namespace ptxemu::isa
