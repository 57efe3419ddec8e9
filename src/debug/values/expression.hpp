// Expressions as gdb takes them for C, with the registers of PTX as names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "debug/values/type.hpp"

namespace ptxemu::debug {

struct Expression {
  enum class Kind {
    number,
    name,
    member,  // `text` is its name.
    unary,   // `text` is the operator.
    binary,  // Likewise. `a[i]` has "[".
    cast,    // `text` is the state space, if it names one.
  };

  Kind kind = Kind::number;
  std::string text{};
  std::vector<Expression> operands{};
  suite::Number number{};
  const Type* type = nullptr;  // Of a cast.
};

// Throws UsageError.
Expression parse_expression(std::string_view text, Types& types);

}  // namespace ptxemu::debug
