// From 32 truth values to one word. Compilers do not find the instruction for it by themselves.
#pragma once

#include "engine/lanes/variants.hpp"

#if defined(PTXEMU_X86_VECTORS)
#include <immintrin.h>
#endif

namespace ptxemu::engine {

// Each is 0 or all ones.
struct alignas(64) Truths : std::array<std::uint32_t, warp_size> {};

template <InstructionSet>
std::uint32_t pack(const Truths& truths) {
  std::uint32_t word = 0;
  for (std::uint32_t lane = 0; lane < warp_size; ++lane)
    word |= truths[lane] & lane_bits<std::uint32_t>[lane];
  return word;
}

#if defined(PTXEMU_X86_VECTORS)
template <>
[[PTXEMU_AVX2]] inline std::uint32_t pack<InstructionSet::avx2>(const Truths& truths) {
  const auto* const eights = reinterpret_cast<const __m256i*>(truths.data());
  const __m256i low = _mm256_packs_epi32(_mm256_load_si256(eights), _mm256_load_si256(eights + 1)),
                high = _mm256_packs_epi32(_mm256_load_si256(eights + 2), _mm256_load_si256(eights + 3)),
                bytes = _mm256_packs_epi16(low, high);
  return _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

template <>
[[PTXEMU_AVX512]] inline std::uint32_t pack<InstructionSet::avx512>(const Truths& truths) {
  return _mm512_kunpackw(_mm512_movepi32_mask(_mm512_load_si512(&truths[16])),
                         _mm512_movepi32_mask(_mm512_load_si512(&truths[0])));
}
#endif

}  // namespace ptxemu::engine
