// The loop of a tabulated form. A compiler would fetch each lane's row by itself, which takes longer than all
// the rest. So one pass finds the rows that a warp asks for, and another takes them.
#pragma once

#include <array>

#include "engine/lanes/lift.hpp"
#include "semantics/approximate/unit.hpp"

namespace ptxemu::engine {

struct alignas(64) WarpWords : std::array<std::uint32_t, warp_size> {};

template <InstructionSet>
struct Picker {
  template <std::size_t Rows>
  static void pick(WarpWords& to, const std::array<std::uint32_t, Rows>& column, const WarpWords& rows) {
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) to[lane] = column[rows[lane]];
  }
};

#if defined(PTXEMU_X86_VECTORS)
template <>
struct Picker<InstructionSet::avx2> {
  template <std::size_t Rows>
  [[PTXEMU_AVX2]] static void among(__m256& picked, const std::uint32_t* column, const __m256i& rows) {
    if constexpr (Rows == 8) {
      picked = _mm256_permutevar8x32_ps(_mm256_load_ps(reinterpret_cast<const float*>(column)), rows);
    } else {
      __m256 upper;
      among<Rows / 2>(picked, column, rows);
      among<Rows / 2>(upper, column + Rows / 2, rows);
      picked = _mm256_blendv_ps(picked, upper,
                                _mm256_castsi256_ps(_mm256_slli_epi32(rows, 32 - std::countr_zero(Rows))));
    }
  }

  template <std::size_t Rows>
  [[PTXEMU_AVX2]] static void pick(WarpWords& to, const std::array<std::uint32_t, Rows>& column,
                                   const WarpWords& rows) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 8) {
      __m256 picked;
      among<Rows>(picked, column.data(), _mm256_load_si256(reinterpret_cast<const __m256i*>(&rows[lane])));
      _mm256_store_ps(reinterpret_cast<float*>(&to[lane]), picked);
    }
  }
};

template <>
struct Picker<InstructionSet::avx512> {
  template <std::size_t Rows>
  [[PTXEMU_AVX512]] static void among(__m512i& picked, const std::uint32_t* column, const __m512i& rows) {
    if constexpr (Rows == 32) {
      picked = _mm512_permutex2var_epi32(_mm512_load_si512(column), rows, _mm512_load_si512(column + 16));
    } else {
      __m512i upper;
      among<Rows / 2>(picked, column, rows);
      among<Rows / 2>(upper, column + Rows / 2, rows);
      picked =
          _mm512_mask_blend_epi32(_mm512_test_epi32_mask(rows, _mm512_set1_epi32(Rows / 2)), picked, upper);
    }
  }

  template <std::size_t Rows>
  [[PTXEMU_AVX512]] static void pick(WarpWords& to, const std::array<std::uint32_t, Rows>& column,
                                     const WarpWords& rows) {
    for (std::uint32_t lane = 0; lane < warp_size; lane += 16) {
      __m512i picked;
      among<Rows>(picked, column.data(), _mm512_load_si512(&rows[lane]));
      _mm512_store_si512(&to[lane], picked);
    }
  }
};
#endif

template <class Form>
struct Tabulated {};

template <class Form>
struct Warp<Tabulated<Form>> {
  using Row = semantics::approximate::Row;

  template <InstructionSet Set, class Result, class... Sources>
  static void over_lanes(Tabulated<Form> /*form*/, WarpResult<Result>& result, WarpSource<Sources>... sources) {
    WarpWords rows, constants, factors;
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      std::uint32_t asked = 0;
      const auto note = [&](std::uint32_t row) {
        asked = row;
        return Row{};
      };
      Form::of(note, sources[lane]...);
      rows[lane] = asked;
    }
    Picker<Set>::pick(constants, Form::table.constants, rows);
    Picker<Set>::pick(factors, Form::table.factors, rows);
    PTXEMU_INDEPENDENT_LANES
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      const Row row{constants[lane], factors[lane]};
      result.put(lane, Form::of([row](std::uint32_t /*row*/) { return row; }, sources[lane]...));
    }
  }
};

struct ToTabulatedLoop {
  using Result = Lifted;

  template <class Form, class... Sources>
  static Lifted tabulated() {
    return lifted_by<float, Sources...>(Tabulated<Form>{});
  }
};

}  // namespace ptxemu::engine
