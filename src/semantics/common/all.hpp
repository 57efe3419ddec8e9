// Every common form.
#pragma once

#include "semantics/common/approximate.hpp"
#include "semantics/common/clamped.hpp"
#include "semantics/common/compare.hpp"
#include "semantics/common/convert.hpp"
#include "semantics/common/floating.hpp"
#include "semantics/common/half.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"
#include "semantics/common/quantise.hpp"
#include "semantics/common/seldom.hpp"
#include "semantics/common/video.hpp"

namespace ptxemu::semantics {

template <class Lift>
typename Lift::Result common_form(const Usage& usage) {
  for (const auto family : {logic_form<Lift>, integer_form<Lift>, floating_form<Lift>, compare_form<Lift>,
                            convert_form<Lift>, half_form<Lift>, approximate_form<Lift>, clamped_form<Lift>,
                            quantise_form<Lift>, seldom_form<Lift>, video_form<Lift>}) {
    if (auto lifted = family(usage)) return lifted;
  }
  return {};
}

}  // namespace ptxemu::semantics
