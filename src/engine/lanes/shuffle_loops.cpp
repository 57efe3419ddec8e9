// Moves values between the lanes of whole warps.
#include <algorithm>

#include "engine/lanes/lift.hpp"
#include "engine/lanes/pick.hpp"

namespace ptxemu::engine {
namespace {

using semantics::warp::Shuffle;
using Word = std::uint32_t;

#if defined(PTXEMU_X86_VECTORS)
// In the usual patterns, each vector of lanes reads among eight neighbours. False if this is not one.
[[PTXEMU_AVX2]] bool permute_among_neighbours(std::byte* to, View values, const Word* from,
                                              std::uint32_t warps) {
  constexpr std::size_t width = 8, vectors = warp_size / width;
  std::array<Word, vectors> firsts;
  __m256i places[vectors], picked[vectors];
  for (std::size_t index = 0; index < vectors; ++index, from += width) {
    Word first = warp_size - width, last = 0;
    for (std::size_t lane = 0; lane < width; ++lane) {
      first = std::min(first, from[lane]);
      last = std::max(last, from[lane]);
    }
    if (last >= first + width) return false;
    firsts[index] = first;
    places[index] = _mm256_sub_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from)),
                                     _mm256_set1_epi32(static_cast<int>(first)));
  }
  for (; warps != 0; warps &= warps - 1) {
    const std::size_t warp = lowest_bit(warps);
#pragma GCC unroll 4
    for (std::size_t index = 0; index < vectors; ++index) {
      const auto* const neighbours =
          reinterpret_cast<const __m256i_u*>(values.warp<Word>(warp) + firsts[index]);
      picked[index] = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(neighbours), places[index]);
    }
#pragma GCC unroll 4
    for (std::size_t index = 0; index < vectors; ++index)
      _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to) + warp * vectors + index, picked[index]);
  }
  return true;
}
#endif

struct PermuteLoop {
  template <InstructionSet Set>
  static void run(std::byte* to, View values, View from, std::uint32_t warps) {
#if defined(PTXEMU_X86_VECTORS)
    if constexpr (Set == InstructionSet::avx2) {
      if (from.stride == 0 && permute_among_neighbours(to, values, from.warp<Word>(0), warps)) return;
    }
#endif
    for_each_bit(warps, [&](Word warp) {
      WarpWords before;
      PTXEMU_INDEPENDENT_LANES
      for (Word lane = 0; lane < warp_size; ++lane) before[lane] = values.warp<Word>(warp)[lane];
      Picker<Set>::template pick<warp_size>(reinterpret_cast<Word*>(to) + warp * warp_size, before.data(),
                                            from.warp<Word>(warp));
    });
  }
};

template <Shuffle Mode>
struct SourceLoop {
  template <InstructionSet Set>
  static void run(const LaneOperands& operands, std::uint32_t warps) {
    for_each_bit(warps, [&](Word warp) {
      const WarpSource<Word> b(operands.sources[0], warp), c(operands.sources[1], warp);
      WarpResult<std::pair<Word, bool>> result(operands.results, warp);
      PTXEMU_INDEPENDENT_LANES
      for (Word lane = 0; lane < warp_size; ++lane) {
        const auto source = semantics::warp::shuffle_source<Mode>(lane, b[lane], c[lane]);
        result.first.put(lane, source.lane);
        result.second.put(lane, source.in_range != 0);
      }
      result.template finish<Set>();
    });
  }
};

}  // namespace

Variants<Permute> permuter() { return variants_of<PermuteLoop>; }

Variants<Arithmetic> shuffle_sources(Shuffle mode) {
  if (mode == Shuffle::up) return variants_of<SourceLoop<Shuffle::up>>;
  if (mode == Shuffle::down) return variants_of<SourceLoop<Shuffle::down>>;
  return mode == Shuffle::bfly ? variants_of<SourceLoop<Shuffle::bfly>>
                               : variants_of<SourceLoop<Shuffle::idx>>;
}

}  // namespace ptxemu::engine
