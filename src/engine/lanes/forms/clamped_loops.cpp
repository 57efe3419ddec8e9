#include "engine/lanes/forms/halves.hpp"
#include "semantics/common/clamped.hpp"

namespace ptxemu::engine {

Lifted lift_clamped(const semantics::Usage& form) { return semantics::clamped_form<ToLoop>(form); }

}  // namespace ptxemu::engine
