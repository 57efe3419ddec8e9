#include "engine/lanes/lift.hpp"
#include "semantics/common/compare.hpp"

namespace ptxemu::engine {

Lifted lift_comparison(const semantics::Usage& form) { return semantics::compare_form<ToLoop>(form); }

}  // namespace ptxemu::engine
