#include "engine/lanes/forms/tabulated.hpp"
#include "semantics/common/approximate.hpp"

namespace ptxemu::engine {

Lifted lift_approximation(const semantics::Usage& form) {
  return semantics::approximate_form<ToTabulatedLoop>(form);
}

}  // namespace ptxemu::engine
