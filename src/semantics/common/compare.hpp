// Comparison and selection: setp with one result, set of pairs, and selp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "semantics/common/floating.hpp"
#include "semantics/common/half.hpp"
#include "semantics/scalar_types.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::compare {

// Integers have those up to `ge`.
enum class Comparison : u8 { eq, ne, lt, le, gt, ge, equ, neu, ltu, leu, gtu, geu, num, nan };

// The comparison among the operation's modifiers.
inline std::optional<Comparison> find_comparison(const isa::Operation& operation) {
  using enum Comparison;
  static constexpr auto names = std::to_array<std::pair<std::string_view, Comparison>>({{"eq", eq},
                                                                                        {"ne", ne},
                                                                                        {"lt", lt},
                                                                                        {"le", le},
                                                                                        {"gt", gt},
                                                                                        {"ge", ge},
                                                                                        {"lo", lt},
                                                                                        {"ls", le},
                                                                                        {"hi", gt},
                                                                                        {"hs", ge},
                                                                                        {"equ", equ},
                                                                                        {"neu", neu},
                                                                                        {"ltu", ltu},
                                                                                        {"leu", leu},
                                                                                        {"gtu", gtu},
                                                                                        {"geu", geu},
                                                                                        {"num", num},
                                                                                        {"nan", nan}});
  for (const auto& [name, comparison] : names) {
    if (operation.has(name)) return comparison;
  }
  return std::nullopt;
}

template <class T>
constexpr bool holds(Comparison comparison, T a, T b) {
  // clang-format off
  switch (comparison) {
    case Comparison::eq:  return a == b;
    case Comparison::ne:  return (a < b) | (a > b);
    case Comparison::lt:  return a < b;
    case Comparison::le:  return a <= b;
    case Comparison::gt:  return a > b;
    case Comparison::ge:  return a >= b;
    case Comparison::equ: return !((a < b) | (a > b));
    case Comparison::neu: return a != b;
    case Comparison::ltu: return !(a >= b);
    case Comparison::leu: return !(a > b);
    case Comparison::gtu: return !(a <= b);
    case Comparison::geu: return !(a < b);
    case Comparison::num: return (a <= b) | (a > b);
    case Comparison::nan: return !((a <= b) | (a > b));
  }
  // clang-format on
  return false;
}

// A comparison that is known only at run time: all ones for each relation in which it holds.
struct Relations {
  explicit Relations(const isa::Operation& operation) {
    const auto truth = [comparison = *find_comparison(operation)](f32 a) {
      return holds(comparison, a, 0.0F) ? ~0U : 0;
    };
    less = truth(-1), equal = truth(0), greater = truth(1), unordered = truth(NAN);
  }

  template <class T>
  u32 between(T a, T b) const {
    const u32 unless_less = a > b ? greater : a == b ? equal : unordered;
    return a < b ? less : unless_less;
  }

  u32 less, equal, greater, unordered;
};

// set of pairs, as CUDA's headers compare them.
template <class Format>
struct SetPair {
  u32 operator()(u32 a, u32 b) const {
    const auto part = [&](u32 shift) {
      return (relations.between(Format::widen(a >> shift), Format::widen(b >> shift)) & truth) << shift;
    };
    return part(0) | part(16);
  }

  Relations relations;
  u32 truth;
};

template <Comparison C, class T>
bool setp(T a, T b) {
  return holds(C, a, b);
}

template <Comparison C>
bool setp_flushing(f32 a, f32 b) {
  return holds(C, floating::flush(a), floating::flush(b));
}

template <Comparison C, class Format>
bool setp_half(u16 a, u16 b) {
  return holds(C, Format::widen(a), Format::widen(b));
}

template <class T>
constexpr T selp(T a, T b, bool condition) {
  return condition ? a : b;
}

template <class Lift, Comparison C>
typename Lift::Result setp_form(const Usage& usage) {
  using isa::Type;
  const Type type = usage.operation().type();
  if (type == Type::f32 && flushes(usage)) return Lift::template of<setp_flushing<C>>();
  if (type == Type::f32) return Lift::template of<setp<C, f32>>();
  if (flushes(usage) || is_demoted(usage)) return {};
  if (type == Type::f64) return Lift::template of<setp<C, f64>>();
  if (type == Type::f16) return Lift::template of<setp_half<C, half::F16>>();
  if (type == Type::bf16) return Lift::template of<setp_half<C, half::BF16>>();

  const auto of_integers = []<class T>(T) { return Lift::template of<setp<C, T>>(); };
  if constexpr (C <= Comparison::ne) {
    return by_width(type, of_integers);
  } else if constexpr (C <= Comparison::ge) {
    return by_integer(type, of_integers);
  } else {
    return {};
  }
}

// Walks the comparisons, to make a constant of the wanted one.
template <class Lift, Comparison C = Comparison::eq>
typename Lift::Result setp_form(const Usage& usage, Comparison wanted) {
  if constexpr (C != Comparison::nan) {
    if (wanted != C) return setp_form<Lift, static_cast<Comparison>(static_cast<int>(C) + 1)>(usage, wanted);
  }
  return setp_form<Lift, C>(usage);
}

}  // namespace ptxemu::semantics::compare

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result compare_form(const Usage& usage) {
  const isa::Operation& operation = usage.operation();
  if (matches(usage, "selp.type")) {
    return by_width(storage_of(operation.type()),
                    []<class T>(T) { return Lift::template of<compare::selp<T>>(); });
  }
  if (matches(usage, "set.cmp.dtype.f16x2|bf16x2")) {
    const auto format = format_of(operation.type());
    const auto truth = static_cast<u32>(format ? encode(*format, 1) : 0xffff);
    return half::by_format(operation.type(1), [&]<class Format>(Format) {
      return Lift::with(compare::SetPair<Format>{compare::Relations(operation), truth});
    });
  }
  if (!matches(usage, "setp.cmp{.ftz}.type") || result_count(usage) != 1) return {};
  return compare::setp_form<Lift>(usage, *compare::find_comparison(operation));
}

}  // namespace ptxemu::semantics
