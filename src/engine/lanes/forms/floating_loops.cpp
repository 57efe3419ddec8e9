#include "engine/lanes/forms/halves.hpp"
#include "semantics/common/floating.hpp"
#include "semantics/common/half.hpp"

namespace ptxemu::engine {

Lifted lift_floating(const semantics::Usage& form) {
  const Lifted whole = semantics::floating_form<ToLoop>(form);
  return whole ? whole : semantics::half_form<ToLoop>(form);
}

}  // namespace ptxemu::engine
