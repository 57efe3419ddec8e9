#include "engine/lanes/matrix_loops.hpp"

#include <cstring>
#include <utility>

#include "engine/lanes/matrix_vectors.hpp"

namespace ptxemu::engine {
namespace {

using semantics::f32;
using semantics::from_bits;
using semantics::s32;
using semantics::u32;
using semantics::half::F16;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;

// Each takes the low bits.
f32 from_bf16(u32 word, unsigned /*bits*/) { return semantics::half::BF16::widen(word); }
f32 from_tf32(u32 word, unsigned /*bits*/) {
  return from_bits<f32>(word & ~0U << semantics::formats::tf32.padding);
}
f32 from_e5m2(u32 word, unsigned /*bits*/) { return F16::widen(word << 8); }
f32 from_e4m3(u32 word, unsigned /*bits*/) {
  const u32 magnitude = word & 0x7f;
  return 0x1p8F * F16::widen((word & 0x80) << 8 | magnitude << 7 | (magnitude == 0x7f ? 0x7c00 : 0));
}
// For a format whose codes are all numbers.
template <const semantics::FloatFormat& Format>
f32 from_six_bits(u32 word, unsigned /*bits*/) {
  constexpr u32 fraction = Format.fraction_bits, rebias = (127 - Format.bias()) << 23;
  const u32 magnitude = word & 0x1f;
  const f32 normal = from_bits<f32>((magnitude << (23 - fraction)) + rebias);
  const f32 value = magnitude >> fraction != 0 ? normal : 2 * (normal - from_bits<f32>(rebias));
  return from_bits<f32>(semantics::to_bits(value) | (word & 0x20) << 26);
}
// In a byte, it lies where an e2m3 has the same bits.
f32 from_e2m1(u32 word, unsigned bits) {
  return from_six_bits<semantics::formats::e2m3>(word << (8 - bits) / 2 & 0x3c, bits);
}
f32 from_signed(u32 word, unsigned bits) {
  return static_cast<f32>(static_cast<s32>(word << (32 - bits)) >> (32 - bits));
}
f32 from_unsigned(u32 word, unsigned bits) {
  return static_cast<f32>(static_cast<s32>(word & ~(~0U << bits)));
}

template <f32 (*Decode)(u32, unsigned)>
struct WidenElements {
  template <InstructionSet>
  static void run(Plane* planes, const View* registers, std::size_t count, u32 warp, unsigned bits) {
    for (std::size_t index = 0; index < count; ++index) {
      const u32* const words = registers[index].warp<u32>(warp);
      for (unsigned shift = 0; shift < 32; shift += bits, ++planes) {
        f32* const lanes = planes->lanes.data();
        PTXEMU_INDEPENDENT_LANES
        for (u32 lane = 0; lane < warp_size; ++lane) lanes[lane] = Decode(words[lane] >> shift, bits);
      }
    }
  }
};

struct WidenHalves {
  template <InstructionSet Set>
  static void run(Plane* planes, const View* registers, std::size_t count, u32 warp, unsigned /*bits*/) {
    for (std::size_t index = 0; index < count; ++index, planes += 2) {
      Vectors<Set>::widen_halves(planes[0].lanes.data(), planes[1].lanes.data(),
                                 registers[index].warp<u32>(warp));
    }
  }
};

struct NarrowPlanes {
  template <InstructionSet>
  static void run(u32* lanes, const Plane* planes) {
    const f32 *const low = planes[0].lanes.data(), *const high = planes[1].lanes.data();
    PTXEMU_INDEPENDENT_LANES
    for (u32 lane = 0; lane < warp_size; ++lane)
      lanes[lane] = F16::narrow(low[lane]) | F16::narrow(high[lane]) << 16;
  }
};

// Picks within each quad: 0 to 3 are those of `x`, and 4 to 7 those of `y`. Gives the sum of two such picks.
template <std::array<int, quad> First, std::array<int, quad> Second, class Floats, int... Lane>
void add_picks(Floats& sum, const Floats& x, const Floats& y, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int width = sizeof...(Lane);
  sum =
      __builtin_shufflevector(x, y, (Lane / 4 * 4 + First[Lane % 4] % 4 + First[Lane % 4] / 4 * width)...) +
      __builtin_shufflevector(x, y, (Lane / 4 * 4 + Second[Lane % 4] % 4 + Second[Lane % 4] / 4 * width)...);
}

// Lane q of each quad gets the total of that quad in parts[2 * q].
template <class Floats>
void add_across_quads(Floats& totals, const Floats* parts) {
  using Picks = std::array<int, quad>;
  constexpr auto lanes = std::make_integer_sequence<int, sizeof(Floats) / sizeof(f32)>();
  Floats low, high;
  add_picks<Picks{0, 4, 1, 5}, Picks{2, 6, 3, 7}>(low, parts[0], parts[2], lanes);
  add_picks<Picks{0, 4, 1, 5}, Picks{2, 6, 3, 7}>(high, parts[4], parts[6], lanes);
  add_picks<Picks{0, 1, 4, 5}, Picks{2, 3, 6, 7}>(totals, low, high, lanes);
}

struct MultiplyIntegers {
  // The lanes of one vector, in the two registers of D that hold 8 rows by 8 columns.
  template <class Host>
  [[gnu::always_inline]] static void multiply_lanes(const Plane* a, const Plane* b, unsigned depth,
                                                    Plane* totals, u32 lane) {
    using Floats = typename Host::Floats;
    Floats sums[lines_per_register];  // A std::array would drop the attribute.
#pragma GCC unroll 8
    for (Floats& sum : sums) sum = Floats{};
    for (unsigned plane = 0; plane < depth; ++plane) {
      Floats rows, column;
      std::memcpy(&rows, a[plane].lanes.data() + lane, sizeof rows);
#pragma GCC unroll 8
      for (std::size_t line = 0; line < lines_per_register; ++line) {
        Host::repeat_quad(column, b[plane].lanes.data() + line * quad);
        Host::add_exact_product(sums[line], rows, column);
      }
    }
#pragma GCC unroll 2
    for (std::size_t odd = 0; odd < 2; ++odd) {
      Floats total;
      add_across_quads(total, sums + odd);
      std::memcpy(totals[odd].lanes.data() + lane, &total, sizeof total);
    }
  }

  template <InstructionSet Set>
  static void run(Plane* totals, const Factors& a, const Factors& b, unsigned depth) {
    const Plane *const rows = a.planes, *const columns = b.planes;
    for (std::size_t across = 0; across < b.bands; ++across) {
      for (std::size_t down = 0; down < a.bands; ++down, totals += 2) {
        for (u32 lane = 0; lane < warp_size; lane += sizeof(typename Vectors<Set>::Floats) / sizeof(f32)) {
          multiply_lanes<Vectors<Set>>(rows + down * depth, columns + across * depth, depth, totals, lane);
        }
      }
    }
  }
};

}  // namespace

Variants<Widen> widener(isa::Type element) {
  using isa::Type;
  switch (element) {
    case Type::f16:
      return variants_of<WidenHalves>;
    case Type::bf16:
      return variants_of<WidenElements<from_bf16>>;
    case Type::tf32:
      return variants_of<WidenElements<from_tf32>>;
    case Type::e4m3:
      return variants_of<WidenElements<from_e4m3>>;
    case Type::e5m2:
      return variants_of<WidenElements<from_e5m2>>;
    case Type::e3m2:
      return variants_of<WidenElements<from_six_bits<semantics::formats::e3m2>>>;
    case Type::e2m3:
      return variants_of<WidenElements<from_six_bits<semantics::formats::e2m3>>>;
    case Type::e2m1:
      return variants_of<WidenElements<from_e2m1>>;
    case Type::s8:
    case Type::s4:
      return variants_of<WidenElements<from_signed>>;
    case Type::u8:
    case Type::u4:
    case Type::b1:
      return variants_of<WidenElements<from_unsigned>>;
    default:
      return {};
  }
}

Variants<NarrowHalves> halves_narrower() { return variants_of<NarrowPlanes>; }

Variants<MultiplyExactly> exact_multiplier() { return variants_of<MultiplyIntegers>; }

}  // namespace ptxemu::engine
