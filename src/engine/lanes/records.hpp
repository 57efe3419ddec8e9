// Between short records in memory and lanes, where compilers do not find the instructions by themselves.
#pragma once

#include "engine/lanes/variants.hpp"

#if defined(PTXEMU_X86_VECTORS)
#include <immintrin.h>

#include <cstring>
#include <type_traits>

namespace ptxemu::engine {

using Words [[gnu::vector_size(64)]] = std::uint32_t;
using SignedWords [[gnu::vector_size(64)]] = std::int32_t;

// One field of each thread's record. A compiler may not read the bytes between them.
template <class T>
[[PTXEMU_AVX512]] void load_fields(const std::byte* host, const Rows& rows, std::uint32_t warps,
                                   std::byte* to) {
  std::array<__mmask64, 4> spans;  // Of a group's bytes, for each 64.
  for (std::int64_t part = 0, left = (Rows::group_size - 1) * rows.stride + sizeof(T); part < 4;
       ++part, left -= 64)
    spans[part] = left <= 0 ? 0 : _bzhi_u64(UINT64_MAX, left);
  const Words bytes =
      Words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * static_cast<std::uint32_t>(rows.stride);
  const Words bits_above = 8 * (4 - std::uint32_t{sizeof(T)} - bytes % 4);
  const auto places = reinterpret_cast<__m512i>(bytes / 4);
  const __mmask16 in_second_half = _mm512_cmpge_epi32_mask(places, _mm512_set1_epi32(32));
  for (; warps != 0; warps &= warps - 1) {
    for (std::uint32_t group = 2 * lowest_bit(warps), end = group + 2; group < end; ++group) {
      const std::byte* const first = host + rows.groups[group];
      const __m512i low = _mm512_permutex2var_epi32(_mm512_maskz_loadu_epi8(spans[0], first), places,
                                                    _mm512_maskz_loadu_epi8(spans[1], first + 64));
      const __m512i high = _mm512_permutex2var_epi32(_mm512_maskz_loadu_epi8(spans[2], first + 128), places,
                                                     _mm512_maskz_loadu_epi8(spans[3], first + 192));
      using Fields = std::conditional_t<std::is_signed_v<T>, SignedWords, Words>;
      auto words = reinterpret_cast<Words>(_mm512_mask_blend_epi32(in_second_half, low, high));
      if constexpr (sizeof(T) < 4) words <<= bits_above;
      const Fields fields = reinterpret_cast<Fields>(words) >> (32 - 8 * sizeof(T));
      std::memcpy(to + std::size_t{group} * sizeof fields, &fields, sizeof fields);
    }
  }
}

// The same for a word of each record of `Size` words. Loads that start seven words apart have the fields of
// eight threads in eight different places, and end with the last.
template <int Size>
[[PTXEMU_AVX2]] void load_word_fields(const std::byte* host, const Rows& rows, std::uint32_t warps,
                                      std::byte* to) {
  using Eight [[gnu::vector_size(32)]] = std::int32_t;
  const Eight lanes{0, 1, 2, 3, 4, 5, 6, 7}, words = lanes * Size, places = words - (words - 1) / 7 * 7;
  for (; warps != 0; warps &= warps - 1) {
    const std::size_t warp = lowest_bit(warps);
    const std::array groups{host + rows.groups[2 * warp], host + rows.groups[2 * warp + 1]};
#pragma GCC unroll 4
    for (std::size_t quarter = 0; quarter < 4; ++quarter) {
      const std::byte* const first = groups[quarter / 2] + quarter % 2 * 32 * Size;
      Eight mixed{};
#pragma GCC unroll 4
      for (int start = 0; start < 7 * Size; start += 7) {
        Eight loaded;
        std::memcpy(&loaded, first + std::ptrdiff_t{4} * start, sizeof loaded);
        const auto wanted = ((lanes + start) % Size == 0) & (lanes != 0);
        mixed = start == 0 ? loaded : wanted ? loaded : mixed;
      }
      _mm256_storeu_si256(
          reinterpret_cast<__m256i_u*>(to) + 4 * warp + quarter,
          _mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(mixed), reinterpret_cast<__m256i>(places)));
    }
  }
}

// Eight threads' records of four words. Vector i has those of threads i and i + 4, or else their words i.
struct Quads {
  [[PTXEMU_AVX2]] void transpose() {
    const __m256i ab_low = _mm256_unpacklo_epi32(vectors[0], vectors[1]),
                  ab_high = _mm256_unpackhi_epi32(vectors[0], vectors[1]),
                  cd_low = _mm256_unpacklo_epi32(vectors[2], vectors[3]),
                  cd_high = _mm256_unpackhi_epi32(vectors[2], vectors[3]);
    vectors[0] = _mm256_unpacklo_epi64(ab_low, cd_low);
    vectors[1] = _mm256_unpackhi_epi64(ab_low, cd_low);
    vectors[2] = _mm256_unpacklo_epi64(ab_high, cd_high);
    vectors[3] = _mm256_unpackhi_epi64(ab_high, cd_high);
  }

  __m256i vectors[4];
};

// Both move the eight lanes from `first` on, whose records are at `hosts`.
[[PTXEMU_AVX2]] inline void move_eight_quads(const std::array<std::uint32_t*, 4>& lanes, std::int64_t first,
                                             const std::array<std::byte*, 8>& hosts) {
  Quads quads;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < 4; ++index) {
    quads.vectors[index] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i_u*>(hosts[index + 4]),
                                               reinterpret_cast<const __m128i_u*>(hosts[index]));
  }
  quads.transpose();
#pragma GCC unroll 4
  for (std::size_t index = 0; index < 4; ++index)
    _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(lanes[index] + first), quads.vectors[index]);
}

[[PTXEMU_AVX2]] inline void move_eight_quads(const std::array<const std::uint32_t*, 4>& lanes,
                                             std::int64_t first, const std::array<std::byte*, 8>& hosts) {
  Quads quads;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < 4; ++index)
    quads.vectors[index] = _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(lanes[index] + first));
  quads.transpose();
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < 8; ++lane) {
    const __m256i pair = quads.vectors[lane % 4];
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(hosts[lane]),
                     lane < 4 ? _mm256_castsi256_si128(pair) : _mm256_extracti128_si256(pair, 1));
  }
}

}  // namespace ptxemu::engine
#endif
