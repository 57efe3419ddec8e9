// Gives each lane of a warp the word that it names, out of a power of two of them, from 32 on. Compilers
// would fetch each by itself. `to` may be `rows`, but must not overlap `column`.
#pragma once

#include <bit>

#include "engine/lanes/pack.hpp"

namespace ptxemu::engine {

struct alignas(64) WarpWords : std::array<std::uint32_t, warp_size> {};

template <InstructionSet>
struct Picker {
  template <std::size_t Rows>
  static void pick(std::uint32_t* to, const std::uint32_t* column, const std::uint32_t* rows) {
#pragma GCC unroll 32
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) to[lane] = column[rows[lane]];
  }

  // The same from a table whose rows are two words.
  template <class Pair>
  static void pick_pairs(WarpWords& firsts, WarpWords& seconds, const Pair* table, const WarpWords& rows) {
#pragma GCC unroll 32
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      const auto [first, second] = table[rows[lane]];
      firsts[lane] = first;
      seconds[lane] = second;
    }
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Picker<InstructionSet::avx2> {
  template <std::size_t Rows>
  [[PTXEMU_AVX2]] static void among(__m256& picked, const std::uint32_t* column, const __m256i& rows) {
    if constexpr (Rows == 8) {
      picked = _mm256_permutevar8x32_ps(_mm256_loadu_ps(reinterpret_cast<const float*>(column)), rows);
    } else {
      __m256 upper;
      among<Rows / 2>(picked, column, rows);
      among<Rows / 2>(upper, column + Rows / 2, rows);
      picked = _mm256_blendv_ps(picked, upper,
                                _mm256_castsi256_ps(_mm256_slli_epi32(rows, 32 - std::countr_zero(Rows))));
    }
  }

  template <std::size_t Rows>
  [[PTXEMU_AVX2]] static void pick(std::uint32_t* to, const std::uint32_t* column,
                                   const std::uint32_t* rows) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 8) {
      __m256 picked;
      among<Rows>(picked, column, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&rows[lane])));
      _mm256_storeu_ps(reinterpret_cast<float*>(&to[lane]), picked);
    }
  }

  template <class Pair>
  [[PTXEMU_AVX2]] static __m128 two_pairs(const Pair* table, const std::uint32_t* rows) {
    return _mm_loadh_pi(_mm_castsi128_ps(_mm_loadu_si64(&table[rows[0]])),
                        reinterpret_cast<const __m64*>(&table[rows[1]]));
  }

  template <class Pair>
  [[PTXEMU_AVX2]] static void pick_pairs(WarpWords& firsts, WarpWords& seconds, const Pair* table,
                                         const WarpWords& rows) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 8) {
      const std::uint32_t* const own = &rows[lane];
      const __m256 some = _mm256_set_m128(two_pairs(table, own + 4), two_pairs(table, own)),
                   others = _mm256_set_m128(two_pairs(table, own + 6), two_pairs(table, own + 2));
      _mm256_store_ps(reinterpret_cast<float*>(&firsts[lane]),
                      _mm256_shuffle_ps(some, others, 0b10'00'10'00));
      _mm256_store_ps(reinterpret_cast<float*>(&seconds[lane]),
                      _mm256_shuffle_ps(some, others, 0b11'01'11'01));
    }
  }
};

template <>
struct Picker<InstructionSet::avx512> {
  template <std::size_t Rows>
  [[PTXEMU_AVX512]] static void among(__m512i& picked, const std::uint32_t* column, const __m512i& rows) {
    if constexpr (Rows == 32) {
      picked = _mm512_permutex2var_epi32(_mm512_loadu_si512(column), rows, _mm512_loadu_si512(column + 16));
    } else {
      __m512i upper;
      among<Rows / 2>(picked, column, rows);
      among<Rows / 2>(upper, column + Rows / 2, rows);
      picked =
          _mm512_mask_blend_epi32(_mm512_test_epi32_mask(rows, _mm512_set1_epi32(Rows / 2)), picked, upper);
    }
  }

  template <std::size_t Rows>
  [[PTXEMU_AVX512]] static void pick(std::uint32_t* to, const std::uint32_t* column,
                                     const std::uint32_t* rows) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 16) {
      __m512i picked;
      among<Rows>(picked, column, _mm512_loadu_si512(&rows[lane]));
      _mm512_storeu_si512(&to[lane], picked);
    }
  }
};
#endif

}  // namespace ptxemu::engine
