// The value of an expression. Integers are worked out in 64 bits, so an index that overflows shows as it was
// meant.
#pragma once

#include <functional>

#include "debug/values/expression.hpp"
#include "debug/values/view.hpp"

namespace ptxemu::debug {

struct Environment {
  View view;
  Types& types;
  std::function<std::optional<Value>(const std::string& name)> find;
};

// Throws UsageError.
Value evaluate(const Expression& expression, const Environment& environment);

}  // namespace ptxemu::debug
