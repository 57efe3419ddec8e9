// The registers that only ever hold one constant.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "lower/draft.hpp"

namespace ptxemu::lower {

struct Constants : std::unordered_map<Slot, std::uint64_t> {
  // If it is a constant, and the type is f32 or f64.
  std::optional<double> number(Slot reg, isa::Type type) const;
};

}  // namespace ptxemu::lower
