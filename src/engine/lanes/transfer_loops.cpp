// Moves the bytes of loads and stores that have passed the checks.
#include <cstring>
#include <type_traits>
#include <utility>

#include "engine/lanes/pack.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint32_t group_size = Rows::group_size;
constexpr std::uint32_t whole_group = (1U << group_size) - 1;
constexpr std::int64_t cache_line = 64;
constexpr int second_level = 2;  // For prefetches: the first level is full of lanes.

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
  using Value = T;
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
  using Value = T;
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

// Moves `Count` lanes from `first` on.
template <class Way, std::int64_t Count>
void move_all(const auto& lanes, std::int64_t first, std::byte* host, auto stride) {
  PTXEMU_INDEPENDENT_LANES
  for (std::int64_t lane = 0; lane < Count; ++lane) Way::move(lanes, first + lane, host + lane * stride);
}

// Moves the chosen ones of a group's lanes, which lie side by side, and touches no other.
template <class Way>
void move_chosen(const auto& lanes, std::int64_t first, std::uint32_t chosen, std::byte* host, auto stride) {
  if (chosen == whole_group) return move_all<Way, group_size>(lanes, first, host, stride);
  if (chosen == 0) return;
  PTXEMU_INDEPENDENT_LANES
  for (std::int64_t lane = 0; lane < group_size; ++lane) {
    if ((chosen & lane_bits<std::uint32_t>[lane]) != 0) Way::move(lanes, first + lane, host + lane * stride);
  }
}

// Moves a warp's chosen lanes one by one, in order, so that the last store to an address wins. A load may
// touch the other lanes too.
template <class Way>
void move_singly(const auto& lanes, std::uint32_t chosen, auto host_of) {
  constexpr int few_lanes = 14;  // More are quicker loaded all, without a branch.
  if (!Way::writes && std::popcount(chosen) > few_lanes) chosen = all_lanes;
  if (Way::bytes == sizeof(typename Way::Value) || chosen != all_lanes) {
    return for_each_lane(chosen, [&](std::uint32_t lane) { Way::move(lanes, lane, host_of(lane)); });
  }
  // A thread's elements travel together, and are sorted into their registers as vectors.
  alignas(64) std::array<std::byte, warp_size * Way::bytes> lined_up;
  if (Way::writes) move_all<Way, warp_size>(lanes, 0, lined_up.data(), Stride<Way::bytes>{});
  for_each_lane(all_lanes, [&](std::uint32_t lane) {
    std::byte *const own = &lined_up[lane * Way::bytes], *const host = host_of(lane);
    std::memcpy(Way::writes ? host : own, Way::writes ? own : host, Way::bytes);
  });
  if (!Way::writes) move_all<Way, warp_size>(lanes, 0, lined_up.data(), Stride<Way::bytes>{});
}

template <class Way>
void prefetch_lanes(const std::byte* host, std::int64_t lanes) {
  for (std::int64_t line = 0; line < lanes * Way::bytes; line += cache_line)
    __builtin_prefetch(host + line, 0, second_level);
}

#if defined(PTXEMU_X86_VECTORS)
using Words [[gnu::vector_size(64)]] = std::uint32_t;
using SignedWords [[gnu::vector_size(64)]] = std::int32_t;

// One field of each of an array of short records. A compiler may not read the bytes between them.
template <class T>
[[PTXEMU_AVX512]] void load_fields(const std::byte* host, const Rows& rows, std::uint32_t warps,
                                   std::byte* to) {
  std::array<__mmask64, 4> spans;  // Of a group's bytes, for each 64.
  for (std::int64_t part = 0, left = (group_size - 1) * rows.stride + sizeof(T); part < 4; ++part, left -= 64)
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
#endif

template <class Way>
struct MoveRows {
  using Adjacent = Stride<Way::bytes>;

  template <InstructionSet Set>
  static void run(std::byte* host, const Rows& rows, const Mask& active,
                  const typename Way::Elements* elements) {
    const auto held = Way::hold(elements);
    if (!rows.runs.empty()) return move_runs(host, rows, active, held);
    if (rows.is_one_row && (!Way::writes || active.has_whole_warps()))
      return move_one_row(host, rows.ahead, active.warps, held);
#if defined(PTXEMU_X86_VECTORS)
    if constexpr (Set == InstructionSet::avx512 && !Way::writes &&
                  Way::bytes == sizeof(typename Way::Value) && Way::bytes <= 4) {
      if (rows.stride > Way::bytes && rows.stride <= longest_record)
        return load_fields<typename Way::Value>(host, rows, active.warps, elements[0]);
    }
#endif
    move_groups(host, rows, active, held);
  }

  static void move_one_row(std::byte* host, std::int64_t ahead, std::uint32_t warps, const auto& held) {
    for_each_run(warps, [&](std::size_t warp, std::size_t end) {
      do {
        std::byte* const first = host + warp * warp_size * Way::bytes;
        prefetch_lanes<Way>(first + ahead, warp_size);
        move_all<Way, warp_size>(Way::of_warp(held, warp), 0, first, Adjacent{});
      } while (++warp != end);
    });
  }

  static void move_groups(std::byte* host, const Rows& rows, const Mask& active, const auto& held) {
    const std::int64_t stride = rows.stride, ahead = rows.ahead;
    // Calls `move(lanes, chosen, low, high)` with each warp's two groups.
    const auto for_each_warp = [&](auto move) {
      for_each_bit(active.warps, [&](std::size_t warp) {
        move(Way::of_warp(held, warp), active.lanes[warp], host + rows.groups[2 * warp],
             host + rows.groups[2 * warp + 1]);
      });
    };
    if (stride == Way::bytes) {
      for_each_warp([&](const auto& lanes, std::uint32_t chosen, std::byte* low, std::byte* high) {
        if (ahead != 0) {
          prefetch_lanes<Way>(low + ahead, group_size);
          prefetch_lanes<Way>(high + ahead, group_size);
        }
        if (!Way::writes) chosen = all_lanes;
        move_chosen<Way>(lanes, 0, chosen & whole_group, low, Adjacent{});
        move_chosen<Way>(lanes, group_size, chosen >> group_size, high, Adjacent{});
      });
    } else if (!Way::writes && stride == 0) {
      for_each_warp([](const auto& lanes, std::uint32_t /*chosen*/, std::byte* low, std::byte* high) {
        move_all<Way, group_size>(lanes, 0, low, Stride<0>{});
        move_all<Way, group_size>(lanes, group_size, high, Stride<0>{});
      });
    } else {
      for_each_warp([&](const auto& lanes, std::uint32_t chosen, std::byte* low, std::byte* high) {
        high -= group_size * stride;
        move_singly<Way>(lanes, chosen, [&](std::uint32_t lane) {
          return (lane < group_size ? low : high) + lane * stride;
        });
      });
    }
  }

  static void move_runs(std::byte* host, const Rows& rows, const Mask& active, const auto& held) {
    const std::int64_t stride = rows.stride, ahead = rows.ahead;
    for (const Run& run : rows.runs) {
      const std::uint32_t chosen = run.lanes & active.lanes[run.warp];
      if (chosen == 0) continue;
      const auto lanes = Way::of_warp(held, run.warp);
      const auto move_halves = [&](std::byte* first, auto step) {
        move_chosen<Way>(lanes, 0, chosen & whole_group, first, step);
        move_chosen<Way>(lanes, group_size, chosen >> group_size, first + group_size * step, step);
      };
      std::byte* const first = host + run.offset;
      if (stride == Way::bytes) {
        if (ahead != 0) prefetch_lanes<Way>(first + lowest_bit(chosen) * stride + ahead, 1);
        move_halves(first, Adjacent{});
      } else if (!Way::writes && stride == 0) {
        alignas(Way::bytes) std::array<std::byte, Way::bytes> value;  // A copy may be read for every lane.
        std::memcpy(value.data(), first, Way::bytes);
        move_halves(value.data(), Stride<0>{});
      } else {
        for_each_bit(chosen, [&](std::uint32_t lane) { Way::move(lanes, lane, first + lane * stride); });
      }
    }
  }
};

template <class Way>
struct MoveScattered {
  template <InstructionSet>
  static void run(const Scatter& plan, const Mask& active, const typename Way::Elements* elements) {
    const auto held = Way::hold(elements);
    std::byte* const base = plan.base;
    for_each_bit(plan.warps, [&](std::size_t warp) {
      const std::uint32_t* const offsets = &plan.offsets[warp * warp_size];
      move_singly<Way>(Way::of_warp(held, warp), active.lanes[warp],
                       [&](std::uint32_t lane) { return base + offsets[lane]; });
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

Mover<std::byte*> loader(InstructionSet set, unsigned element_bytes, unsigned elements, bool sign_extends) {
  if (sign_extends && element_bytes == 1) return by_elements<Loading, std::int8_t>(set, elements);
  if (sign_extends && element_bytes == 2) return by_elements<Loading, std::int16_t>(set, elements);
  return by_size<Loading>(set, element_bytes, elements);
}

Mover<View> storer(InstructionSet set, unsigned element_bytes, unsigned elements) {
  return by_size<Storing>(set, element_bytes, elements);
}

}  // namespace ptxemu::engine
