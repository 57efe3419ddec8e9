// Instructions near the valid ones, from a seed.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "isa/examples.hpp"

namespace ptxemu::validate {

class Variations {
 public:
  enum class Change : std::uint8_t { none, modifiers, operands };

  // What the variations use beyond the names of isa::example_module(), as one line of a body.
  static const std::string_view declarations;

  explicit Variations(std::uint32_t seed);

  std::string next(Change change);

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  template <class Range>
  const auto& any_of(const Range& range) {
    return range[below(std::size(range))];
  }
  std::string change_modifiers(std::string_view name, const std::string& spelling);
  void change_operands(std::vector<std::string>& operands);

  std::mt19937 random_;
  std::vector<isa::Example> examples_;
};

}  // namespace ptxemu::validate
