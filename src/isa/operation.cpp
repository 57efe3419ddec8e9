#include "isa/operation.hpp"

#include <ranges>

namespace ptxemu::isa {

Operation::Operation(std::string_view written) : spelling(written) {
  for (const auto part : std::views::split(written, '.')) {
    const std::string_view word(part.begin(), part.end());
    if (opcode.empty()) {
      opcode = word;
    } else if (const auto found = find_type(word)) {
      types.push_back(*found);
    } else {
      modifiers.emplace_back(word);
      for (const Space named : {Space::global, Space::shared, Space::local, Space::constant, Space::param}) {
        if (word.substr(0, word.find("::")) == name(named)) spaces.push_back(named);
      }
    }
  }
}

}  // namespace ptxemu::isa
