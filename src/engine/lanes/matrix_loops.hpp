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

// A has `depth` planes for each band of 8 rows, and B for each band of 8 columns. C and D are in f32.
struct TileProduct {
  const Plane* a;
  const Plane* b;
  unsigned depth, row_bands, column_bands;
  const View* c;
  const Target* d;  // Each may be the C of the same index.
};

enum class Terms : std::uint8_t {
  exact,    // No product leaves the range of f32, so fusing it with its sum changes no bit.
  rounded,  // Some may.
  sparse,   // Some may, and A has holes.
};

// Each lane of a quad sums its own terms in order. The four sums are added in pairs, and C comes last.
using Multiply = void(const TileProduct& product, std::uint32_t warp);
Variants<Multiply> multiplier(Terms terms);

}  // namespace ptxemu::engine
