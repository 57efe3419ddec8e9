#include "engine/lanes/forms/halves.hpp"
#include "semantics/common/convert.hpp"

namespace ptxemu::engine {

template <>
struct Warp<semantics::Calls<semantics::convert::from_f16>> {
  template <InstructionSet Set>
  static void over_lanes(const auto& /*form*/, WarpResult<float>& result, WarpSource<std::uint16_t> a) {
    const Halves<Set> widened(a.lanes);
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane)
      result.put(lane, semantics::floating::with_gpu_nan(widened.low[lane]));
  }
};

template <>
struct Warp<semantics::Calls<semantics::convert::to_half<semantics::half::F16>>> {
  template <InstructionSet Set>
  static void over_lanes(const auto& /*form*/, WarpResult<std::uint16_t>& result, WarpSource<float> a) {
    Halves<Set>::template narrow<false>(result.lanes, a.lanes, a.lanes);
  }
};

template <>
struct Warp<semantics::Calls<semantics::convert::to_pair<semantics::half::F16>>> {
  template <InstructionSet Set>
  static void over_lanes(const auto& /*form*/, WarpResult<std::uint32_t>& result, WarpSource<float> upper,
                         WarpSource<float> lower) {
    Halves<Set>::template narrow<true>(result.lanes, lower.lanes, upper.lanes);
  }
};

Lifted lift_conversion(const semantics::Usage& form) { return semantics::convert_form<ToLoop>(form); }

}  // namespace ptxemu::engine
