// Compiles one plain loop for each instruction set.
//
// Each variant inlines all that it calls. So no function that another file could share is ever compiled with
// instructions that the host may lack.
#pragma once

#include "engine/lanes/lanes.hpp"

#if defined(__clang__)
#define PTXEMU_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define PTXEMU_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

#define PTXEMU_AVX2 gnu::target("avx2,fma,f16c,bmi,bmi2,popcnt,lzcnt")
#define PTXEMU_AVX512 \
  gnu::target("avx2,fma,f16c,bmi,bmi2,popcnt,lzcnt,avx512f,avx512dq,avx512cd,avx512bw,avx512vl")

namespace ptxemu::engine {

// `Loop::run<InstructionSet>` has the type Function.
template <class Loop, class Function>
struct Compiled;

template <class Loop, class Result, class... Parameters>
struct Compiled<Loop, Result(Parameters...)> {
  [[gnu::flatten]] static Result baseline(Parameters... parameters) {
    return Loop::template run<InstructionSet::baseline>(parameters...);
  }
#if defined(PTXEMU_X86_VECTORS)
  [[gnu::flatten, PTXEMU_AVX2]] static Result avx2(Parameters... parameters) {
    return Loop::template run<InstructionSet::avx2>(parameters...);
  }
  [[gnu::flatten, PTXEMU_AVX512]] static Result avx512(Parameters... parameters) {
    return Loop::template run<InstructionSet::avx512>(parameters...);
  }
  static constexpr Variants<Result(Parameters...)> variants{{ baseline, avx2, avx512 }};
#else
  static constexpr Variants<Result(Parameters...)> variants{{baseline, baseline, baseline}};
#endif
};

template <class Loop>
inline constexpr auto variants_of =
    Compiled<Loop, decltype(Loop::template run<InstructionSet::baseline>)>::variants;

// Testing against a table becomes vector code on every instruction set, which a shift by the lane does not.
template <class T>
alignas(64) inline constexpr auto lane_bits = [] {
  std::array<T, warp_size> bits{};
  for (std::uint32_t lane = 0; lane < warp_size; ++lane) bits[lane] = T{1} << lane;
  return bits;
}();

}  // namespace ptxemu::engine
