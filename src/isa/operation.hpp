// An instruction without its operands: `ld.global.v2.f32`.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "isa/type.hpp"

namespace ptxemu::isa {

struct Operation {
  // Splits "cp.async.ca.shared.global" at its dots.
  explicit Operation(std::string_view written);

  bool has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
  }
  // The first type, or the one at `index`; Type::none if there is none.
  Type type(std::size_t index = 0) const { return index < types.size() ? types[index] : Type::none; }
  // The first state space named, or the one at `index`; generic if there is none. `.shared::cta` is shared.
  Space space(std::size_t index = 0) const { return index < spaces.size() ? spaces[index] : Space::generic; }

  std::string spelling;
  std::string opcode;                  // The first word only: "cp".
  std::vector<std::string> modifiers;  // Every later word that is no type, in written order, without dots.
  std::vector<Type> types;             // In written order.
  std::vector<Space> spaces;           // Likewise.
};

}  // namespace ptxemu::isa
