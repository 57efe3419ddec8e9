// The approximate instructions that go through a GPU's tables.
#pragma once

#include "semantics/approximate/functions.hpp"
#include "semantics/spelling.hpp"

namespace ptxemu::semantics {
namespace approximate {

template <class Lift, template <bool> class Form, class... Sources>
typename Lift::Result lift(const Usage& usage) {
  if (flushes(usage)) return Lift::template tabulated<Form<true>, Sources...>();
  return Lift::template tabulated<Form<false>, Sources...>();
}

template <class Lift, template <bool> class Form>
typename Lift::Result lift_quotient(const Usage& usage) {
  return source_count(usage) == 3 ? lift<Lift, Form, f32, f32, f32>(usage)
                                  : lift<Lift, Form, f32, f32>(usage);
}

}  // namespace approximate

// Up to ISA 1.3 they are written without .approx.
template <class Lift>
typename Lift::Result approximate_form(const Usage& usage) {
  using namespace approximate;
  if (matches(usage, "div{.approx}{.ftz}.f32")) return lift_quotient<Lift, DivApprox>(usage);
  if (matches(usage, "div.full{.ftz}.f32")) return lift_quotient<Lift, DivFull>(usage);
  if (matches(usage, "rcp{.approx}{.ftz}.f32")) return lift<Lift, Rcp, f32>(usage);
  if (matches(usage, "rsqrt{.approx}{.ftz}.f32")) return lift<Lift, Rsqrt, f32>(usage);
  if (matches(usage, "sqrt{.approx}{.ftz}.f32")) return lift<Lift, Sqrt, f32>(usage);
  if (matches(usage, "ex2{.approx}{.ftz}.f32")) return lift<Lift, Ex2, f32>(usage);
  if (matches(usage, "lg2{.approx}{.ftz}.f32")) return lift<Lift, Lg2, f32>(usage);
  if (matches(usage, "sin{.approx}{.ftz}.f32")) return Lift::template tabulated<Sin, f32>();
  if (matches(usage, "cos{.approx}{.ftz}.f32")) return Lift::template tabulated<Cos, f32>();
  return {};
}

}  // namespace ptxemu::semantics
