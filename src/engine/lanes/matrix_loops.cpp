#include "engine/lanes/matrix_loops.hpp"

#include <cstring>
#include <utility>

#include "engine/lanes/variants.hpp"
#include "semantics/common/half.hpp"

#if defined(PTXEMU_X86_VECTORS)
#include <immintrin.h>
#endif

namespace ptxemu::engine {
namespace {

using semantics::f32;
using semantics::from_bits;
using semantics::s32;
using semantics::u32;
using semantics::half::F16;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;

// What compilers do not make of a plain loop. Vectors go by reference, since they have no common ABI.
template <InstructionSet>
struct Vectors {
  using Floats [[gnu::vector_size(16)]] = f32;
  using Words [[gnu::vector_size(16)]] = u32;

  static void repeat_quad(Floats& to, const f32* from) { std::memcpy(&to, from, sizeof to); }
  static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) { sum += a * b; }
  static void widen_halves(f32* low, f32* high, const u32* words) {
    PTXEMU_INDEPENDENT_LANES
    for (u32 lane = 0; lane < warp_size; ++lane) {
      low[lane] = F16::widen(words[lane]);
      high[lane] = F16::widen(words[lane] >> 16);
    }
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Vectors<InstructionSet::avx2> {
  using Floats [[gnu::vector_size(32)]] = f32;
  using Words [[gnu::vector_size(32)]] = u32;

  [[PTXEMU_AVX2]] static void repeat_quad(Floats& to, const f32* from) {
    to = _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
  }
  [[PTXEMU_AVX2]] static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm256_fmadd_ps(a, b, sum);
  }
  [[PTXEMU_AVX2]] static void widen_halves(f32* low, f32* high, const u32* words) {
    for (u32 lane = 0; lane < warp_size; lane += 8) {
      const __m256i pairs = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words + lane));
      const __m256i mixed = _mm256_packus_epi32(_mm256_and_si256(pairs, _mm256_set1_epi32(0xffff)),
                                                _mm256_srli_epi32(pairs, 16));
      const __m256i sorted = _mm256_permute4x64_epi64(mixed, 0b11'01'10'00);
      _mm256_store_ps(low + lane, _mm256_cvtph_ps(_mm256_castsi256_si128(sorted)));
      _mm256_store_ps(high + lane, _mm256_cvtph_ps(_mm256_extracti128_si256(sorted, 1)));
    }
  }
};

// The forms with a mask leave no operand undefined, which GCC 12 would warn of.
template <>
struct Vectors<InstructionSet::avx512> {
  using Floats [[gnu::vector_size(64)]] = f32;
  using Words [[gnu::vector_size(64)]] = u32;
  static constexpr __mmask16 all = 0xffff;

  [[PTXEMU_AVX512]] static void repeat_quad(Floats& to, const f32* from) {
    to = _mm512_maskz_broadcast_f32x4(all, _mm_load_ps(from));
  }
  [[PTXEMU_AVX512]] static void add_exact_product(Floats& sum, const Floats& a, const Floats& b) {
    sum = _mm512_fmadd_ps(a, b, sum);
  }
  [[PTXEMU_AVX512]] static void widen_halves(f32* low, f32* high, const u32* words) {
    for (u32 lane = 0; lane < warp_size; lane += 16) {
      const __m512i pairs = _mm512_loadu_si512(words + lane), upper = _mm512_maskz_srli_epi32(all, pairs, 16);
      _mm512_store_ps(low + lane, _mm512_maskz_cvtph_ps(all, _mm512_maskz_cvtepi32_epi16(all, pairs)));
      _mm512_store_ps(high + lane, _mm512_maskz_cvtph_ps(all, _mm512_maskz_cvtepi32_epi16(all, upper)));
    }
  }
};
#endif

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

template <Terms Kind>
struct MultiplyTiles {
  // The lanes of one vector, in the two registers of D that hold 8 rows by 8 columns.
  template <class Host>
  [[gnu::always_inline]] static void multiply_lanes(const Plane* a, const Plane* b, unsigned depth,
                                                    const View* c, const Target* d, u32 warp, u32 lane) {
    using Floats = typename Host::Floats;
    using Words = typename Host::Words;
    const Floats nothing = -Floats{};  // Adding +0 would lose the sign of a zero.
    Floats sums[lines_per_register];   // A std::array would drop the attribute.
#pragma GCC unroll 8
    for (Floats& sum : sums) sum = nothing;
    for (unsigned plane = 0; plane < depth; ++plane) {
      Floats rows, column;
      std::memcpy(&rows, a[plane].lanes.data() + lane, sizeof rows);
#pragma GCC unroll 8
      for (std::size_t line = 0; line < lines_per_register; ++line) {
        Host::repeat_quad(column, b[plane].lanes.data() + line * quad);
        if constexpr (Kind == Terms::exact) {
          Host::add_exact_product(sums[line], rows, column);
        } else if constexpr (Kind == Terms::rounded) {
          sums[line] += rows * column;
        } else {
          sums[line] += reinterpret_cast<Words>(rows) == semantics::matrix::hole ? nothing : rows * column;
        }
      }
    }
#pragma GCC unroll 2
    for (std::size_t odd = 0; odd < 2; ++odd) {
      Floats total, addend;
      add_across_quads(total, sums + odd);
      std::memcpy(&addend, c[odd].warp<f32>(warp) + lane, sizeof addend);
      total += addend;
      // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
      const Words result = total == total ? reinterpret_cast<Words>(total) : Words{} + 0x7fff'ffffU;
      std::memcpy(d[odd].warp<f32>(warp) + lane, &result, sizeof result);
    }
  }

  template <InstructionSet Set>
  static void run(const TileProduct& product, u32 warp) {
    const auto [a, b, depth, row_bands, column_bands, c, d] = product;
    for (std::size_t across = 0, index = 0; across < column_bands; ++across) {
      for (std::size_t down = 0; down < row_bands; ++down, index += 2) {
        for (u32 lane = 0; lane < warp_size; lane += sizeof(typename Vectors<Set>::Floats) / sizeof(f32)) {
          multiply_lanes<Vectors<Set>>(a + down * depth, b + across * depth, depth, c + index, d + index,
                                       warp, lane);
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

Variants<Multiply> multiplier(Terms terms) {
  if (terms == Terms::sparse) return variants_of<MultiplyTiles<Terms::sparse>>;
  return terms == Terms::exact ? variants_of<MultiplyTiles<Terms::exact>>
                               : variants_of<MultiplyTiles<Terms::rounded>>;
}

}  // namespace ptxemu::engine
