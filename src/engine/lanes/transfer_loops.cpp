// Moves the bytes of loads and stores that have passed the checks, and checks addresses that have no shape.
#include <algorithm>
#include <type_traits>
#include <utility>

#include "engine/lanes/pack.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint32_t group_size = Rows::group_size;
constexpr std::uint32_t whole_group = (1U << group_size) - 1;
constexpr std::int64_t cache_line = 64;
constexpr int second_level = 2;  // For prefetches: the first level is full of lanes.

// A lane holds a Lane, of which an Address counts.
template <class Lane, class Address>
struct PlanScatter {
  template <InstructionSet>
  static bool run(Scatter& plan, const Addresses& addresses, const Region& region, const Mask& active) {
    const std::uint32_t size = addresses.access_bytes, last = region.bytes - size,
                        apart = region.thread_stride;
    const std::uint32_t shift = region.copy_shift;
    const auto to_offset = static_cast<Address>(addresses.offset - region.address);
    const auto start = static_cast<std::uint32_t>(region.address);
    const View view{addresses.lanes.data, addresses.lanes.stride};
    alignas(64) std::array<std::uint32_t, warp_size> wrong{};  // Gathered over all warps, and tested once.
    std::uint32_t side_by_side = 0;
    for_each_bit(plan.warps, [&](std::uint32_t warp) {
      const Lane* const lanes = view.warp<Lane>(warp);
      const std::uint32_t chosen = active.lanes[warp];
      std::uint32_t* const offsets = &plan.offsets[warp * warp_size];
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
        const std::uint32_t counts = (chosen & lane_bits<std::uint32_t>[lane]) != 0 ? all_lanes : 0;
        const Address offset = static_cast<Address>(lanes[lane]) + to_offset;
        const auto low = static_cast<std::uint32_t>(offset),
                   high = static_cast<std::uint32_t>(offset >> 16 >> 16);
        wrong[lane] |= (high | (std::max(low, last) ^ last) | ((low + start) & (size - 1))) & counts;
        offsets[lane] = low & counts;
      }
      if (apart != 0) {
        for (std::uint32_t lane = 0; lane < warp_size; ++lane)
          offsets[lane] += ((warp * warp_size + lane) >> shift) * apart;
      }
      if ((apart == 0 || shift != 0) && chosen == all_lanes &&
          lanes[warp_size - 1] - lanes[0] == (warp_size - 1) * size) {
        std::uint32_t breaks = 0, expected = offsets[0];
        for (std::uint32_t lane = 0; lane < warp_size; ++lane, expected += size)
          breaks |= offsets[lane] ^ expected;
        side_by_side |= std::uint32_t{breaks == 0} << warp;
      }
    });
    plan.base = region.host;
    plan.side_by_side = side_by_side;
    std::uint32_t any_wrong = 0;
    for (const std::uint32_t bits : wrong) any_wrong |= bits;
    return any_wrong == 0;
  }
};

// The kernel may see the same bytes as any of its types.
template <class T>
using Cell [[gnu::may_alias]] = T;

template <class T>
using LaneFor = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <std::int64_t Bytes>
using Stride = std::integral_constant<std::int64_t, Bytes>;

// The two directions. `move` takes one lane of a warp's elements from, or to, a thread's bytes.
template <class T, class Indices>
struct Loading;

template <class T, std::size_t... Element>
struct Loading<T, std::index_sequence<Element...>> {
  using Elements = std::byte*;
  static constexpr bool writes = false;
  static constexpr std::int64_t bytes = sizeof(T) * sizeof...(Element);

  static auto hold(const Elements* elements) {
    return std::array{reinterpret_cast<LaneFor<T>*>(elements[Element])...};
  }
  static auto of_warp(const auto& held, std::size_t warp) {
    return std::array{(held[Element] + warp * warp_size)...};
  }
  static void move(const auto& lanes, std::int64_t lane, const std::byte* host) {
    const std::array values{static_cast<LaneFor<T>>(reinterpret_cast<const Cell<T>*>(host)[Element])...};
    ((lanes[Element][lane] = values[Element]), ...);
  }
};

template <class T, class Indices>
struct Storing;

template <class T, std::size_t... Element>
struct Storing<T, std::index_sequence<Element...>> {
  using Elements = View;
  static constexpr bool writes = true;
  static constexpr std::int64_t bytes = sizeof(T) * sizeof...(Element);

  static auto hold(const Elements* elements) {
    return std::array{View{elements[Element].data, elements[Element].stride}...};
  }
  static auto of_warp(const auto& held, std::size_t warp) {
    return std::array{held[Element].template warp<LaneFor<T>>(warp)...};
  }
  static void move(const auto& lanes, std::int64_t lane, std::byte* host) {
    const std::array values{static_cast<T>(lanes[Element][lane])...};
    ((reinterpret_cast<Cell<T>*>(host)[Element] = values[Element]), ...);
  }
};

// Moves the 16 lanes from `first` on. A store touches only the chosen ones.
template <class Way>
void move_group(const auto& lanes, std::int64_t first, std::uint32_t chosen, std::byte* host, auto stride) {
  const auto move_lane = [&](std::int64_t lane) { Way::move(lanes, first + lane, host + lane * stride); };
  if constexpr (Way::writes && std::is_integral_v<decltype(stride)>) {
    for_each_bit(chosen, move_lane);  // Threads may share an address, and then the last one wins.
  } else if (Way::writes && chosen != whole_group) {
    PTXEMU_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < group_size; ++lane) {
      if ((chosen & lane_bits<std::uint32_t>[lane]) != 0) move_lane(lane);
    }
  } else {
    PTXEMU_INDEPENDENT_LANES
    for (std::int64_t lane = 0; lane < group_size; ++lane) move_lane(lane);
  }
}

#if defined(PTXEMU_X86_VECTORS)
// One word of each of an array of records of 2 to 4 words. A compiler may not read the words between them.
[[PTXEMU_AVX512]] void load_fields(const std::byte* host, const Rows& rows, std::uint32_t warps,
                                   std::byte* to) {
  const auto words = static_cast<int>(rows.stride / 4);
  const std::uint64_t span = (std::uint64_t{2} << (group_size - 1) * words) - 1;
  const __m512i places = _mm512_mullo_epi32(
      _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0), _mm512_set1_epi32(words));
  const __mmask16 in_second_half = _mm512_cmpge_epi32_mask(places, _mm512_set1_epi32(32));
  for (; warps != 0; warps &= warps - 1) {
    for (std::uint32_t group = 2 * lowest_bit(warps), end = group + 2; group < end; ++group) {
      const std::byte* const first = host + rows.groups[group];
      const __m512i low = _mm512_permutex2var_epi32(_mm512_loadu_si512(first), places,
                                                    _mm512_maskz_loadu_epi32(span >> 16, first + 64));
      const __m512i high =
          _mm512_permutex2var_epi32(_mm512_maskz_loadu_epi32(span >> 32, first + 128), places,
                                    _mm512_maskz_loadu_epi32(span >> 48, first + 192));
      _mm512_storeu_si512(to + std::size_t{group} * 64, _mm512_mask_blend_epi32(in_second_half, low, high));
    }
  }
}
#endif

template <class Way>
struct MoveRows {
  template <InstructionSet Set>
  static void run(std::byte* host, const Rows& rows, const Mask& active,
                  const typename Way::Elements* elements) {
#if defined(PTXEMU_X86_VECTORS)
    if constexpr (Set == InstructionSet::avx512 &&
                  std::is_same_v<Way, Loading<std::uint32_t, std::index_sequence<0>>>) {
      if (rows.stride >= 8 && rows.stride <= 16) return load_fields(host, rows, active.warps, elements[0]);
    }
#endif
    const auto held = Way::hold(elements);
    if (rows.is_one_row && (!Way::writes || active.threads == std::popcount(active.warps) * warp_size)) {
      return for_each_run(active.warps, [&, ahead = rows.ahead](std::size_t warp, std::size_t end) {
        do {
          const auto lanes = Way::of_warp(held, warp);
          std::byte* const first = host + warp * warp_size * Way::bytes;
          for (std::int64_t line = 0; line < warp_size * Way::bytes; line += cache_line)
            __builtin_prefetch(first + ahead + line, 0, second_level);
          PTXEMU_INDEPENDENT_LANES
          for (std::int64_t lane = 0; lane < warp_size; ++lane)
            Way::move(lanes, lane, first + lane * Way::bytes);
        } while (++warp != end);
      });
    }
    const auto move_all = [&](auto stride, auto prefetches) {
      const std::int64_t ahead = rows.ahead;
      for_each_bit(active.warps, [&](std::uint32_t warp) {
        const auto lanes = Way::of_warp(held, warp);
        const std::uint32_t chosen = active.lanes[warp];
        const std::array groups{host + rows.groups[2 * warp], host + rows.groups[2 * warp + 1]};
        for (std::int64_t line = 0; prefetches && line < group_size * Way::bytes; line += cache_line) {
          __builtin_prefetch(groups[0] + ahead + line, 0, second_level);
          __builtin_prefetch(groups[1] + ahead + line, 0, second_level);
        }
        move_group<Way>(lanes, 0, chosen & whole_group, groups[0], stride);
        move_group<Way>(lanes, group_size, chosen >> group_size, groups[1], stride);
      });
    };
    if (rows.stride == Way::bytes) {
      move_all(Stride<Way::bytes>{}, rows.ahead != 0);
    } else if (!Way::writes && rows.stride == 0) {
      move_all(Stride<0>{}, std::false_type{});
    } else {
      move_all(rows.stride, std::false_type{});
    }
  }
};

template <class Way>
struct MoveScattered {
  static constexpr int few_lanes = 14;  // More are quicker loaded all, without a branch.

  template <InstructionSet>
  static void run(const Scatter& plan, const Mask& active, const typename Way::Elements* elements) {
    const auto held = Way::hold(elements);
    std::byte* const base = plan.base;
    for_each_bit(plan.side_by_side, [&](std::uint32_t warp) {
      const auto lanes = Way::of_warp(held, warp);
      std::byte* const host = base + plan.offsets[warp * warp_size];
      PTXEMU_INDEPENDENT_LANES
      for (std::int64_t lane = 0; lane < warp_size; ++lane) Way::move(lanes, lane, host + lane * Way::bytes);
    });
    for_each_bit(plan.warps & ~plan.side_by_side, [&](std::uint32_t warp) {
      const auto lanes = Way::of_warp(held, warp);
      const std::uint32_t* const offsets = &plan.offsets[warp * warp_size];
      const auto move_lane = [&](std::uint32_t lane) { Way::move(lanes, lane, base + offsets[lane]); };
      const std::uint32_t chosen = active.lanes[warp];
      if (Way::writes ? chosen != all_lanes : std::popcount(chosen) <= few_lanes)
        return for_each_bit(chosen, move_lane);
#pragma GCC unroll 8
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) move_lane(lane);
    });
  }
};

template <template <class, class> class Way, class T, std::size_t Elements>
auto mover(InstructionSet set) {
  using This = Way<T, std::make_index_sequence<Elements>>;
  return Mover<typename This::Elements>{variants_of<MoveRows<This>>[set],
                                        variants_of<MoveScattered<This>>[set]};
}

template <template <class, class> class Way, class T>
auto by_elements(InstructionSet set, unsigned elements) {
  if (elements == 1) return mover<Way, T, 1>(set);
  if constexpr (std::is_unsigned_v<T>) {
    if (elements == 2) return mover<Way, T, 2>(set);
  }
  if constexpr (std::is_unsigned_v<T> && sizeof(T) < 8) {
    if (elements == 4) return mover<Way, T, 4>(set);
  }
  return decltype(mover<Way, T, 1>(set)){};
}

template <template <class, class> class Way>
auto by_size(InstructionSet set, unsigned element_bytes, unsigned elements) {
  if (element_bytes == 1) return by_elements<Way, std::uint8_t>(set, elements);
  if (element_bytes == 2) return by_elements<Way, std::uint16_t>(set, elements);
  if (element_bytes == 4) return by_elements<Way, std::uint32_t>(set, elements);
  return by_elements<Way, std::uint64_t>(set, elements);
}

}  // namespace

Variants<Planner> planner(unsigned lane_bytes, unsigned address_bytes) {
  if (lane_bytes == 4) return variants_of<PlanScatter<std::uint32_t, std::uint32_t>>;
  return address_bytes == 4 ? variants_of<PlanScatter<std::uint64_t, std::uint32_t>>
                            : variants_of<PlanScatter<std::uint64_t, std::uint64_t>>;
}

Mover<std::byte*> loader(InstructionSet set, unsigned element_bytes, unsigned elements, bool sign_extends) {
  if (sign_extends && element_bytes == 1) return by_elements<Loading, std::int8_t>(set, elements);
  if (sign_extends && element_bytes == 2) return by_elements<Loading, std::int16_t>(set, elements);
  return by_size<Loading>(set, element_bytes, elements);
}

Mover<View> storer(InstructionSet set, unsigned element_bytes, unsigned elements) {
  return by_size<Storing>(set, element_bytes, elements);
}

}  // namespace ptxemu::engine
