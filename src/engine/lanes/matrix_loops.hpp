// The loops of matrix products. They work on fragments as they lie in registers, so no element changes lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/lanes/lanes.hpp"
#include "isa/type.hpp"
#include "semantics/matrix/fragment.hpp"

namespace ptxemu::engine {

using semantics::matrix::Plane;

// Makes a plane of each element of one warp's registers. `bits` is the size of an element.
using Widen = void(Plane* planes, const View* registers, std::size_t count, std::uint32_t warp,
                   unsigned bits);
// Empty for a type that has none. A b1 becomes 0 or 1.
Variants<Widen> widener(isa::Type element);

// Rounds two planes into the halves of a register.
using NarrowHalves = void(std::uint32_t* lanes, const Plane* planes);
Variants<NarrowHalves> halves_narrower();

// A View that can be written.
struct Target {
  std::byte* data;
  std::size_t stride;

  template <class T>
  T* warp(std::uint32_t index) const {
    return reinterpret_cast<T*>(data + index * stride);
  }
};

// A or B. Each band of 8 rows, or of 8 columns, has a plane for every four elements of its depth.
struct Factors {
  Plane* planes = nullptr;
  unsigned bands = 0;
  // With block scales, a plane for each band: the lanes of a quad hold the scales of its line's quarters.
  const Plane* scales = nullptr;
  Plane* arranged = nullptr;  // Room for TensorCore.
};

// The sums of products of small integers, in the order of D's registers. `depth` counts planes.
using MultiplyExactly = void(Plane* totals, const Factors& a, const Factors& b, unsigned depth);
Variants<MultiplyExactly> exact_multiplier();

}  // namespace ptxemu::engine
