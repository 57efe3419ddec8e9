// Calls a typed function on the bits of one lane.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "semantics/approximate/functions.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

using Sources = std::span<const u64>;
using Results = std::span<u64>;

// The Lift of form.hpp, for one lane.
struct OneLane {
  using Result = void (*)(Sources, Results);

  template <auto Function>
  static Result of() {
    return call<Function>;
  }

  template <class Form, class... Operands>
  static Result tabulated() {
    return call<approximate::evaluate<Form, Operands...>>;
  }

 private:
  template <auto Function>
  static void call(Sources sources, Results results) {
    store(Call<Function>::with(sources), results);
  }

  template <auto Function>
  struct Call;

  template <class Returned, class... Parameters, Returned (*Function)(Parameters...)>
  struct Call<Function> {
    static Returned with(Sources sources) { return with(sources, std::index_sequence_for<Parameters...>{}); }

    template <std::size_t... Index>
    static Returned with(Sources sources, std::index_sequence<Index...> /*indices*/) {
      return Function(from_bits<Parameters>(sources[Index])...);
    }
  };

  static void store(auto value, Results results) { results[0] = to_bits(value); }

  template <class First, class Second>
  static void store(std::pair<First, Second> values, Results results) {
    results[0] = to_bits(values.first);
    results[1] = to_bits(values.second);
  }
};

}  // namespace ptxemu::semantics
