// Looks a spelling up in the instruction table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "isa/gate.hpp"
#include "isa/operation.hpp"
#include "isa/signature.hpp"

namespace ptxemu::isa {

// What is wrong with a spelling.
struct SpellingFault {
  std::string message;  // In the words of ptxas.
  std::string cause;
};

struct Resolution {
  std::string name;                   // As ptxas calls the instruction: "mul.lo", "cp.async".
  Version first_isa;                  // Of any form with that name.
  std::vector<Signature> signatures;  // In the order to try. Empty if there are faults.
  std::vector<SpellingFault> faults;
};

Resolution resolve(const Operation& operation);

}  // namespace ptxemu::isa
