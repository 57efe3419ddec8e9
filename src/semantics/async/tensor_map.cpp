#include "semantics/async/tensor_map.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptxemu::semantics {
namespace {

constexpr u64 largest_extent = u64{1} << 32, stride_limit = u64{1} << 40;
constexpr u32 largest_box = 256, largest_step = 8, most_pixels = 1024, padded_row = 128;

u64 tensor_alignment(const TensorMap& map) { return map.interleave == 2 || map.is_padded() ? 32 : 16; }

std::string dimension_defect(const TensorMap& map, std::size_t dimension) {
  const auto outside = [&](std::string_view what, u64 value, u64 largest) {
    return fmt::format("the {} of dimension {} is {}, and must be from 1 to {}", what, dimension, value,
                       largest);
  };
  const u64 extent = map.extents[dimension], box = map.box[dimension], step = map.steps[dimension];
  if (extent == 0 || extent > largest_extent) return outside("size", extent, largest_extent);
  if ((map.mode == TensorMap::Mode::tile || dimension == 0) && (box == 0 || box > largest_box))
    return outside("box", box, largest_box);
  if (step == 0 || step > largest_step) return outside("element stride", step, largest_step);
  if (const u64 stride = dimension > 0 ? map.strides[dimension - 1] : 0;
      stride % tensor_alignment(map) != 0 || stride >= stride_limit) {
    return fmt::format("the stride of dimension {} is {} bytes, and must be a multiple of {} below 2^40",
                       dimension, stride, tensor_alignment(map));
  }
  return {};
}

std::string pixels_defect(const TensorMap& map) {
  if (map.rank() < 3) return "im2col needs at least 3 dimensions";
  if (map.box[1] == 0 || map.box[1] > most_pixels)
    return fmt::format("a column has {} pixels, and must have from 1 to {}", map.box[1], most_pixels);
  const bool is_wide = map.mode != TensorMap::Mode::im2col;
  if (is_wide && (map.swizzle < 2 || map.swizzle_atomicity > 1))
    return "a wide im2col needs a swizzle of 64 or 128 bytes";
  const int limit = is_wide || map.rank() == 3 ? 1 << 15 : map.rank() == 4 ? 1 << 7 : 1 << 4;
  for (std::size_t dimension = 1; dimension + 1 < map.rank(); ++dimension) {
    const auto [lower, upper] = map.margins(dimension);
    if (std::min(lower, upper) < -limit || std::max(lower, upper) >= limit)
      return fmt::format("the corners of dimension {} must be from {} to {}", dimension, -limit, limit - 1);
    if (static_cast<s64>(map.extents[dimension]) + upper <= lower)
      return fmt::format("the corners of dimension {} leave no pixel between them", dimension);
  }
  return {};
}

std::string packing_defect(const TensorMap& map) {
  if (map.element == TensorMap::Element::b4 && map.extents[0] % 2 != 0)
    return "the size of dimension 0 must be even";
  if (!map.is_padded()) return {};
  if (map.box[0] != padded_row || map.extents[0] % padded_row != 0)
    return "with padded elements, the box of dimension 0 must be 128, and its size a multiple of that";
  if ((map.swizzle != 0 && map.swizzle != TensorMap::swizzle_of_128) || map.swizzle_atomicity == 2)
    return "padded elements cannot have this swizzle";
  return {};
}

u32 widest_row(const TensorMap& map) {
  return map.swizzle == TensorMap::swizzle_of_96 ? 96 : map.swizzle_span();
}

std::string layout_defect(const TensorMap& map) {
  if (map.swizzle_atomicity != 0 && map.swizzle != TensorMap::swizzle_of_128)
    return "only the swizzle of 128 bytes can move more than 16 as a whole";
  if (map.interleave != 0) {
    if (map.rank() < 3) return "an interleaved tensor needs at least 3 dimensions";
    if (map.interleave == 2 && map.swizzle != 1) return "an interleave of 32 bytes needs the swizzle of 32";
    if (map.element == TensorMap::Element::padded_b6 || map.swizzle == TensorMap::swizzle_of_96)
      return "a tensor with these elements or this swizzle cannot be interleaved";
    return {};
  }
  if (map.box[0] * map.unit_bits() % 128 != 0)
    return fmt::format("a row of the box has {} bytes, which is no multiple of 16", map.row_bytes());
  if (map.swizzle != 0 && map.row_bytes() > widest_row(map))
    return fmt::format("a row of the box has {} bytes, and the swizzle spans only {}", map.row_bytes(),
                       widest_row(map));
  return {};
}

template <class Field>
void set_clamped(Field& field, u64 value) {
  field = static_cast<Field>(std::min(value, low_mask(width_of<Field>)));
}

}  // namespace

std::string TensorMap::defect() const {
  if (rank() > most_dimensions) return fmt::format("the rank must be from 1 to {}", most_dimensions);
  if (element > Element::padded_b6 || mode > Mode::wide128 || interleave > 2 || swizzle > swizzle_of_96 ||
      swizzle_atomicity > 3)
    return "its bytes are not those of a tensor map";
  if (address % tensor_alignment(*this) != 0)
    return fmt::format("the tensor's address {:#x} is not a multiple of {}", address,
                       tensor_alignment(*this));
  for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
    if (std::string found = dimension_defect(*this, dimension); !found.empty()) return found;
  }
  if (std::string found = mode != Mode::tile ? pixels_defect(*this) : ""; !found.empty()) return found;
  if (std::string found = packing_defect(*this); !found.empty()) return found;
  if (fills_with_nan != 0 && isa::kind(type()) != isa::TypeKind::floating)
    return "integers have no NaN to fill with";
  return layout_defect(*this);
}

// The manual gives the layout of none of these.
std::string TensorMap::unimplemented() const {
  if (interleave != 0 && (mode != Mode::tile || is_padded()))
    return "an interleaved layout and im2col or padding";
  if (interleave == 0 && swizzle != 0 && row_bytes() < widest_row(*this))
    return "a box whose rows are shorter than its swizzle";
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
  return element < Element::b4 ? types[static_cast<std::size_t>(element)] : Type::u8;
}

unsigned TensorMap::unit_bits() const {
  if (interleave != 0) return 128U * interleave;
  return element == Element::padded_b6 ? 6 : element >= Element::b4 ? 4 : isa::bits(type());
}

TensorMap::Row TensorMap::row(const Position& first) const {
  const s64 begin = std::max<s64>(first[0], 0);
  const s64 end = std::min(first[0] + (interleave != 0 ? 1 : box[0]), static_cast<s64>(extents[0]));
  if (begin >= end) return {};
  const unsigned bits = unit_bits();
  Row found{address + begin * bits / 8, static_cast<u32>((begin - first[0]) * bits / 8),
            static_cast<u32>((end - begin) * bits / 8)};
  for (std::size_t dimension = 1; dimension < rank(); ++dimension) {
    if (static_cast<u64>(first[dimension]) >= extents[dimension]) return {};
    found.address += static_cast<u64>(first[dimension]) * strides[dimension - 1];
  }
  return found;
}

// Without interleaving, the step of dimension 0 is ignored.
BoxRows::BoxRows(const TensorMap& map, bool gathers, const Position& given, const std::array<u16, 3>& offsets)
    : map_(map),
      gathers_(gathers),
      at_(given),
      starts_(given),
      first_dimension_(map.interleave != 0 ? 0 : 1) {
  if (gathers) {
    count_ = given.size() - 1;
  } else if (map.mode != TensorMap::Mode::tile) {
    set_pixel_bounds(offsets);
  } else {
    for (std::size_t dimension = first_dimension_; dimension < map.rank(); ++dimension) {
      ends_[dimension] = given[dimension] + map.box[dimension];
      count_ *= (map.box[dimension] + map.steps[dimension] - 1) / map.steps[dimension];
    }
  }
}

// A wide one stays in its row of each image, and its offsets are the halo and that of W.
void BoxRows::set_pixel_bounds(const std::array<u16, 3>& offsets) {
  const bool is_wide = map_.mode != TensorMap::Mode::im2col;
  count_ = map_.box[1] + (is_wide ? offsets[0] : 0);
  ends_[map_.rank() - 1] = INT64_MAX;
  for (std::size_t dimension = 1; dimension + 1 < map_.rank(); ++dimension) {
    if (is_wide && dimension > 1) {
      ends_[dimension] = at_[dimension];
      continue;
    }
    const s64 offset = offsets[is_wide ? 1 : dimension - 1];
    at_[dimension] += offset;
    starts_[dimension] = map_.margins(dimension).lower + offset;
    ends_[dimension] = static_cast<s64>(map_.extents[dimension]) + map_.margins(dimension).upper + offset;
  }
}

TensorMap::Row BoxRows::next() {
  const TensorMap::Row row = map_.row(at_);
  if (gathers_) {
    std::shift_left(at_.begin() + 1, at_.end(), 1);
    return row;
  }
  for (std::size_t dimension = first_dimension_; dimension < map_.rank(); ++dimension) {
    at_[dimension] += map_.steps[dimension];
    if (at_[dimension] < ends_[dimension]) break;
    at_[dimension] = starts_[dimension];
  }
  return row;
}

}  // namespace ptxemu::semantics
