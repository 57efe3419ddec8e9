#include "semantics/matrix/summation.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cmath>

#include "semantics/common/half.hpp"
#include "semantics/float_format.hpp"
#include "semantics/matrix/fragment.hpp"

namespace ptxemu::semantics::matrix {
namespace {

using isa::Type;

struct Adder {
  unsigned terms = 0;
  int kept_bits = 0;
};

struct Generation {
  int first_sm;
  Adder halves, tf32, bytes, nibbles;  // By the room that an element takes. bf16 is as f16.
  int least_alignment_in_f32, least_alignment_in_f16;
  bool mma_widens_bytes;  // ptxas makes two products of f16 out of an mma of fp8.
};

// As measured by Xie and others (MMA-Sim), and by Khattak and Mikaitis. docs/tensor.md says what rests on
// what.
// clang-format off
constexpr auto generations = std::to_array<Generation>({
    { 70, { 4, 23}, {},      {},       {},       -131, -19, false},  // Volta
    { 75, { 8, 24}, {},      {},       {},       -132, -20, false},  // Turing
    { 80, { 8, 24}, {4, 24}, {},       {},       -132, -20, false},  // Ampere
    { 89, { 8, 24}, {4, 24}, {16, 13}, {},       -132, -20, false},  // Ada
    { 90, {16, 25}, {8, 25}, {32, 13}, {},       -133, -21, true},   // Hopper
    {100, {16, 25}, {8, 25}, {32, 25}, {64, 35}, -133, -21, true},   // Blackwell with tcgen05
    {120, {16, 25}, {8, 25}, {32, 25}, {64, 35}, -133, -21, false},  // Blackwell without
});
// clang-format on

constexpr unsigned nibbles_in_a_group = 16, most_terms = 64;

int least_exponent(Type type) {
  const FloatFormat format = format_of(type).value_or(formats::binary32);
  return (format.has_subnormals() ? 1 : 0) - format.bias();
}

// f64 holds every product, every sum of a block and their scaled values as normal numbers.
int exponent_of(f64 value, int least) {
  return std::max(static_cast<int>(to_bits(value) >> 52 & 0x7ff) - 1023, least);
}
f64 power_of_two(int exponent) { return from_bits<f64>(static_cast<u64>(exponent + 1023) << 52); }
// The value is less than 2^63 of those units.
f64 cut(f64 value, int last_place) {
  return static_cast<f64>(static_cast<s64>(value * power_of_two(-last_place))) * power_of_two(last_place);
}

struct Term {
  f64 value = 0;
  int exponent = 0;
};

Term term_at(const Summation& summation, const Line& a, const Line& b, unsigned first) {
  Term term;
  for (unsigned k = first; k < first + summation.group; ++k) {
    if (to_bits(a.elements[k]) != hole) term.value += f64{a.elements[k]} * b.elements[k];
  }
  if (summation.group == 1) {
    term.exponent =
        exponent_of(a.elements[first], summation.least_a) + exponent_of(b.elements[first], summation.least_b);
  }
  for (const Line* line : {&a, &b}) {
    const f32 scale = line->scales[first * line->scales.size() / summation.depth];
    term.value *= scale;
    term.exponent += exponent_of(scale, summation.least_scale);
  }
  return term;
}

f32 add_block(const Summation& summation, std::span<const Term> terms) {
  int largest = summation.least_alignment;
  f64 total = 0;
  for (const Term& term : terms) {
    if (term.value != 0) largest = std::max(largest, term.exponent);
    total += term.value;
  }
  if (!std::isfinite(total)) return static_cast<f32>(total);
  total = 0;
  for (const Term& term : terms) total += cut(term.value, largest - summation.kept_bits);
  if (summation.in_halves) return half::F16::round(half::narrow_to_odd(total));
  // A sum that leaves the range becomes an infinity, though it is cut towards zero.
  const f64 kept = cut(total, exponent_of(total, summation.least_sum) - summation.result_bits);
  return static_cast<f32>(std::copysign(std::fabs(kept) < 0x1p128 ? kept : HUGE_VAL, total));
}

}  // namespace

Summation summation_of(int sm, const ProductForm& form) {
  const auto later = std::ranges::upper_bound(generations, sm, {}, &Generation::first_sm);
  const Generation& gpu = *std::max(later - 1, generations.begin());
  const unsigned spread = form.is_sparse ? 2 : 1, stored = form.depth / spread;
  const bool is_narrow = isa::bits(form.a) <= 8, in_nibbles = is_narrow && stored >= most_terms;
  const bool is_widened = is_narrow && gpu.mma_widens_bytes && form.family == ProductForm::Family::mma;

  Adder adder = in_nibbles             ? gpu.nibbles
                : is_narrow            ? gpu.bytes
                : form.a == Type::tf32 ? gpu.tf32
                                       : gpu.halves;
  if (is_widened) adder = {stored / 2, gpu.halves.kept_bits};
  // ptxas makes two products of half the depth.
  if (form.family == ProductForm::Family::wmma && form.a == Type::tf32) adder.terms = stored / 2;

  const bool in_halves = form.c == Type::f16 && form.d == Type::f16;
  return {.depth = form.depth,
          .is_sparse = form.is_sparse,
          .block = std::min(adder.terms, stored) * spread,
          .group = in_nibbles ? nibbles_in_a_group * spread : 1,
          .kept_bits = adder.kept_bits,
          .result_bits = std::min<int>(adder.kept_bits, formats::binary32.fraction_bits),
          .in_halves = in_halves,
          .least_a = least_exponent(is_widened ? Type::f16 : form.a),
          .least_b = least_exponent(is_widened ? Type::f16 : form.b),
          .least_scale = least_exponent(form.scale),
          .least_sum = least_exponent(in_halves ? Type::f16 : Type::f32),
          .least_alignment = in_halves ? gpu.least_alignment_in_f16 : gpu.least_alignment_in_f32,
          .run = is_widened ? 2 * spread : 0};
}

f32 dot(const Summation& summation, const Line& a, const Line& b, f32 c) {
  f32 sum = summation.run == 0 ? c : 0;
  for (unsigned first = 0; first < summation.depth; first += summation.block) {
    boost::container::static_vector<Term, most_terms + 1> terms{{sum, exponent_of(sum, summation.least_sum)}};
    for (unsigned place = first; place < first + summation.block; place += summation.group) {
      terms.push_back(term_at(summation, a, b, summation.k_at(place)));
    }
    sum = add_block(summation, {terms.data(), terms.size()});
  }
  if (summation.run != 0) sum = summation.in_halves ? half::F16::round(sum + c) : sum + c;
  return std::isnan(sum) ? from_bits<f32>(0x7fff'ffff) : sum;
}

}  // namespace ptxemu::semantics::matrix
