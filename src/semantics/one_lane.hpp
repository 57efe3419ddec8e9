// Calls a typed function on the bits of one lane.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "semantics/approximate/functions.hpp"
#include "semantics/form.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::semantics {

using Sources = std::span<const u64>;
using Results = std::span<u64>;

// The Lift of form.hpp, for one lane.
struct OneLane {
  using Result = LaneFunction;

  template <auto Function>
  static Result of() {
    return +[](Sources sources, Results results) {
      call(Calls<Function>{}, &Calls<Function>::operator(), sources, results);
    };
  }

  template <class Object>
  static Result with(const Object& object) {
    return
        [object](Sources sources, Results results) { call(object, &Object::operator(), sources, results); };
  }

  template <class Form, class... Operands>
  static Result tabulated() {
    return of<approximate::evaluate<Form, Operands...>>();
  }

 private:
  template <class Object, class Returned, class... Parameters>
  static void call(const Object& object, Returned (Object::* /*signature*/)(Parameters...) const,
                   Sources sources, Results results) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      store(object(from_bits<Parameters>(sources[Index])...), results);
    }(std::index_sequence_for<Parameters...>{});
  }

  static void store(auto value, Results results) { results[0] = to_bits(value); }

  template <class First, class Second>
  static void store(std::pair<First, Second> values, Results results) {
    results[0] = to_bits(values.first);
    results[1] = to_bits(values.second);
  }
};

}  // namespace ptxemu::semantics
