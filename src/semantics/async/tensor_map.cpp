#include "semantics/async/tensor_map.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptxemu::semantics {
namespace {

constexpr u64 largest_extent = u64{1} << 32, stride_limit = u64{1} << 40;
constexpr u32 largest_box = 256, largest_step = 8, widest_swizzle = 3;

std::string dimension_defect(const TensorMap& map, std::size_t dimension) {
  const auto outside = [&](std::string_view what, u64 value, u64 largest) {
    return fmt::format("the {} of dimension {} is {}, and must be from 1 to {}", what, dimension, value,
                       largest);
  };
  const u64 extent = map.extents[dimension], box = map.box[dimension], step = map.steps[dimension];
  if (extent == 0 || extent > largest_extent) return outside("size", extent, largest_extent);
  if (box == 0 || box > largest_box) return outside("box", box, largest_box);
  if (step == 0 || step > largest_step) return outside("element stride", step, largest_step);
  if (const u64 stride = dimension > 0 ? map.strides[dimension - 1] : 0;
      stride % 16 != 0 || stride >= stride_limit) {
    return fmt::format("the stride of dimension {} is {} bytes, and must be a multiple of 16 below 2^40",
                       dimension, stride);
  }
  return {};
}

u32 steps_in_box(const TensorMap& map, std::size_t dimension) {
  return (map.box[dimension] + map.steps[dimension] - 1) / map.steps[dimension];
}

template <class Field>
void set_clamped(Field& field, u64 value) {
  field = static_cast<Field>(std::min(value, low_mask(width_of<Field>)));
}

}  // namespace

std::string TensorMap::defect() const {
  if (rank() > most_dimensions) return fmt::format("the rank must be from 1 to {}", most_dimensions);
  if (address % 16 != 0) return fmt::format("the tensor's address {:#x} is not a multiple of 16", address);
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    if (std::string found = dimension_defect(*this, dimension); !found.empty()) return found;
  }
  if (interleave != 0 && rank() < 3) return "an interleaved tensor needs at least 3 dimensions";
  if (interleave != 0 || element > Element::tf32_ftz || swizzle > widest_swizzle) return {};
  if (row_bytes() % 16 != 0)
    return fmt::format("a row of the box has {} bytes, which is no multiple of 16", row_bytes());
  if (swizzle != 0 && row_bytes() > swizzle_span()) {
    return fmt::format("a row of the box has {} bytes, and the swizzle spans only {}", row_bytes(),
                       swizzle_span());
  }
  if (fills_with_nan != 0 && isa::kind(type()) != isa::TypeKind::floating)
    return "integers have no NaN to fill with";
  return {};
}

std::string TensorMap::unimplemented() const {
  if (interleave != 0) return "an interleaved layout";
  if (element > Element::tf32_ftz) return "elements of less than a byte";
  if (swizzle > widest_swizzle || swizzle_atomicity != 0) return "a swizzle of Blackwell";
  if (swizzle != 0 && row_bytes() < swizzle_span()) return "a box whose rows are shorter than its swizzle";
  return {};
}

bool TensorMap::replace(std::string_view field, std::size_t dimension, u64 value) {
  if (field == "global_address") {
    address = value;
  } else if (field == "global_dim") {
    extents[dimension] = value;
  } else if (field == "global_stride") {
    strides[dimension] = value;
  } else if (field == "box_dim") {
    set_clamped(box[dimension], value);
  } else if (field == "element_stride") {
    set_clamped(steps[dimension], value);
  } else if (field == "elemtype") {
    set_clamped(element, value);
  } else if (field == "rank") {
    set_clamped(last_dimension, value);
  } else if (field == "interleave_layout") {
    set_clamped(interleave, value);
  } else if (field == "swizzle_mode") {
    set_clamped(swizzle, value);
  } else if (field == "swizzle_atomicity") {
    set_clamped(swizzle_atomicity, value);
  } else if (field == "fill_mode") {
    set_clamped(fills_with_nan, value);
  } else {
    return false;
  }
  return true;
}

isa::Type TensorMap::type() const {
  using isa::Type;
  static constexpr std::array types{Type::u8,   Type::u16, Type::u32, Type::s32, Type::u64,
                                    Type::s64,  Type::f16, Type::f32, Type::f32, Type::f64,
                                    Type::bf16, Type::f32, Type::f32};
  return types[static_cast<std::size_t>(element)];
}

u64 TensorMap::row_count() const {
  u64 count = 1;
  for (std::size_t dimension = 1; dimension < rank(); ++dimension) count *= steps_in_box(*this, dimension);
  return count;
}

// Without interleaving, the step of dimension 0 is ignored.
TensorMap::Row TensorMap::row(const Corner& corner, u64 index) const {
  const s64 first = std::max<s64>(corner[0], 0);
  const s64 end = std::min(s64{corner[0]} + box[0], static_cast<s64>(extents[0]));
  if (first >= end) return {};
  const unsigned size = isa::bytes(type());
  Row found{address + first * size, static_cast<u32>((first - corner[0]) * size),
            static_cast<u32>((end - first) * size)};
  for (std::size_t dimension = 1; dimension < rank(); ++dimension) {
    const u32 count = steps_in_box(*this, dimension);
    const u64 coordinate = static_cast<u64>(s64{corner[dimension]}) + index % count * steps[dimension];
    if (coordinate >= extents[dimension]) return {};
    found.address += coordinate * strides[dimension - 1];
    index /= count;
  }
  return found;
}

}  // namespace ptxemu::semantics
