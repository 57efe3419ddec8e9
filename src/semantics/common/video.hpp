// The SIMD video instructions, which work on all halves or bytes of a word.
#pragma once

#include <array>
#include <string_view>

#include "semantics/common/compare.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"

namespace ptxemu::semantics::video {

// vset names no type for its result, which is unsigned.
struct Signs {
  explicit Signs(const isa::Operation& operation)
      : d(operation.types.size() == 3 && is_signed(operation.type(0))),
        a(is_signed(operation.type(operation.types.size() - 2))),
        b(is_signed(operation.types.back())) {}

  bool d;
  bool a;
  bool b;
};

template <class T>
T absolute_difference(T a, T b) {
  return a < b ? b - a : a - b;
}

inline s32 average(s32 a, s32 b) { return (a + b + (a + b >= 0 ? 1 : 0)) >> 1; }

struct Test {
  s32 operator()(s32 a, s32 b) const { return static_cast<s32>(relations.between(a, b) & 1); }

  compare::Relations relations;
};

template <u32 Parts, class Operation>
class Simd {
 public:
  Simd(const Usage& usage, Operation operation) : operation_(operation) {
    const auto& operands = usage.instruction.operands;
    const Signs signs(usage.operation());
    a_ = {operands[1].selector(), 0, signs.a};
    b_ = {operands[2].selector(), Parts, signs.b};
    if (const std::string_view selector = operands[0].selector(); !selector.empty()) {
      written_ = 0;
      for (const char digit : selector.substr(1)) written_ |= ones << width * (digit - '0');
    }
    if (usage.operation().has("sat")) {
      most_ = signs.d ? ones / 2 : ones;
      least_ = signs.d ? -most_ - 1 : 0;
    }
    accumulates_ = usage.operation().has("add") ? ~0U : 0;
  }

  u32 operator()(u32 a, u32 b, u32 c) const {
    u32 merged = 0, total = c;
#pragma GCC unroll 4
    for (u32 part = 0; part < Parts; ++part) {
      const u32 value =
          integer::min(integer::max(operation_(a_.read(a, b, part), b_.read(a, b, part)), least_), most_);
      merged |= (value & ones) << width * part;
      total += value & (0 - (written_ >> width * part & 1));
    }
    return logic::blend(accumulates_, total, logic::blend(written_, merged, c));
  }

 private:
  static constexpr u32 width = 32 / Parts, ones = (1U << width) - 1;

  // Which of the elements of a and b each part reads. A selector lists the highest part first.
  struct Operand {
    Operand() = default;
    Operand(std::string_view selector, u32 first, bool is_signed) : sign(is_signed ? 1U << (width - 1) : 0) {
      for (u32 part = 0; part < Parts; ++part)
        picks |= (selector.empty() ? first + part : static_cast<u32>(selector[Parts - part] - '0'))
                 << 4 * part;
    }

    s32 read(u32 a, u32 b, u32 part) const {
      const u32 pick = picks >> 4 * part, word = logic::blend(0 - (pick / Parts & 1), b, a);
      return static_cast<s32>(((word >> pick % Parts * width & ones) ^ sign) - sign);
    }

    u32 picks = 0, sign = 0;
  };

  Operation operation_;
  Operand a_, b_;
  u32 written_ = ~0U, accumulates_ = 0;
  s32 least_ = INT32_MIN, most_ = INT32_MAX;
};

template <class Lift, class Operation>
typename Lift::Result lift(const Usage& usage, Operation operation = {}) {
  if (usage.operation().opcode.ends_with('2')) return Lift::with(Simd<2, Operation>(usage, operation));
  return Lift::with(Simd<4, Operation>(usage, operation));
}

}  // namespace ptxemu::semantics::video

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result video_form(const Usage& usage) {
  using video::lift;
  if (matches(usage, "vset2|vset4.atype.btype.cmp{.add}"))
    return lift<Lift>(usage, video::Test{compare::Relations(usage.operation())});
  const auto is = [&](const std::string& names) {
    return matches(usage, names + ".dtype.atype.btype{.sat|add}");
  };
  if (!usage.operation().opcode.starts_with('v')) return {};
  if (is("vadd2|vadd4")) return lift<Lift, Calls<integer::add<s32>>>(usage);
  if (is("vsub2|vsub4")) return lift<Lift, Calls<integer::sub<s32>>>(usage);
  if (is("vmin2|vmin4")) return lift<Lift, Calls<integer::min<s32>>>(usage);
  if (is("vmax2|vmax4")) return lift<Lift, Calls<integer::max<s32>>>(usage);
  if (is("vavrg2|vavrg4")) return lift<Lift, Calls<video::average>>(usage);
  if (is("vabsdiff2|vabsdiff4")) return lift<Lift, Calls<video::absolute_difference<s32>>>(usage);
  return {};
}

}  // namespace ptxemu::semantics
