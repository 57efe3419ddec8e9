// Moves the bytes of loads and stores that have passed the checks.
#include <cstring>
#include <type_traits>
#include <utility>

#include "engine/lanes/records.hpp"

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

// Moves `Count` lanes from `first` on, in order, that each have four words. It needs AVX2.
template <std::int64_t Count>
void move_quads([[maybe_unused]] const auto& lanes, [[maybe_unused]] std::int64_t first,
                [[maybe_unused]] auto host_of) {
#if defined(PTXEMU_X86_VECTORS)
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < Count; at += 8) {
    move_eight_quads(lanes, first + at,
                     {host_of(at), host_of(at + 1), host_of(at + 2), host_of(at + 3), host_of(at + 4),
                      host_of(at + 5), host_of(at + 6), host_of(at + 7)});
  }
#endif
}

// The ways to move a warp's lanes, or some of them, with that instruction set.
template <class Way, InstructionSet Set>
struct Moves {
  using Adjacent = Stride<Way::bytes>;
  static constexpr bool by_quads =
      Set == InstructionSet::avx2 && Way::bytes == 16 && sizeof(typename Way::Value) == 4;

  // `Count` lanes from `first` on. That one is at `host`.
  template <std::int64_t Count>
  static void all(const auto& lanes, std::int64_t first, std::byte* host, auto stride) {
    if constexpr (by_quads && Count >= 8 && stride != 0) {
      move_quads<Count>(lanes, first, [=](std::int64_t lane) { return host + lane * stride; });
    } else {
      PTXEMU_INDEPENDENT_LANES
      for (std::int64_t lane = 0; lane < Count; ++lane) Way::move(lanes, first + lane, host + lane * stride);
    }
  }

  // The chosen ones of `Count` lanes from `first` on. A load may touch those between them too.
  template <std::int64_t Count>
  static void some(const auto& lanes, std::int64_t first, std::uint32_t chosen, std::byte* host,
                   auto stride) {
    if (chosen == all_lanes >> (warp_size - Count)) return all<Count>(lanes, first, host, stride);
    if (chosen == 0) return;
    if constexpr (Set != InstructionSet::avx512) {
      without_masks(lanes, first, chosen, host, stride);
    } else if constexpr (Count > group_size) {
      some<group_size>(lanes, first, chosen & whole_group, host, stride);
      some<group_size>(lanes, first + group_size, chosen >> group_size, host + group_size * stride, stride);
    } else {
      PTXEMU_INDEPENDENT_LANES
      for (std::int64_t lane = 0; lane < Count; ++lane) {
        if ((chosen & lane_bits<std::uint32_t>[lane]) != 0)
          Way::move(lanes, first + lane, host + lane * stride);
      }
    }
  }

  // Before AVX-512, masked stores are slow or missing. Pieces that overlap do instead.
  static void without_masks(const auto& lanes, std::int64_t first, std::uint32_t chosen, std::byte* host,
                            auto stride) {
    const std::int64_t low = lowest_bit(chosen), end = std::bit_width(chosen);
    const auto piece = [&]<std::int64_t Count>(Stride<Count>, std::int64_t lane) {
      all<Count>(lanes, first + lane, host + lane * stride, stride);
    };
    if (end - low < 4 || (Way::writes && ((chosen + (chosen & -chosen)) & chosen) != 0)) {
      for_each_bit(chosen, [&](std::int64_t lane) { piece(Stride<1>{}, lane); });
    } else if (end - low < 8) {
      piece(Stride<4>{}, low);
      piece(Stride<4>{}, end - 4);
    } else {
      for (std::int64_t lane = low; lane < end - 8; lane += 8) piece(Stride<8>{}, lane);
      piece(Stride<8>{}, end - 8);
    }
  }

  // A warp's chosen lanes one by one, in order, so that the last store to an address wins. A load may touch
  // the other lanes too.
  static void singly(const auto& lanes, std::uint32_t chosen, auto host_of) {
    constexpr int few_lanes = by_quads ? 6 : 14;  // More are quicker loaded all, without a branch.
    if (!Way::writes && std::popcount(chosen) > few_lanes) chosen = all_lanes;
    if (Way::bytes == sizeof(typename Way::Value) || chosen != all_lanes) {
      for_each_lane(chosen, [&](std::uint32_t lane) { Way::move(lanes, lane, host_of(lane)); });
    } else if constexpr (by_quads) {
      move_quads<warp_size>(lanes, 0, host_of);
    } else {
      // A thread's elements travel together, and are sorted into their registers as vectors.
      alignas(64) std::array<std::byte, warp_size * Way::bytes> lined_up;
      if (Way::writes) all<warp_size>(lanes, 0, lined_up.data(), Adjacent{});
      for_each_lane(all_lanes, [&](std::uint32_t lane) {
        std::byte *const own = &lined_up[lane * Way::bytes], *const host = host_of(lane);
        std::memcpy(Way::writes ? host : own, Way::writes ? own : host, Way::bytes);
      });
      if (!Way::writes) all<warp_size>(lanes, 0, lined_up.data(), Adjacent{});
    }
  }
};

template <class Way>
void prefetch_lanes(const std::byte* host, std::int64_t lanes) {
  for (std::int64_t line = 0; line < lanes * Way::bytes; line += cache_line)
    __builtin_prefetch(host + line, 0, second_level);
}

template <class Way>
struct MoveRows {
  using Adjacent = Stride<Way::bytes>;

  template <InstructionSet Set>
  static void run(std::byte* host, const Rows& rows, const Mask& active,
                  const typename Way::Elements* elements) {
    const auto held = Way::hold(elements);
    if (!rows.runs.empty()) return move_runs<Moves<Way, Set>>(host, rows, active, held);
    if (rows.is_one_row && (!Way::writes || active.has_whole_warps()))
      return move_one_row<Moves<Way, Set>>(host, rows.ahead, active.warps, held);
#if defined(PTXEMU_X86_VECTORS)
    if constexpr (!Way::writes && Way::bytes == sizeof(typename Way::Value) && Way::bytes <= 4) {
      if (rows.stride > Way::bytes && rows.stride <= longest_record) {
        if constexpr (Set == InstructionSet::avx512)
          return load_fields<typename Way::Value>(host, rows, active.warps, elements[0]);
        if constexpr (Set == InstructionSet::avx2 && Way::bytes == 4) {
          constexpr std::array by_size{load_word_fields<2>, load_word_fields<3>, load_word_fields<4>};
          return by_size[rows.stride / 4 - 2](host, rows, active.warps, elements[0]);
        }
      }
    }
#endif
    move_groups<Moves<Way, Set>>(host, rows, active, held);
  }

  template <class Move>
  static void move_one_row(std::byte* host, std::int64_t ahead, std::uint32_t warps, const auto& held) {
    for_each_run(warps, [&](std::size_t warp, std::size_t end) {
      do {
        std::byte* const first = host + warp * warp_size * Way::bytes;
        prefetch_lanes<Way>(first + ahead, warp_size);
        Move::template all<warp_size>(Way::of_warp(held, warp), 0, first, Adjacent{});
      } while (++warp != end);
    });
  }

  template <class Move>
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
        Move::template some<group_size>(lanes, 0, chosen & whole_group, low, Adjacent{});
        Move::template some<group_size>(lanes, group_size, chosen >> group_size, high, Adjacent{});
      });
    } else if (!Way::writes && stride == 0) {
      for_each_warp([](const auto& lanes, std::uint32_t /*chosen*/, std::byte* low, std::byte* high) {
        Move::template all<group_size>(lanes, 0, low, Stride<0>{});
        Move::template all<group_size>(lanes, group_size, high, Stride<0>{});
      });
    } else {
      for_each_warp([&](const auto& lanes, std::uint32_t chosen, std::byte* low, std::byte* high) {
        for (std::int64_t line = 0; stride <= longest_record && line < group_size * stride;
             line += cache_line) {
          __builtin_prefetch(low + ahead + line, 0, second_level);
          __builtin_prefetch(high + ahead + line, 0, second_level);
        }
        high -= group_size * stride;
        Move::singly(lanes, chosen,
                     [&](std::int64_t lane) { return (lane < group_size ? low : high) + lane * stride; });
      });
    }
  }

  template <class Move>
  static void move_runs(std::byte* host, const Rows& rows, const Mask& active, const auto& held) {
    const std::int64_t stride = rows.stride, ahead = rows.ahead;
    // Calls `move(lanes, chosen, lane 0's bytes)` for each run.
    const auto for_each_active_run = [&](auto move) {
      for (const Run& run : rows.runs) {
        if (const std::uint32_t chosen = run.lanes & active.lanes[run.warp])
          move(Way::of_warp(held, run.warp), chosen, host + run.offset);
      }
    };
    if (stride == Way::bytes) {
      for_each_active_run([&](const auto& lanes, std::uint32_t chosen, std::byte* first) {
        if (ahead != 0)
          prefetch_lanes<Way>(first + lowest_bit(chosen) * Way::bytes + ahead,
                              chosen == all_lanes ? warp_size : 1);
        Move::template some<warp_size>(lanes, 0, chosen, first, Adjacent{});
      });
    } else if (!Way::writes && stride == 0) {
      for_each_active_run([](const auto& lanes, std::uint32_t chosen, const std::byte* first) {
        alignas(Way::bytes) std::array<std::byte, Way::bytes> value;  // A copy may be read for every lane.
        std::memcpy(value.data(), first, Way::bytes);
        Move::template some<warp_size>(lanes, 0, chosen, value.data(), Stride<0>{});
      });
    } else {
      for_each_active_run([&](const auto& lanes, std::uint32_t chosen, std::byte* first) {
        for_each_lane(chosen, [&](std::uint32_t lane) { Way::move(lanes, lane, first + lane * stride); });
      });
    }
  }
};

template <class Way>
struct MoveScattered {
  template <InstructionSet Set>
  static void run(const Scatter& plan, const Mask& active, const typename Way::Elements* elements) {
    const auto held = Way::hold(elements);
    std::byte* const base = plan.base;
    for_each_bit(plan.warps, [&](std::size_t warp) {
      const std::uint32_t* const offsets = &plan.offsets[warp * warp_size];
      Moves<Way, Set>::singly(Way::of_warp(held, warp), active.lanes[warp],
                              [&](std::int64_t lane) { return base + offsets[lane]; });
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
