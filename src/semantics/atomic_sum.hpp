// The atomic addition, for code that inlines it.
#pragma once

#include "semantics/common/floating.hpp"

namespace ptxemu::semantics {

// T is unsigned, f32 or f64.
template <class T, bool InShared>
T atomic_sum(T old, T b) {
  if constexpr (std::integral<T>) {
    return old + b;
  } else {
    using Add = floating::Instruction<floating::add<T>>;
    return std::same_as<T, f32> && !InShared ? Add::flushing(old, b) : Add::plain(old, b);
  }
}

}  // namespace ptxemu::semantics
