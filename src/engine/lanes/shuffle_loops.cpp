// Moves values between the lanes of whole warps.
#include "engine/lanes/lift.hpp"
#include "engine/lanes/pick.hpp"

namespace ptxemu::engine {
namespace {

using semantics::warp::Shuffle;
using Word = std::uint32_t;

struct PermuteLoop {
  template <InstructionSet Set>
  static void run(std::byte* to, View values, View from, std::uint32_t warps) {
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
