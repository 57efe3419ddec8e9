// The rare forms, a family each. Each gives an empty function for a form that is not its own.
//
// The functions keep nothing of the form by reference. They may leave anything above the width of a result.
#pragma once

#include <utility>

#include "semantics/float_format.hpp"
#include "semantics/form.hpp"
#include "semantics/one_lane.hpp"

namespace ptxemu::semantics::rare {

LaneFunction logic_function(const Usage& usage);
LaneFunction move_function(const Usage& usage);
LaneFunction compare_function(const Usage& usage);
LaneFunction floating_function(const Usage& usage);
LaneFunction convert_function(const Usage& usage);
LaneFunction video_function(const Usage& usage);

// For a form with one result, which `compute` returns.
LaneFunction returning(auto compute) {
  return [compute = std::move(compute)](Sources sources, Results results) {
    results[0] = static_cast<u64>(compute(sources));
  };
}

// Element `index` of packed values of `width` bits.
constexpr u64 element_of(u64 packed, unsigned width, unsigned index) {
  return packed >> width * index & low_mask(width);
}

// Packs element(0), element(1), ..., from the low end.
u64 pack_elements(unsigned count, unsigned width, auto element) {
  u64 packed = 0;
  for (unsigned i = 0; i < count; ++i)
    packed |= (static_cast<u64>(element(i)) & low_mask(width)) << width * i;
  return packed;
}

// The nearest number that an integer of `width` bits holds.
constexpr s128 clamp_to(s128 value, unsigned width, bool is_signed) {
  const s128 greatest = low_mask(is_signed ? width - 1 : width);
  const s128 least = is_signed ? -greatest - 1 : 0;
  if (value < least) return least;
  return value > greatest ? greatest : value;
}

// The number in the low `width` bits.
constexpr s128 number_in(u64 bits, unsigned width, bool is_signed) {
  return is_signed ? s128{extend(bits, width, true)} : s128{bits & low_mask(width)};
}

inline Rounding named_rounding(const isa::Operation& operation) {
  if (operation.has("rna")) return Rounding::nearest_away;
  if (operation.has("rz")) return Rounding::toward_zero;
  if (operation.has("rm")) return Rounding::down;
  return operation.has("rp") ? Rounding::up : Rounding::nearest_even;
}

}  // namespace ptxemu::semantics::rare
