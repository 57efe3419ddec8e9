// The operands that one spelling of an instruction takes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/gate.hpp"
#include "isa/operation.hpp"
#include "isa/table.hpp"
#include "isa/type.hpp"

namespace ptxemu::isa {

// An operand of a Form, with the types and lengths of a spelling filled in. table.hpp explains the traits.
struct OperandRule {
  enum class Kind : std::uint8_t {
    value,
    address,
    tensor_memory,
    tensor_map,
    texture,
    sampler,
    surface,
    label,
    labels
  };
  enum class Selector : std::uint8_t { none, part, mask, swizzle };

  Kind kind = Kind::value;
  Type type = Type::none;        // For a handle, of its coordinates; none if it has none.
  Space space = Space::generic;  // Of an address, or of a symbol.
  unsigned length = 0;           // 0 for a scalar.
  Selector selector = Selector::none;
  std::string_view values;
  bool read = true;
  bool written = false;
  bool joined = false;
  bool literal_only = false;
  bool register_only = false;
  bool vector_of_one = false;  // A scalar may stand in braces.
  bool braced = false;         // Even one element must.
  bool layered = false;        // The first coordinate is a layer, and so an integer.
  bool shared_only = false;    // Even a generic address cannot be that of a variable elsewhere.
  bool wide = false;
  bool sink = false;
  bool special = false;
  bool symbol = false;
  bool minus = false;
  bool only = false;

  // Whether a literal may have that value.
  bool allows(std::int64_t value) const;
};

struct Signature {
  const Form* form = nullptr;
  std::vector<OperandRule> operands;
  std::vector<Requirement> requirements;
};

// One for each choice of the operands that may be left out, the shortest first.
std::vector<Signature> read_signatures(std::string_view operands, const Operation& operation);

}  // namespace ptxemu::isa
