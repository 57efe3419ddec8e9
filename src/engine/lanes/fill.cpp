// Fills, copies and tests whole registers.
#include <algorithm>

#include "engine/lanes/pack.hpp"

namespace ptxemu::engine {
namespace {

template <class T>
T* lanes_of(std::byte* storage, std::size_t warp) {
  return reinterpret_cast<T*>(storage) + warp * warp_size;
}

template <class T>
struct Ramp {
  template <InstructionSet>
  static void run(std::byte* to, std::uint64_t first, std::uint64_t step, std::uint32_t warp_count) {
    std::array<T, warp_size> rises;
    for (T lane = 0; lane < warp_size; ++lane) rises[lane] = lane * static_cast<T>(step);
    for (std::size_t warp = 0; warp < warp_count; ++warp, first += warp_size * step) {
      for (std::uint32_t lane = 0; lane < warp_size; ++lane)
        lanes_of<T>(to, warp)[lane] = static_cast<T>(first) + rises[lane];
    }
  }
};

template <class T>
struct Spread {
  template <InstructionSet>
  static void run(std::byte* to, const Affine& value, const ThreadIndices& tid, std::uint32_t warp_count) {
    // Products of 64 bits are slow, and short steps need none.
    constexpr std::uint64_t longest_short_step = 1 << 20;
    const auto is_short = [](std::uint64_t step) {
      return step + longest_short_step < 2 * longest_short_step;
    };
    if (sizeof(T) == 4 || std::ranges::all_of(value.step, is_short))
      return in<std::uint32_t>(to, value, tid, warp_count);
    in<T>(to, value, tid, warp_count);
  }

  template <class Step>
  static void in(std::byte* to, const Affine& value, const ThreadIndices& tid, std::uint32_t warp_count) {
    T* const lanes = lanes_of<T>(to, 0);
    const auto base = static_cast<T>(value.base);
    const auto x = static_cast<Step>(value.step[0]), y = static_cast<Step>(value.step[1]),
               z = static_cast<Step>(value.step[2]);
    PTXEMU_INDEPENDENT_LANES
    for (std::size_t thread = 0; thread < std::size_t{warp_count} * warp_size; ++thread)
      lanes[thread] = base + static_cast<std::make_signed_t<Step>>(x * tid[0][thread] + y * tid[1][thread] +
                                                                   z * tid[2][thread]);
  }
};

template <class T>
struct Copy {
  template <InstructionSet>
  static void run(std::byte* to, View from, std::uint32_t warps) {
    for_each_run(warps, [&](std::size_t warp, std::size_t end) {
      do {
        T* const lanes = lanes_of<T>(to, warp);
        const T* const source = from.warp<T>(warp);
        PTXEMU_INDEPENDENT_LANES
        for (std::uint32_t lane = 0; lane < warp_size; ++lane) lanes[lane] = source[lane];
      } while (++warp != end);
    });
  }
};

template <class T>
struct Blend {
  template <InstructionSet>
  static void run(std::byte* to, View from, const Mask& threads) {
    for_each_bit(threads.warps, [&](std::uint32_t warp) {
      T* const lanes = lanes_of<T>(to, warp);
      const T* const source = from.warp<T>(warp);
      const T chosen = threads.lanes[warp];
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
        const T fresh = source[lane], old = lanes[lane];
        lanes[lane] = (chosen & lane_bits<T>[lane]) != 0 ? fresh : old;
      }
    });
  }
};

struct ScaleLoop {
  template <InstructionSet>
  static void run(std::byte* to, std::uint64_t base, const std::byte* indices, Scale scale,
                  std::uint32_t warps) {
    for_each_bit(warps, [&](std::uint32_t warp) {
      std::uint64_t* const lanes = lanes_of<std::uint64_t>(to, warp);
      const auto* const index = reinterpret_cast<const std::uint32_t*>(indices) + warp * warp_size;
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) lanes[lane] = base + scale(index[lane]);
    });
  }
};

template <class T>
constexpr Filler filler_of{variants_of<Ramp<T>>, variants_of<Spread<T>>, variants_of<Copy<T>>,
                           variants_of<Blend<T>>};

struct SplitLoop {
  template <InstructionSet Set>
  static Taken run(Mask& active, const std::uint32_t* words, std::uint32_t flip, Mask& taken) {
    Truths any_taken, any_left;
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t warp = 0; warp < max_warps; ++warp) {
      const std::uint32_t lanes = active.lanes[warp], chosen = lanes & (words[warp] ^ flip);
      taken.lanes[warp] = chosen;
      any_taken[warp] = chosen != 0 ? all_lanes : 0;
      any_left[warp] = chosen != lanes ? all_lanes : 0;
    }
    const std::uint32_t taken_warps = pack<Set>(any_taken), left_warps = pack<Set>(any_left);
    if (left_warps == 0) return Taken::by_all;
    if (taken_warps == 0) return Taken::by_none;

    std::uint32_t count = 0;
#pragma GCC unroll 16
    for (std::uint32_t warp = 0; warp < max_warps; warp += 2)
      count += std::popcount(std::uint64_t{taken.lanes[warp + 1]} << 32 | taken.lanes[warp]);
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t warp = 0; warp < max_warps; ++warp) active.lanes[warp] ^= taken.lanes[warp];
    taken.warps = taken_warps;
    taken.threads = count;
    active.warps = left_warps;
    active.threads -= count;
    return Taken::by_some;
  }
};

}  // namespace

Variants<Scaler> scaler() { return variants_of<ScaleLoop>; }

Variants<Split> splitter() { return variants_of<SplitLoop>; }

const Filler& filler(unsigned lane_bytes) {
  return lane_bytes == 8 ? filler_of<std::uint64_t> : filler_of<std::uint32_t>;
}

InstructionSet best_instruction_set() {
#if defined(PTXEMU_X86_VECTORS)
  // Every host with these also has the rest of what variants.hpp names.
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) return InstructionSet::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    return InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

}  // namespace ptxemu::engine
