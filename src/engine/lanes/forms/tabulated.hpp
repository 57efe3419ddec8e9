// The loop of a tabulated form. One pass finds the rows that a warp asks for, and another takes them.
#pragma once

#include <array>

#include "engine/lanes/lift.hpp"
#include "engine/lanes/pick.hpp"
#include "semantics/approximate/unit.hpp"

namespace ptxemu::engine {

template <class Form>
struct Tabulated {};

template <class Form>
struct Warp<Tabulated<Form>> {
  using Row = semantics::approximate::Row;

  template <InstructionSet Set, class Result, class... Sources>
  static void over_lanes(Tabulated<Form> /*form*/, WarpResult<Result>& result,
                         WarpSource<Sources>... sources) {
    WarpWords rows, constants, factors;
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      std::uint32_t asked = 0;
      const auto note = [&](std::uint32_t row) {
        asked = row;
        return Row{};
      };
      Form::of(note, sources[lane]...);
      rows[lane] = asked;
    }
    if constexpr (Set == InstructionSet::avx512) {
      constexpr std::size_t count = std::tuple_size_v<decltype(Form::table.constants)>;
      Picker<Set>::template pick<count>(constants.data(), Form::table.constants.data(), rows.data());
      Picker<Set>::template pick<count>(factors.data(), Form::table.factors.data(), rows.data());
    } else {
      Picker<Set>::pick_pairs(constants, factors, Form::table.rows.data(), rows);
    }
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      const Row row{constants[lane], factors[lane]};
      result.put(lane, Form::of([row](std::uint32_t /*row*/) { return row; }, sources[lane]...));
    }
  }
};

struct ToTabulatedLoop {
  using Result = Lifted;

  template <class Form, class... Sources>
  static Lifted tabulated() {
    return lifted_by<float, Sources...>(Tabulated<Form>{});
  }
};

}  // namespace ptxemu::engine
