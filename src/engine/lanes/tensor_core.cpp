// A vector holds elements of D, as they lie in a register. One pass over a block finds their largest
// exponents, in 16 bits. A second scales each product so that its last kept bit is 1, and adds its integer
// part.
#include "engine/lanes/tensor_core.hpp"

#include <algorithm>
#include <utility>

#include "engine/lanes/matrix_vectors.hpp"

namespace ptxemu::engine {
namespace {

using semantics::f32;
using semantics::s32;
using semantics::u32;
using semantics::matrix::lines_per_register;
using semantics::matrix::quad;
using semantics::matrix::Summation;

constexpr s32 bias = 127;
// The exponents of a zero and of what is not finite. Added to any other, each still tells.
constexpr s32 of_zero = -4096, of_unknown = 12288;
// Between these, f32 holds every product that counts, and every factor that scales one.
constexpr s32 lowest_alignment = -100, highest_alignment = 120;
// The same for the sums of groups, which keep more bits.
constexpr s32 lowest_group = -80, highest_group = 100;
// Each product is less than 2^27 units, so 32 bits hold the sum of this many.
constexpr unsigned terms_in_a_word = 16;

// One k of 16 rows. Each lane has the element of its row in both bands, and their exponents as two halves.
struct RowsAt {
  std::array<Plane, 2> values;
  Plane exponents;
};

// One k of 8 columns: the even ones, and then the odd. Each exponent is in both halves.
struct ColumnsAt {
  std::array<f32, lines_per_register> values, exponents;
};

static_assert(sizeof(RowsAt) == 3 * sizeof(Plane) && 2 * sizeof(ColumnsAt) == sizeof(Plane));

template <class Vector>
void load(Vector& to, const f32* from) {
  std::memcpy(&to, from, sizeof to);
}

template <class Vector>
void store(void* to, const Vector& from) {
  std::memcpy(to, &from, sizeof from);
}

template <class Vector>
void raise(Vector& value, const Vector& least) {
  value = value > least ? value : least;
}

// Calls `visit` with each of 0 to Count - 1 as a constant.
template <int Count, class Visit>
[[gnu::always_inline]] inline void unrolled(Visit visit) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) {
    (visit(std::integral_constant<int, Index>()), ...);
  }(std::make_integer_sequence<int, Count>());
}

template <class Host>
struct Lanes {
  using Floats = typename Host::Floats;
  using Integers = typename Host::Integers;
  static constexpr u32 width = sizeof(Floats) / sizeof(f32);

  static void exponents_of(Integers& exponents, const Floats& values, const Integers& least) {
    exponents = (reinterpret_cast<Integers>(values) >> 23 & 0xff) - bias;
    raise(exponents, least);
    exponents = values == 0 ? of_zero : exponents;
  }

  // Of one plane, with its scales taken in. A hole is a zero here: what it would ignore is unknown anyway.
  static void take(Floats& values, Integers& exponents, const Summation& summation, const Factors& factors,
                   unsigned band, unsigned plane, u32 lane, s32 least_exponent) {
    load(values, factors.planes[band * (summation.depth / quad) + plane].lanes.data() + lane);
    if (summation.is_sparse) {
      values = reinterpret_cast<Integers>(values) == static_cast<s32>(semantics::matrix::hole) ? 0 : values;
    }
    exponents_of(exponents, values, Integers{} + least_exponent);
    if (factors.scales != nullptr && summation.group == 1) {
      Floats scales;
      load(scales, factors.scales[band].lanes.data() + lane);
      // Where products are not grouped, a line has one scale, which is a power of two.
      const Integers shift = (reinterpret_cast<Integers>(scales) >> 23) - bias;
      exponents = exponents == of_zero       ? exponents
                  : shift < lowest_alignment ? of_unknown
                                             : exponents + shift;
      values *= scales;
    }
    exponents = (reinterpret_cast<Integers>(values) & 0x7fff'ffff) >= 0x7f80'0000 ? of_unknown : exponents;
  }

  template <int Place, class Vector, int... Lane>
  static void spread(f32* to, const Vector& from, std::integer_sequence<int, Lane...> /*lanes*/) {
    store(to, __builtin_shufflevector(from, from, (Lane / 4 * 4 + Place)...));
  }
};

// From four lanes of each of eight columns to eight columns of each of four lanes.
void transpose(const std::array<f32*, quad>& to, const Plane& from) {
  using Quad = Vectors<InstructionSet::baseline>::Floats;
  unrolled<2>([&](std::size_t odd) {
    Quad w, x, y, z;
    load(w, &from.lanes[odd * quad]);
    load(x, &from.lanes[(2 + odd) * quad]);
    load(y, &from.lanes[(4 + odd) * quad]);
    load(z, &from.lanes[(6 + odd) * quad]);
    const Quad wx_low = __builtin_shufflevector(w, x, 0, 4, 1, 5),
               wx_high = __builtin_shufflevector(w, x, 2, 6, 3, 7),
               yz_low = __builtin_shufflevector(y, z, 0, 4, 1, 5),
               yz_high = __builtin_shufflevector(y, z, 2, 6, 3, 7);
    store(to[0] + odd * quad, __builtin_shufflevector(wx_low, yz_low, 0, 1, 4, 5));
    store(to[1] + odd * quad, __builtin_shufflevector(wx_low, yz_low, 2, 3, 6, 7));
    store(to[2] + odd * quad, __builtin_shufflevector(wx_high, yz_high, 0, 1, 4, 5));
    store(to[3] + odd * quad, __builtin_shufflevector(wx_high, yz_high, 2, 3, 6, 7));
  });
}

template <InstructionSet>
struct Columns {
  static void write(const std::array<ColumnsAt*, quad>& to, const Plane& values, const Plane& exponents) {
    transpose({to[0]->values.data(), to[1]->values.data(), to[2]->values.data(), to[3]->values.data()},
              values);
    transpose(
        {to[0]->exponents.data(), to[1]->exponents.data(), to[2]->exponents.data(), to[3]->exponents.data()},
        exponents);
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Columns<InstructionSet::avx512> {
  [[PTXEMU_AVX512]] static void write(const std::array<ColumnsAt*, quad>& to, const Plane& values,
                                      const Plane& exponents) {
    using Floats = Vectors<InstructionSet::avx512>::Floats;
    Floats low_values, high_values, low_exponents, high_exponents;
    load(low_values, values.lanes.data());
    load(high_values, &values.lanes[16]);
    load(low_exponents, exponents.lanes.data());
    load(high_exponents, &exponents.lanes[16]);
    const Vectors<InstructionSet::avx512>::Integers two_places{0, 8, 16, 24, 4, 12, 20, 28,
                                                               1, 9, 17, 25, 5, 13, 21, 29};
#pragma GCC unroll 2
    for (int place = 0; place < int{quad}; place += 2) {
      const auto picks = reinterpret_cast<__m512i>(two_places + place);
      const Floats some = _mm512_permutex2var_ps(low_values, picks, high_values),
                   of_some = _mm512_permutex2var_ps(low_exponents, picks, high_exponents);
      store(to[place],
            __builtin_shufflevector(some, of_some, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23));
      store(to[place + 1], __builtin_shufflevector(some, of_some, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26,
                                                   27, 28, 29, 30, 31));
    }
  }
};
#endif

// One vector of each of the four registers that hold 16 rows by 8 columns.
template <class Host, bool InHalves>
struct Tile {
  using Floats = typename Host::Floats;
  using Words = typename Host::Words;
  using Integers = typename Host::Integers;
  using Shorts = typename Host::Shorts;
  static constexpr int registers = 4;

  void add_block(const Summation& summation, const RowsAt* a, const ColumnsAt* b, u32 lane) {
    Shorts largest[2] = {Shorts{} + INT16_MIN, Shorts{} + INT16_MIN};
#pragma GCC unroll 4
    for (unsigned k = 0; k < summation.block; ++k) {
      Shorts rows;
      load(rows, a[k].exponents.lanes.data() + lane);
      unrolled<2>([&](std::size_t odd) {
        Floats columns;
        Host::repeat_quad(columns, &b[k].exponents[odd * quad]);
        raise<Shorts>(largest[odd], rows + reinterpret_cast<Shorts>(columns));
      });
    }

    Floats scales[registers];
    Words totals[registers];
    unrolled<registers>([&](std::size_t index) {
      const auto both = reinterpret_cast<Words>(largest[index % 2]);
      align(scales[index], summation, sums[index],
            reinterpret_cast<Integers>(index < 2 ? both << 16 : both) >> 16);
      totals[index] = reinterpret_cast<Words>(__builtin_convertvector(sums[index] * scales[index], Integers));
    });

    for (unsigned first = 0; first < summation.block; first += terms_in_a_word) {
      Words parts[registers] = {};
      const unsigned end = std::min(first + terms_in_a_word, summation.block);
#pragma GCC unroll 2
      for (unsigned k = first; k < end; ++k) {
        unrolled<registers>([&](std::size_t index) {
          Floats rows, columns;
          load(rows, a[k].values[index / 2].lanes.data() + lane);
          Host::repeat_quad(columns, &b[k].values[index % 2 * quad]);
          parts[index] +=
              reinterpret_cast<Words>(__builtin_convertvector(rows * columns * scales[index], Integers));
        });
      }
      unrolled<registers>([&](std::size_t index) {
        const Words total = totals[index] + parts[index];
        doubts |= reinterpret_cast<Integers>((total ^ totals[index]) & (total ^ parts[index]));
        totals[index] = total;
      });
    }

    unrolled<registers>([&](std::size_t index) {
      finish(sums[index], summation, reinterpret_cast<Integers>(totals[index]), scales[index]);
    });
  }

  // Gives the power of two that makes the last kept bit 1.
  void align(Floats& scale, const Summation& summation, const Floats& sum, const Integers& of_products) {
    Integers largest;
    Lanes<Host>::exponents_of(largest, sum, Integers{} + summation.least_sum);
    raise(largest, of_products);
    doubts |= highest_alignment - largest;
    // Nothing but zeros is common, and needs no alignment.
    if constexpr (!InHalves) doubts |= (largest - lowest_alignment) & (of_zero / 2 - largest);
    raise<Integers>(largest, Integers{} + (InHalves ? summation.least_alignment : lowest_alignment));
    scale = reinterpret_cast<Floats>(reinterpret_cast<Words>(bias + summation.kept_bits - largest) << 23);
  }

  static void finish(Floats& sum, const Summation& summation, const Integers& total, const Floats& scale) {
    Host::cut_to_floats(sum, total);
    auto bits = reinterpret_cast<Words>(sum);
    if constexpr (InHalves) {
      bits = __builtin_convertvector(sum, Integers) == total ? bits
                                                             : bits | 1;  // To odd, for a second rounding.
    } else {
      bits &= ~0U << (23 - summation.result_bits);
    }
    sum = reinterpret_cast<Floats>(bits) *
          reinterpret_cast<Floats>((2U * bias << 23) - reinterpret_cast<Words>(scale));
    if constexpr (InHalves) Host::round_to_halves(sum);
  }

  void multiply(const Summation& summation, const RowsAt* a, const ColumnsAt* b, const Floats* c, u32 lane) {
    unrolled<registers>([&](std::size_t index) { sums[index] = summation.run == 0 ? c[index] : Floats{}; });
    for (unsigned first = 0; first < summation.depth; first += summation.block) {
      add_block(summation, a + first, b + first, lane);
    }
    if (summation.run == 0) return;
    unrolled<registers>([&](std::size_t index) {
      sums[index] += c[index];
      if constexpr (InHalves) Host::round_to_halves(sums[index]);
      doubts |= 0x7f80'0000 - (reinterpret_cast<Integers>(sums[index]) & 0x7fff'ffff);
    });
  }

  // Each quarter of the depth is a group. f32 holds its sum exactly, with its scales too.
  void multiply_groups(const Summation& summation, const RowsAt* a, const ColumnsAt* b, const Plane* a_scales,
                       const ColumnsAt* b_scales, const Floats* c, u32 lane) {
    Floats terms[registers][quad + 1];
    Integers largest[registers];
    unrolled<registers>([&](std::size_t index) {
      terms[index][quad] = c[index];
      Lanes<Host>::exponents_of(largest[index], c[index], Integers{} + summation.least_sum);
    });
    unrolled<quad>([&](auto group) {
      Floats parts[registers] = {};
      const unsigned first = group * summation.group, end = first + summation.group;
#pragma GCC unroll 4
      for (unsigned k = first; k < end; ++k) {
        unrolled<registers>([&](std::size_t index) {
          Floats rows, columns;
          load(rows, a[k].values[index / 2].lanes.data() + lane);
          Host::repeat_quad(columns, &b[k].values[index % 2 * quad]);
          Host::add_exact_product(parts[index], rows, columns);
        });
      }
      unrolled<registers>([&](std::size_t index) {
        Floats quarters, of_rows, of_columns;
        load(quarters, a_scales[index / 2].lanes.data() + lane);
        Lanes<Host>::template spread<group>(reinterpret_cast<f32*>(&of_rows), quarters,
                                            std::make_integer_sequence<int, Lanes<Host>::width>());
        Host::repeat_quad(of_columns, &b_scales[group].values[index % 2 * quad]);
        Integers exponent, other;
        Lanes<Host>::exponents_of(exponent, of_rows, Integers{} + summation.least_scale);
        Lanes<Host>::exponents_of(other, of_columns, Integers{} + summation.least_scale);
        // GCC would make scalar code of another comparison.
        exponent += other + (((reinterpret_cast<Integers>(parts[index]) & 0x7fff'ffff) - 1) >> 31 & of_zero);
        terms[index][group] = parts[index] * (of_rows * of_columns);
        doubts |= (exponent - lowest_group) & (of_zero / 2 - exponent);
        doubts |= 0x7f7f'ffff - (reinterpret_cast<Integers>(terms[index][group]) & 0x7fff'ffff);
        raise(largest[index], exponent);
      });
    });
    unrolled<registers>(
        [&](std::size_t index) { add_groups(sums[index], summation, terms[index], largest[index]); });
  }

  // The total has up to 50 bits, so it is kept in two parts.
  void add_groups(Floats& sum, const Summation& summation, const Floats* terms, Integers& largest) {
    constexpr s32 low_bits = 24, low_mask = (1 << low_bits) - 1;
    constexpr f32 high_unit = 1 << low_bits;
    doubts |= (highest_group - largest) | ((largest - lowest_group) & (of_zero / 2 - largest));
    raise<Integers>(largest, Integers{} + lowest_group);
    const auto scale = reinterpret_cast<Words>(bias + summation.kept_bits - largest) << 23;
    Words highs{}, lows{};
    unrolled<quad + 1>([&](std::size_t index) {
      const Floats units = terms[index] * reinterpret_cast<Floats>(scale);
      const Integers high = __builtin_convertvector(units * (1 / high_unit), Integers);
      highs += reinterpret_cast<Words>(high);
      lows += reinterpret_cast<Words>(
          __builtin_convertvector(units - __builtin_convertvector(high, Floats) * high_unit, Integers));
    });
    const auto signs = reinterpret_cast<Words>(
        reinterpret_cast<Integers>(highs +
                                   reinterpret_cast<Words>(reinterpret_cast<Integers>(lows) >> low_bits)) >>
        31);
    highs = (highs ^ signs) - signs;
    lows = (lows ^ signs) - signs;
    Floats high;
    Host::cut_to_floats(high,
                        reinterpret_cast<Integers>(
                            highs + reinterpret_cast<Words>(reinterpret_cast<Integers>(lows) >> low_bits)));
    high *= high_unit;
    const Floats low = __builtin_convertvector(reinterpret_cast<Integers>(lows) & low_mask, Floats),
                 nearest = high + low;
    const auto bits = reinterpret_cast<Words>(nearest);
    const Words cut = nearest - high > low ? bits - 1 : bits;
    sum = reinterpret_cast<Floats>(cut | signs << 31) * reinterpret_cast<Floats>((2U * bias << 23) - scale);
  }

  Floats sums[registers];  // A std::array would drop the attribute.
  Integers doubts{};       // Negative in a lane where one of them may be wrong.
};

}  // namespace

// Sums of groups need no exponents of the elements.
template <bool InGroups>
struct TensorCore::ArrangeA {
  template <InstructionSet Set>
  static void run(const TensorCore& core, const Factors& factors) {
    using Host = Vectors<Set>;
    using Of = Lanes<Host>;
    const Summation summation = core.summation_;
    const Factors a = factors;
    auto* to = reinterpret_cast<RowsAt*>(a.arranged);
    for (unsigned band = 0; band < a.bands; band += 2, to += summation.depth) {
      for (unsigned plane = 0; plane < summation.depth / quad; ++plane) {
        for (u32 lane = 0; lane < warp_size; lane += Of::width) {
          typename Host::Floats upper, lower;
          typename Host::Integers of_upper, of_lower;
          Of::take(upper, of_upper, summation, a, band, plane, lane, summation.least_a);
          Of::take(lower, of_lower, summation, a, std::min(band + 1, a.bands - 1), plane, lane,
                   summation.least_a);
          const auto both = reinterpret_cast<typename Host::Words>(of_upper & 0xffff) |
                            reinterpret_cast<typename Host::Words>(of_lower) << 16;
          unrolled<quad>([&](auto place) {
            constexpr auto lanes = std::make_integer_sequence<int, Of::width>();
            RowsAt& rows = to[core.places_[plane * quad + place]];
            Of::template spread<place>(&rows.values[0].lanes[lane], upper, lanes);
            Of::template spread<place>(&rows.values[1].lanes[lane], lower, lanes);
            if constexpr (!InGroups) Of::template spread<place>(&rows.exponents.lanes[lane], both, lanes);
          });
        }
      }
    }
  }
};

template <bool InGroups>
struct TensorCore::ArrangeB {
  template <InstructionSet Set>
  static void run(const TensorCore& core, const Factors& factors) {
    using Host = Vectors<Set>;
    const Summation summation = core.summation_;
    const Factors b = factors;
    auto* to = reinterpret_cast<ColumnsAt*>(b.arranged);
    for (unsigned band = 0; band < b.bands; ++band, to += summation.depth) {
      for (unsigned plane = 0; plane < summation.depth / quad; ++plane) {
        Plane values, exponents;
        for (u32 lane = 0; lane < warp_size; lane += Lanes<Host>::width) {
          typename Host::Floats some;
          typename Host::Integers of_some;
          Lanes<Host>::take(some, of_some, summation, b, band, plane, lane, summation.least_b);
          const auto low = reinterpret_cast<typename Host::Words>(of_some & 0xffff);
          store(&values.lanes[lane], some);
          if constexpr (!InGroups) store(&exponents.lanes[lane], low | low << 16);
        }
        std::array<ColumnsAt*, quad> columns;
        unrolled<quad>([&](unsigned place) { columns[place] = to + core.places_[plane * quad + place]; });
        Columns<Set>::write(columns, values, InGroups ? values : exponents);
      }
    }
  }
};

template <bool InHalves, bool InGroups>
struct TensorCore::Multiply {
  template <InstructionSet Set>
  static void run(const TensorCore& core, const Factors& a, const Factors& b, const View* c, const Target* d,
                  u32 warp) {
    using Host = Vectors<Set>;
    const Summation summation = core.summation_;
    for (unsigned across = 0; across < b.bands; ++across) {
      const ColumnsAt* const columns =
          reinterpret_cast<const ColumnsAt*>(b.arranged) + std::size_t{across} * summation.depth;
      alignas(Plane) std::array<ColumnsAt, quad> scales;
      if constexpr (InGroups) {
        transpose({scales[0].values.data(), scales[1].values.data(), scales[2].values.data(),
                   scales[3].values.data()},
                  b.scales[across]);
      }
      for (unsigned down = 0; down < a.bands; down += 2) {
        const RowsAt* const rows =
            reinterpret_cast<const RowsAt*>(a.arranged) + std::size_t{down} / 2 * summation.depth;
        const unsigned first = 2 * (across * a.bands + down), count = down + 1 < a.bands ? 4 : 2;
        for (u32 lane = 0; lane < warp_size; lane += Lanes<Host>::width) {
          Tile<Host, InHalves> tile;
          typename Host::Floats addends[4];
          unrolled<4>([&](unsigned index) {
            load(addends[index], c[first + (index & (count - 1))].warp<f32>(warp) + lane);
          });
          if (core.is_plain_) {
            tile = {.doubts = ~tile.doubts};
          } else if constexpr (InGroups) {
            tile.multiply_groups(summation, rows, columns, a.scales + down, scales.data(), addends, lane);
          } else {
            tile.multiply(summation, rows, columns, addends, lane);
          }
          if (Host::any(tile.doubts)) [[unlikely]] {
            // What is written must wait until C has been read.
            std::array<Plane, 4> results;
            std::array<s32, warp_size> doubts;
            std::memcpy(&doubts[lane], &tile.doubts, sizeof tile.doubts);
            unrolled<4>([&](unsigned index) { store(&results[index].lanes[lane], tile.sums[index]); });
            for (u32 each = lane; each < lane + Lanes<Host>::width; ++each) {
              for (unsigned index = 0; doubts[each] < 0 && index < count; ++index) {
                results[index].lanes[each] =
                    core.by_definition(a, b, (down + index / 2) * lines_per_register + each / quad,
                                       across * lines_per_register + each % quad * 2 + index % 2,
                                       c[first + index].warp<f32>(warp)[each]);
              }
            }
            unrolled<4>([&](unsigned index) { load(tile.sums[index], &results[index].lanes[lane]); });
          }
          unrolled<4>([&](unsigned index) {
            if (index < count) store(d[first + index].warp<f32>(warp) + lane, tile.sums[index]);
          });
        }
      }
    }
  }
};

TensorCore::TensorCore(const Summation& summation, unsigned packed, InstructionSet set, bool plain)
    : summation_(summation),
      is_plain_(plain),
      arrange_a_((summation.group > 1 ? variants_of<ArrangeA<true>> : variants_of<ArrangeA<false>>)[set]),
      arrange_b_((summation.group > 1 ? variants_of<ArrangeB<true>> : variants_of<ArrangeB<false>>)[set]),
      multiply_((summation.group > 1   ? variants_of<Multiply<false, true>>
                 : summation.in_halves ? variants_of<Multiply<true, false>>
                                       : variants_of<Multiply<false, false>>)[set]) {
  std::array<std::uint8_t, greatest_depth> place_of{};
  for (unsigned place = 0; place < summation.depth; ++place) place_of[summation.k_at(place)] = place;
  for (unsigned index = 0; index < summation.depth; ++index) {
    depths_[index] = semantics::matrix::depth_of(packed, index / quad, index % quad);
    places_[index] = place_of[depths_[index]];
  }
}

[[gnu::noinline]] f32 TensorCore::by_definition(const Factors& a, const Factors& b, unsigned row,
                                                unsigned column, f32 c) const {
  using Elements = std::array<f32, greatest_depth>;
  const auto line_of = [&](const Factors& factors, unsigned number, Elements& elements) {
    const unsigned band = number / lines_per_register, first = number % lines_per_register * quad;
    const Plane* const planes = factors.planes + std::size_t{band} * summation_.depth / quad;
    for (unsigned index = 0; index < summation_.depth; ++index) {
      elements[depths_[index]] = planes[index / quad].lanes[first + index % quad];
    }
    semantics::matrix::Line line{{elements.data(), summation_.depth}};
    if (factors.scales != nullptr) std::copy_n(&factors.scales[band].lanes[first], quad, line.scales.begin());
    return line;
  };
  Elements of_a, of_b;
  return dot(summation_, line_of(a, row, of_a), line_of(b, column, of_b), c);
}

}  // namespace ptxemu::engine
