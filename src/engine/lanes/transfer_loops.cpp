// Moves the bytes of planned loads and stores, and plans those whose addresses have no shape.
#include <type_traits>
#include <utility>

#include "engine/lanes/variants.hpp"

namespace ptxemu::engine {
namespace {

constexpr std::uint32_t group_size = Plan::group_size;

template <class Address>
struct PlanWarps {
  template <InstructionSet>
  static std::uint32_t run(Plan& plan, const Addresses& addresses, const Region& region, const Mask& active,
                           std::uint32_t warps) {
    const std::uint64_t size = addresses.access_bytes, last = region.bytes - size, start = region.address;
    const std::uint64_t added = addresses.offset, width = addresses.width_mask, apart = region.thread_stride;
    plan.stride = static_cast<std::int64_t>(size);
    plan.base = region.host;
    std::uint32_t left = 0;
    for_each_bit(warps, [&](std::uint32_t warp) {
      const Address* const lanes = addresses.lanes.warp<Address>(warp);
      const std::uint64_t chosen = active.lanes[warp];
      const auto first_thread = static_cast<std::uint16_t>(warp * warp_size);
      std::uint64_t* const offsets = &plan.offsets[first_thread];
      // An offset outside 0..last sets the top bit of itself or of the difference.
      std::uint64_t outside = 0, low_bits = 0, breaks = 0;
      std::uint64_t in_a_row = ((lanes[0] + added) & width) - start;
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
        const std::uint64_t counts = (chosen & lane_bits<std::uint64_t>[lane]) != 0 ? ~std::uint64_t{0} : 0;
        const std::uint64_t address = (lanes[lane] + added) & width, offset = address - start;
        offsets[lane] = offset;
        outside |= (offset | (last - offset)) & counts;
        low_bits |= address & counts;
        breaks |= offset ^ in_a_row;
        in_a_row += size;
      }
      if ((outside >> 63 | (low_bits & (size - 1))) != 0) {
        left |= 1U << warp;
      } else if ((breaks | apart) == 0 && chosen == all_lanes) {
        plan.runs[plan.run_count++] = {region.host + offsets[0], first_thread, warp_size / group_size,
                                       Plan::whole_group};
      } else {
        plan.scattered_warps |= 1U << warp;
        if (apart == 0) return;
        std::uint64_t own = first_thread * apart;
        for (std::uint32_t lane = 0; lane < warp_size; ++lane, own += apart) offsets[lane] += own;
      }
    });
    return left;
  }
};

// Memory is read and written as T, which may be any of the kernel's types.
template <class T>
struct [[gnu::may_alias]] Cell {
  T value;
};

template <class T>
using LaneFor = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <std::int64_t Bytes>
using Stride = std::integral_constant<std::int64_t, Bytes>;

// Calls `move(lanes, lane, cells)` for the threads of the plan's runs, where `lanes` is `lanes_at` of the
// group's first thread.
template <class T, bool Writes, class LanesAt, class Move>
void follow_runs(const Plan& plan, auto stride, LanesAt lanes_at, Move move) {
  for (std::uint32_t index = 0, count = plan.run_count; index < count; ++index) {
    const Plan::Run run = plan.runs[index];
    std::byte* host = run.host;
    const auto cells = [&](std::int64_t lane) { return reinterpret_cast<Cell<T>*>(host + lane * stride); };
    for (std::uint32_t first = run.first_thread, end = first + run.groups * group_size; first < end;
         first += group_size) {
      const auto lanes = lanes_at(first);
      if (Writes && run.lanes != Plan::whole_group) {
        for_each_bit(run.lanes, [&](std::uint32_t lane) { move(lanes, lane, cells(lane)); });
      } else if constexpr (Writes && std::is_integral_v<decltype(stride)>) {
        // Threads may share an address, and then the last one wins.
        for (std::int64_t lane = 0; lane < group_size; ++lane) move(lanes, lane, cells(lane));
      } else {
        PTXEMU_INDEPENDENT_LANES
        for (std::int64_t lane = 0; lane < group_size; ++lane) move(lanes, lane, cells(lane));
      }
      host += std::int64_t{group_size} * stride;
    }
  }
}

template <class T, class LanesAt, class Move>
void follow_scattered(const Plan& plan, const Mask& active, LanesAt lanes_at, Move move) {
  std::byte* const base = plan.base;
  for_each_bit(plan.scattered_warps, [&](std::uint32_t warp) {
    const auto lanes = lanes_at(warp * warp_size);
    const std::uint64_t* const offsets = &plan.offsets[warp * warp_size];
    const auto move_lane = [&](std::uint32_t lane) {
      move(lanes, lane, reinterpret_cast<Cell<T>*>(base + offsets[lane]));
    };
    if (active.lanes[warp] != all_lanes) return for_each_bit(active.lanes[warp], move_lane);
#pragma GCC unroll 4
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) move_lane(lane);
  });
}

template <class T, class Indices>
struct LoadLoop;

template <class T, std::size_t... Element>
struct LoadLoop<T, std::index_sequence<Element...>> {
  template <InstructionSet>
  static void run(const Plan& plan, const Mask& active, std::byte* const* elements) {
    const std::array to{reinterpret_cast<LaneFor<T>*>(elements[Element])...};
    const auto lanes_at = [&](std::uint32_t thread) { return std::array{(to[Element] + thread)...}; };
    const auto move = [](const auto& lanes, std::int64_t lane, const Cell<T>* cells) {
      const std::array values{static_cast<LaneFor<T>>(cells[Element].value)...};
      ((lanes[Element][lane] = values[Element]), ...);
    };
    if (constexpr Stride<sizeof(T) * sizeof...(Element)> side_by_side; plan.stride == side_by_side) {
      follow_runs<T, false>(plan, side_by_side, lanes_at, move);
    } else if (plan.stride == 0) {
      follow_runs<T, false>(plan, Stride<0>{}, lanes_at, move);
    } else {
      follow_runs<T, false>(plan, plan.stride, lanes_at, move);
    }
    follow_scattered<T>(plan, active, lanes_at, move);
  }
};

template <class T, class Indices>
struct StoreLoop;

template <class T, std::size_t... Element>
struct StoreLoop<T, std::index_sequence<Element...>> {
  template <InstructionSet>
  static void run(const Plan& plan, const Mask& active, const View* elements) {
    const std::array from{elements[Element]...};
    const auto lanes_at = [&](std::uint32_t thread) {
      return std::array{
          (from[Element].template warp<LaneFor<T>>(thread / warp_size) + thread % warp_size)...};
    };
    const auto move = [](const auto& lanes, std::int64_t lane, Cell<T>* cells) {
      const std::array values{static_cast<T>(lanes[Element][lane])...};
      ((cells[Element].value = values[Element]), ...);
    };
    if (constexpr Stride<sizeof(T) * sizeof...(Element)> side_by_side; plan.stride == side_by_side) {
      follow_runs<T, true>(plan, side_by_side, lanes_at, move);
    } else {
      follow_runs<T, true>(plan, plan.stride, lanes_at, move);
    }
    follow_scattered<T>(plan, active, lanes_at, move);
  }
};

template <template <class, class> class Loop, class T>
auto by_elements(unsigned elements) {
  constexpr auto scalar = variants_of<Loop<T, std::make_index_sequence<1>>>;
  if (elements == 1) return scalar;
  if constexpr (std::is_unsigned_v<T>) {
    if (elements == 2) return variants_of<Loop<T, std::make_index_sequence<2>>>;
  }
  if constexpr (std::is_unsigned_v<T> && sizeof(T) < 8) {
    if (elements == 4) return variants_of<Loop<T, std::make_index_sequence<4>>>;
  }
  return decltype(scalar){};
}

template <template <class, class> class Loop>
auto by_size(unsigned element_bytes, unsigned elements) {
  if (element_bytes == 1) return by_elements<Loop, std::uint8_t>(elements);
  if (element_bytes == 2) return by_elements<Loop, std::uint16_t>(elements);
  if (element_bytes == 4) return by_elements<Loop, std::uint32_t>(elements);
  return by_elements<Loop, std::uint64_t>(elements);
}

}  // namespace

Variants<Planner> planner(unsigned lane_bytes) {
  return lane_bytes == 8 ? variants_of<PlanWarps<std::uint64_t>> : variants_of<PlanWarps<std::uint32_t>>;
}

Variants<Load> loader(unsigned element_bytes, unsigned elements, bool sign_extends) {
  if (sign_extends && element_bytes == 1) return by_elements<LoadLoop, std::int8_t>(elements);
  if (sign_extends && element_bytes == 2) return by_elements<LoadLoop, std::int16_t>(elements);
  return by_size<LoadLoop>(element_bytes, elements);
}

Variants<Store> storer(unsigned element_bytes, unsigned elements) {
  return by_size<StoreLoop>(element_bytes, elements);
}

}  // namespace ptxemu::engine
