#include "engine/lanes/lift.hpp"
#include "semantics/common/integer.hpp"
#include "semantics/common/logic.hpp"

namespace ptxemu::engine {

Lifted lift_integer(const semantics::Form& form) {
  const Lifted arithmetic = semantics::integer_form<ToLoop>(form);
  return arithmetic ? arithmetic : semantics::logic_form<ToLoop>(form);
}

}  // namespace ptxemu::engine
