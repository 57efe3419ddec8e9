// What the loops of matrix products need of each instruction set, and compilers do not make of a plain loop.
// Vectors go by reference, since they have no common ABI.
#pragma once

#include <cstring>

#include "engine/lanes/variants.hpp"
#include "semantics/common/half.hpp"

#if defined(PTXEMU_X86_VECTORS)
#include <immintrin.h>
#endif

namespace ptxemu::engine {

template <class Host>
void cut_to_floats_by_steps(typename Host::Floats& to, const typename Host::Integers& from) {
  using Integers = typename Host::Integers;
  using Floats = typename Host::Floats;
  // Both parts are exact, and so is the error of their sum.
  const Floats high = __builtin_convertvector(from & ~0xff, Floats),
               low = __builtin_convertvector(from & 0xff, Floats);
  const Floats nearest = high + low;
  const Integers is_beyond = (low - (nearest - high)) * nearest < 0;
  to = reinterpret_cast<Floats>(reinterpret_cast<Integers>(nearest) + is_beyond);
}

template <InstructionSet>
struct Vectors {
  using Floats [[gnu::vector_size(16)]] = float;
  using Words [[gnu::vector_size(16)]] = std::uint32_t;
  using Integers [[gnu::vector_size(16)]] = std::int32_t;
  using Shorts [[gnu::vector_size(16)]] = std::int16_t;

  static void repeat_quad(Floats& to, const float* from) { std::memcpy(&to, from, sizeof to); }
  static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) { sum += a * b; }
  static bool any(const Integers& truths) { return (truths[0] | truths[1] | truths[2] | truths[3]) != 0; }
  // Rounds towards zero.
  static void cut_to_floats(Floats& to, const Integers& from) { cut_to_floats_by_steps<Vectors>(to, from); }
  static void round_to_halves(Floats& values) {
    for (int lane = 0; lane < 4; ++lane) values[lane] = semantics::half::F16::round(values[lane]);
  }
  static void widen_halves(float* low, float* high, const std::uint32_t* words) {
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      low[lane] = semantics::half::F16::widen(words[lane]);
      high[lane] = semantics::half::F16::widen(words[lane] >> 16);
    }
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Vectors<InstructionSet::avx2> {
  using Floats [[gnu::vector_size(32)]] = float;
  using Words [[gnu::vector_size(32)]] = std::uint32_t;
  using Integers [[gnu::vector_size(32)]] = std::int32_t;
  using Shorts [[gnu::vector_size(32)]] = std::int16_t;

  [[PTXEMU_AVX2]] static void repeat_quad(Floats& to, const float* from) {
    to = _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
  }
  [[PTXEMU_AVX2]] static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm256_fmadd_ps(a, b, sum);
  }
  [[PTXEMU_AVX2]] static bool any(const Integers& truths) {
    return _mm256_movemask_ps(reinterpret_cast<__m256>(truths)) != 0;
  }
  [[PTXEMU_AVX2]] static void cut_to_floats(Floats& to, const Integers& from) {
    cut_to_floats_by_steps<Vectors>(to, from);
  }
  [[PTXEMU_AVX2]] static void round_to_halves(Floats& values) {
    values = _mm256_cvtph_ps(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
  [[PTXEMU_AVX2]] static void widen_halves(float* low, float* high, const std::uint32_t* words) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 8) {
      const __m256i pairs = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words + lane));
      const __m256i mixed = _mm256_packus_epi32(_mm256_and_si256(pairs, _mm256_set1_epi32(0xffff)),
                                                _mm256_srli_epi32(pairs, 16));
      const __m256i sorted = _mm256_permute4x64_epi64(mixed, 0b11'01'10'00);
      _mm256_store_ps(low + lane, _mm256_cvtph_ps(_mm256_castsi256_si128(sorted)));
      _mm256_store_ps(high + lane, _mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1)));
    }
  }
};

// The forms with a mask leave no operand undefined, which GCC 12 would warn of.
template <>
struct Vectors<InstructionSet::avx512> {
  using Floats [[gnu::vector_size(64)]] = float;
  using Words [[gnu::vector_size(64)]] = std::uint32_t;
  using Integers [[gnu::vector_size(64)]] = std::int32_t;
  using Shorts [[gnu::vector_size(64)]] = std::int16_t;
  static constexpr __mmask16 all = 0xffff;

  [[PTXEMU_AVX512]] static void repeat_quad(Floats& to, const float* from) {
    to = _mm512_maskz_broadcast_f32x4(all, _mm_load_ps(from));
  }
  [[PTXEMU_AVX512]] static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm512_fmadd_ps(a, b, sum);
  }
  [[PTXEMU_AVX512]] static bool any(const Integers& truths) {
    return _mm512_movepi32_mask(reinterpret_cast<__m512i>(truths)) != 0;
  }
  [[PTXEMU_AVX512]] static void cut_to_floats(Floats& to, const Integers& from) {
    to = _mm512_maskz_cvt_roundepi32_ps(all, reinterpret_cast<__m512i>(from),
                                        _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
  }
  [[PTXEMU_AVX512]] static void round_to_halves(Floats& values) {
    values = _mm512_maskz_cvtph_ps(all, _mm512_maskz_cvtps_ph(all, values, _MM_FROUND_TO_NEAREST_INT));
  }
  [[PTXEMU_AVX512]] static void widen_halves(float* low, float* high, const std::uint32_t* words) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 16) {
      const __m512i pairs = _mm512_loadu_si512(words + lane), upper = _mm512_maskz_srli_epi32(all, pairs, 16);
      _mm512_store_ps(low + lane, _mm512_maskz_cvtph_ps(all, _mm512_maskz_cvtepi32_epi16(all, pairs)));
      _mm512_store_ps(high + lane, _mm512_maskz_cvtph_ps(all, _mm512_maskz_cvtepi32_epi16(all, upper)));
    }
  }
};
#endif

}  // namespace ptxemu::engine
