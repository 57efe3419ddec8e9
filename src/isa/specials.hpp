// The special registers.
#pragma once

#include <string_view>

#include "isa/type.hpp"

namespace ptxemu::isa {

struct Special {
  std::string_view name;  // With its `%`. A `#` stands for a number below `count`.
  Type type = Type::u32;
  std::string_view gate = {};
  unsigned count = 0;
  bool vector = false;     // It has .x, .y, .z and .w.
  unsigned narrowest = 0;  // In bits, if old ISAs had it narrower and it can still be read so.
};

// Null if there is none of that name.
const Special* find_special(std::string_view name);

}  // namespace ptxemu::isa
