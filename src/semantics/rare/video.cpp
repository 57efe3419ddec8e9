// The scalar video instructions, which work on a chosen part of each word.
#include <functional>
#include <string_view>

#include "semantics/common/compare.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"
#include "semantics/common/video.hpp"
#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::rare {
namespace {

using video::Signs;

// Exact, even for a shift by 32.
using VideoStep = std::function<s128(s128, s128)>;

// The part of a word that a scalar selector names: "b2", "h1", or all of it.
struct Part {
  explicit Part(std::string_view selector) {
    if (selector.empty()) return;
    width = selector[0] == 'b' ? 8 : 16;
    position = width * static_cast<unsigned>(selector[1] - '0');
  }

  s64 read(u64 word, bool has_sign) const { return extend(word >> position, width, has_sign); }
  u64 merge(s128 value, u64 word) const {
    return logic::blend(low_mask(width) << position, static_cast<u64>(value) << position, word);
  }

  unsigned width = 32;
  unsigned position = 0;
};

VideoStep shift_step(bool left, bool clamp) {
  return [=](s128 a, s128 b) {
    const u32 amount = clamp ? logic::amount_up_to_32<true>(static_cast<u32>(b))
                             : logic::amount_up_to_32<false>(static_cast<u32>(b));
    return left ? a << amount : a >> amount;
  };
}

VideoStep primary_step(const isa::Operation& operation) {
  const auto is = [&](std::string_view name) { return operation.opcode.starts_with(name); };
  if (is("vadd")) return std::plus<s128>();
  if (is("vsub")) return std::minus<s128>();
  if (is("vmin")) return integer::min<s128>;
  if (is("vmax")) return integer::max<s128>;
  if (is("vabsdiff")) return video::absolute_difference<s128>;
  if (is("vsh")) return shift_step(is("vshl"), operation.has("clamp"));
  return [comparison = *compare::find_comparison(operation)](s128 a, s128 b) {
    return compare::holds(comparison, a, b) ? 1 : 0;
  };
}

VideoStep secondary_step(const isa::Operation& operation) {
  if (operation.has("add")) return std::plus<s128>();
  if (operation.has("min")) return integer::min<s128>;
  if (operation.has("max")) return integer::max<s128>;
  return {};
}

LaneFunction scalar_video(const Usage& usage) {
  const auto& operands = usage.instruction.operands;
  const Part d(operands[0].selector()), a(operands[1].selector()), b(operands[2].selector());
  const Signs signs(usage.operation());
  const VideoStep primary = primary_step(usage.operation());
  const VideoStep secondary = secondary_step(usage.operation());
  const bool saturates = usage.operation().has("sat");
  return returning([=](Sources sources) {
    s128 value = primary(a.read(sources[0], signs.a), b.read(sources[1], signs.b));
    if (saturates) value = clamp_to(value, d.width, signs.d);
    const u64 c = sources.size() > 2 ? sources[2] : 0;
    return d.merge(secondary ? secondary(value, extend(c, 32, signs.d)) : value, c);
  });
}

LaneFunction video_mad(const Usage& usage) {
  const isa::Operation& operation = usage.operation();
  const auto& operands = usage.instruction.operands;
  const Part a(operands[1].selector()), b(operands[2].selector());
  const Signs signs(operation);
  const bool negates_product = operands[1].values[0].negated != operands[2].values[0].negated;
  const bool negates_c = operands[3].values[0].negated;
  const bool has_sign = signs.a || signs.b || negates_product || negates_c;
  const int carry = operation.has("po") || negates_c ? 1 : 0;
  const int scale = (operation.has("shr7") ? 7 : 0) + (operation.has("shr15") ? 15 : 0);
  const bool saturates = operation.has("sat");
  return returning([=](Sources sources) {
    const s128 product = s128{a.read(sources[0], signs.a)} * b.read(sources[1], signs.b);
    const s64 c = extend(negates_c ? ~sources[2] : sources[2], 32, has_sign);
    const s128 scaled = ((negates_product ? -product : product) + c + carry) >> scale;
    return saturates ? clamp_to(scaled, 32, has_sign) : scaled;
  });
}

}  // namespace

LaneFunction video_function(const Usage& usage) {
  if (matches(usage, "vadd|vsub|vabsdiff|vmin|vmax.dtype.atype.btype{.sat}{.add|min|max}") ||
      matches(usage, "vshl|vshr.dtype.atype.u32{.sat}.clamp|wrap{.add|min|max}") ||
      matches(usage, "vset.atype.btype.cmp{.add|min|max}")) {
    return scalar_video(usage);
  }
  if (matches(usage, "vmad.dtype.atype.btype{.po}{.sat}{.shr7|shr15}")) return video_mad(usage);
  return {};
}

}  // namespace ptxemu::semantics::rare
