// set, slct and testp, and setp with a Boolean operation or a second result.
#include "semantics/common/compare.hpp"

#include <cmath>
#include <optional>

#include "semantics/float_format.hpp"
#include "semantics/rare/families.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics::rare {
namespace {

// What set and setp share: a comparison of a with b, which may then be combined with c.
class Condition {
 public:
  Condition(const Form& form, isa::Type type)
      : comparison_(*compare::find_comparison(form.operation())),
        format_(format_of(type)),
        elements_(element_count(type)),
        width_(isa::bits(type) / elements_),
        is_signed_(is_signed(type)),
        flushes_(flushes(form) && type != isa::Type::f64) {
    if (form.operation().has("and")) combine_ = [](bool t, bool c) { return t && c; };
    if (form.operation().has("or")) combine_ = [](bool t, bool c) { return t || c; };
    if (form.operation().has("xor")) combine_ = [](bool t, bool c) { return t != c; };
  }

  unsigned elements() const { return elements_; }

  bool compares(Sources sources, unsigned index) const {
    const u64 a = element_of(sources[0], width_, index);
    const u64 b = element_of(sources[1], width_, index);
    if (format_) return compare::holds(comparison_, value_of(a), value_of(b));
    if (is_signed_) return compare::holds(comparison_, extend(a, width_, true), extend(b, width_, true));
    return compare::holds(comparison_, a, b);
  }

  bool combined(bool compared, Sources sources) const {
    return combine_ != nullptr ? combine_(compared, from_bits<bool>(sources[2])) : compared;
  }

 private:
  f64 value_of(u64 bits) const { return decode_wide(*format_, flushes_ ? flush_bits(*format_, bits) : bits); }

  compare::Comparison comparison_;
  std::optional<FloatFormat> format_;
  unsigned elements_;
  unsigned width_;
  bool is_signed_;
  bool flushes_;
  bool (*combine_)(bool, bool) = nullptr;
};

// The second result is that of a pair's upper half, or else of the opposite comparison.
LaneFunction setp_function(const Form& form) {
  return [condition = Condition(form, form.operation().type()), both = result_count(form) == 2](
             Sources sources, Results results) {
    const bool first = condition.compares(sources, 0);
    results[0] = condition.combined(first, sources) ? 1 : 0;
    if (!both) return;
    const bool second = condition.elements() == 2 ? condition.compares(sources, 1) : !first;
    results[1] = condition.combined(second, sources) ? 1 : 0;
  };
}

LaneFunction set_function(const Form& form) {
  const Condition condition(form, form.operation().type(1));
  const isa::Type type = form.operation().type();
  const auto format = format_of(type);
  const u64 truth = format ? encode(*format, 1) : ~u64{0};
  return returning([condition, truth, width = isa::bits(type) / condition.elements()](Sources sources) {
    return pack_elements(condition.elements(), width, [&](unsigned i) {
      return condition.combined(condition.compares(sources, i), sources) ? truth : 0;
    });
  });
}

template <class T>
u64 slct(u64 a, u64 b, T c) {
  return c >= 0 ? a : b;
}

u64 slct_flushing(u64 a, u64 b, f32 c) { return slct(a, b, floating::flush(c)); }

// Whether the class of `a` is one of those listed.
template <class T, int... Classes>
bool testp(T a) {
  return ((std::fpclassify(a) == Classes) || ...);
}

template <class T>
OneLane::Result testp_function(const Form& form) {
  if (matches(form, "testp.finite.type")) return OneLane::of<testp<T, FP_ZERO, FP_SUBNORMAL, FP_NORMAL>>();
  if (matches(form, "testp.infinite.type")) return OneLane::of<testp<T, FP_INFINITE>>();
  if (matches(form, "testp.number.type"))
    return OneLane::of<testp<T, FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_INFINITE>>();
  if (matches(form, "testp.notanumber.type")) return OneLane::of<testp<T, FP_NAN>>();
  if (matches(form, "testp.normal.type")) return OneLane::of<testp<T, FP_ZERO, FP_NORMAL>>();
  if (matches(form, "testp.subnormal.type")) return OneLane::of<testp<T, FP_SUBNORMAL>>();
  return nullptr;
}

}  // namespace

LaneFunction compare_function(const Form& form) {
  if (matches(form, "setp.cmp{.and|or|xor}{.ftz}.type")) return setp_function(form);
  if (matches(form, "set.cmp{.and|or|xor}{.ftz}.dtype.stype")) return set_function(form);
  if (matches(form, "slct.dtype.s32")) return OneLane::of<slct<s32>>();
  if (matches(form, "slct{.ftz}.dtype.f32")) {
    return flushes(form) ? OneLane::of<slct_flushing>() : OneLane::of<slct<f32>>();
  }
  return among<f32, f64>(form.operation().type(), [&]<class T>(T) { return testp_function<T>(form); });
}

}  // namespace ptxemu::semantics::rare
