// Arithmetic in f16 through the host's own conversions, which compilers do not make vector code of.
#pragma once

#include "engine/lanes/lift.hpp"
#include "engine/lanes/matrix_vectors.hpp"

namespace ptxemu::engine {

template <InstructionSet>
struct Narrower {
  template <bool IsPair>
  static void narrow(std::uint32_t* words, const float* low, const float* high) {
    using semantics::half::F16;
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      words[lane] = F16::narrow(low[lane]) | (IsPair ? F16::narrow(high[lane]) << 16 : 0);
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Narrower<InstructionSet::avx2> {
  [[PTXEMU_AVX2]] static void eight(__m256i& to, const float* from) {
    const __m256 values = _mm256_loadu_ps(from);
    const __m256 canonical = _mm256_blendv_ps(values, _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX)),
                                              _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
    to = _mm256_cvtepu16_epi32(_mm256_cvtps_ph(canonical, _MM_FROUND_TO_NEAREST_INT));
  }

  template <bool IsPair>
  [[PTXEMU_AVX2]] static void narrow(std::uint32_t* words, const float* low, const float* high) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 8) {
      __m256i lower, upper{};
      eight(lower, low + lane);
      if (IsPair) eight(upper, high + lane);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(words + lane), lower | _mm256_slli_epi32(upper, 16));
    }
  }
};

template <>
struct Narrower<InstructionSet::avx512> {
  static constexpr __mmask16 all = Vectors<InstructionSet::avx512>::all;

  [[PTXEMU_AVX512]] static void sixteen(__m512i& to, const float* from) {
    const __m512 values = _mm512_loadu_ps(from);
    to = _mm512_mask_cvtepu16_epi32(_mm512_set1_epi32(semantics::half::canonical_nan),
                                    _mm512_cmp_ps_mask(values, values, _CMP_ORD_Q),
                                    _mm512_maskz_cvtps_ph(all, values, _MM_FROUND_TO_NEAREST_INT));
  }

  template <bool IsPair>
  [[PTXEMU_AVX512]] static void narrow(std::uint32_t* words, const float* low, const float* high) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 16) {
      __m512i lower, upper{};
      sixteen(lower, low + lane);
      if (IsPair) sixteen(upper, high + lane);
      _mm512_storeu_si512(words + lane, IsPair ? lower | _mm512_maskz_slli_epi32(all, upper, 16) : lower);
    }
  }
};
#endif

// A warp's pairs, in f32.
template <InstructionSet Set>
struct Halves : Narrower<Set> {
  Halves() = default;
  explicit Halves(const std::uint32_t* words) { Vectors<Set>::widen_halves(low.data(), high.data(), words); }

  alignas(64) std::array<float, warp_size> low, high;
};

template <class Word, class Operation, class Call>
struct Warp<semantics::half::Instruction<semantics::half::F16, Word, Operation, Call>> {
  template <InstructionSet Set>
  static void over_lanes(const auto& form, WarpResult<Word>& result, auto... sources) {
    constexpr bool is_pair = sizeof(Word) == 4;
    Halves<Set> outcome;
    [&](const auto&... operands) {
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
        outcome.low[lane] = form.operation(operands.low[lane]...);
        if constexpr (is_pair) outcome.high[lane] = form.operation(operands.high[lane]...);
      }
    }(Halves<Set>(sources.lanes)...);
    Halves<Set>::template narrow<is_pair>(result.lanes, outcome.low.data(), outcome.high.data());
  }
};

}  // namespace ptxemu::engine
