// Moves values between the lanes of whole warps.
#include <algorithm>

#include "engine/lanes/lift.hpp"

namespace ptxemu::engine {
namespace {

using semantics::warp::Shuffle;
using Word = std::uint32_t;

template <InstructionSet>
void permute_warp(Word* to, const Word* values, const Word* from) {
  std::array<Word, warp_size> before;
  std::copy_n(values, warp_size, before.begin());
#pragma GCC unroll 32
  for (Word lane = 0; lane < warp_size; ++lane) to[lane] = before[from[lane]];
}

#if defined(PTXEMU_X86_VECTORS)
template <>
[[PTXEMU_AVX512]] void permute_warp<InstructionSet::avx512>(Word* to, const Word* values, const Word* from) {
  const __m512i low = _mm512_loadu_si512(values), high = _mm512_loadu_si512(values + 16);
  for (const Word first : {0, 16})
    _mm512_storeu_si512(to + first, _mm512_permutex2var_epi32(low, _mm512_loadu_si512(from + first), high));
}
#endif

struct PermuteLoop {
  template <InstructionSet Set>
  static void run(std::byte* to, View values, View from, std::uint32_t warps) {
    for_each_bit(warps, [&](Word warp) {
      permute_warp<Set>(reinterpret_cast<Word*>(to) + warp * warp_size, values.warp<Word>(warp),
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
