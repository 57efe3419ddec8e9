// Lifts what an instruction means for one thread to a loop over the lanes of many warps.
#pragma once

#include <bit>
#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "engine/lanes/pack.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::engine {

// How a value of type T is kept in a lane.
template <class T>
using Lane = std::conditional_t<std::floating_point<T>, T,
                                std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

template <class T>
inline constexpr std::uint8_t lane_bytes = std::same_as<T, bool> ? 1 : sizeof(Lane<T>);

template <class T>
struct WarpSource {
  WarpSource(View view, std::size_t warp) : lanes(view.warp<Lane<T>>(warp)) {}
  T operator[](std::uint32_t lane) const { return static_cast<T>(lanes[lane]); }

  const Lane<T>* lanes;
};

template <>
struct WarpSource<bool> {
  WarpSource(View view, std::size_t warp) : word(*view.warp<std::uint32_t>(warp)) {}
  bool operator[](std::uint32_t lane) const { return (word & lane_bits<std::uint32_t>[lane]) != 0; }

  std::uint32_t word;
};

using ResultLanes = decltype(LaneOperands::results);

template <class T>
struct WarpResult {
  WarpResult(const ResultLanes& storage, std::size_t warp)
      : lanes(reinterpret_cast<Lane<T>*>(storage[0]) + warp * warp_size) {}
  void put(std::uint32_t lane, T value) { lanes[lane] = static_cast<Lane<T>>(value); }
  template <InstructionSet>
  void finish() {}

  Lane<T>* lanes;
};

template <>
struct WarpResult<bool> {
  WarpResult(const ResultLanes& storage, std::size_t warp)
      : to(reinterpret_cast<std::uint32_t*>(storage[0]) + warp) {}
  void put(std::uint32_t lane, bool value) { truths[lane] = value ? all_lanes : 0; }
  template <InstructionSet Set>
  void finish() const {
    *to = pack<Set>(truths);
  }

  std::uint32_t* to;
  Truths truths;
};

template <class First, class Second>
struct WarpResult<std::pair<First, Second>> {
  WarpResult(const ResultLanes& storage, std::size_t warp)
      : first(storage, warp), second({storage[1]}, warp) {}
  void put(std::uint32_t lane, const std::pair<First, Second>& value) {
    first.put(lane, value.first);
    second.put(lane, value.second);
  }
  template <InstructionSet Set>
  void finish() {
    first.template finish<Set>();
    second.template finish<Set>();
  }

  WarpResult<First> first;
  WarpResult<Second> second;
};

template <class T>
inline constexpr std::array<std::uint8_t, 2> result_bytes{lane_bytes<T>};
template <class First, class Second>
inline constexpr std::array<std::uint8_t, 2> result_bytes<std::pair<First, Second>>{lane_bytes<First>,
                                                                                    lane_bytes<Second>};

// Another function with the same results, where that instruction set has a quicker way to them.
template <auto F, InstructionSet>
inline constexpr auto suited = F;

template <InstructionSet, class Form>
Form suited_form(const Form& form) {
  return form;
}

template <InstructionSet Set, auto F>
auto suited_form(const semantics::Calls<F>& /*form*/) {
  return semantics::Calls<suited<F, Set>>{};
}

// How a warp's lanes are computed. A form may have a way of its own.
template <class Form>
struct Warp {
  template <InstructionSet Set, class Result, class... Sources>
  static void over_lanes(const Form& form, WarpResult<Result>& result, WarpSource<Sources>... sources) {
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      result.put(lane, suited_form<Set>(form)(sources[lane]...));
  }
};

template <class Form, class Result, class... Sources>
struct LaneLoop {
  template <InstructionSet Set>
  static void run(const LaneOperands& operands, std::uint32_t warps) {
    over_warps<Set>(operands, warps, std::index_sequence_for<Sources...>{});
  }

  template <InstructionSet Set, std::size_t... Index>
  static void over_warps(const LaneOperands& operands, std::uint32_t warps, std::index_sequence<Index...>) {
    // Copies, which the compiler knows that no store to a lane changes.
    const std::array<View, sizeof...(Index)> sources{
        View{operands.sources[Index].data, operands.sources[Index].stride}...};
    std::byte *const first = operands.results[0], *const second = operands.results[1];
    const auto form = operands.settings->as<Form>();
    for_each_run(warps, [&](std::size_t warp, std::size_t end) {
      do {
        WarpResult<Result> result({first, second}, warp);
        Warp<Form>::template over_lanes<Set>(form, result, WarpSource<Sources>{sources[Index], warp}...);
        result.template finish<Set>();
      } while (++warp != end);
    });
  }
};

template <class Result, class... Sources, class Form>
Lifted lifted_by(const Form& form) {
  return {variants_of<LaneLoop<Form, Result, Sources...>>,
          {lane_bytes<Sources>...},
          result_bytes<Result>,
          Settings(form)};
}

// The Lift of semantics/form.hpp.
struct ToLoop {
  using Result = Lifted;

  template <auto F>
  static Lifted of() {
    return with(semantics::Calls<F>{});
  }

  template <class Form>
  static Lifted with(const Form& form) {
    return with_signature(form, &Form::operator());
  }

  template <class Form, class R, class... Sources>
  static Lifted with_signature(const Form& form, R (Form::* /*call*/)(Sources...) const) {
    return lifted_by<R, Sources...>(form);
  }
};

}  // namespace ptxemu::engine
