#include "engine/lanes/lift.hpp"
#include "semantics/common/quantise.hpp"
#include "semantics/common/seldom.hpp"
#include "semantics/common/video.hpp"

namespace ptxemu::engine {

Lifted lift_seldom(const semantics::Usage& form) {
  using namespace semantics;
  for (const auto family : {quantise_form<ToLoop>, seldom_form<ToLoop>, video_form<ToLoop>}) {
    if (const Lifted lifted = family(form)) return lifted;
  }
  return {};
}

}  // namespace ptxemu::engine
