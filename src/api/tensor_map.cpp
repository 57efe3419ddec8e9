#include "ptxemu/tensor_map.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <utility>

#include "semantics/async/tensor_map.hpp"

namespace ptxemu {
namespace {

using MapFields = semantics::TensorMap;

[[noreturn]] void refuse_map(const std::string& why) {
  throw Error(Status::invalid_value, "invalid tensor map: " + why);
}

// The driver and PTX number three of the types differently.
MapFields::Element element_of(TensorTiling::Type type) {
  if (type == TensorTiling::Type::f64) return MapFields::Element::float64;
  if (type == TensorTiling::Type::bf16) return MapFields::Element::bf16;
  if (type == TensorTiling::Type::f32_ftz) return MapFields::Element::f32_ftz;
  return static_cast<MapFields::Element>(type);
}

TensorMap checked_map(const MapFields& fields) {
  if (const std::string defect = fields.defect(); !defect.empty()) refuse_map(defect);
  if (const std::string what = fields.unimplemented(); !what.empty()) {
    throw Error(Status::not_supported, "a tensor map with " + what + " is not implemented");
  }
  return std::bit_cast<TensorMap>(fields);
}

// All but the box.
MapFields fields_of(const TensorTiling& tiling) {
  const std::size_t rank = tiling.sizes.size();
  if (rank == 0 || rank > semantics::most_dimensions) refuse_map("the rank must be from 1 to 5");
  if (tiling.strides.size() != rank - 1 ||
      (!tiling.element_strides.empty() && tiling.element_strides.size() != rank)) {
    refuse_map("each dimension needs a size, and each but the first a stride");
  }
  const auto swizzle = static_cast<std::uint8_t>(tiling.swizzle),
             span = std::min(swizzle, MapFields::swizzle_of_128);
  MapFields fields{.address = static_cast<std::uint64_t>(tiling.address),
                   .last_dimension = static_cast<std::uint8_t>(rank - 1),
                   .element = element_of(tiling.type),
                   .interleave = static_cast<std::uint8_t>(tiling.interleave),
                   .swizzle = span,
                   .swizzle_atomicity = static_cast<std::uint8_t>(swizzle - span),
                   .fills_with_nan = static_cast<std::uint8_t>(tiling.fill)};
  std::ranges::copy(tiling.sizes, fields.extents.begin());
  std::ranges::copy(tiling.strides, fields.strides.begin());
  for (std::size_t dimension = 0; dimension < rank; ++dimension) {
    fields.replace("element_stride", dimension,
                   tiling.element_strides.empty() ? 1 : tiling.element_strides[dimension]);
  }
  return fields;
}

}  // namespace

TensorMap encode_tensor_map(const TensorTiling& tiling) {
  MapFields fields = fields_of(tiling);
  if (tiling.box.size() != fields.rank()) refuse_map("each dimension needs a box");
  std::ranges::copy(tiling.box, fields.box.begin());
  return checked_map(fields);
}

TensorMap encode_tensor_map(const TensorTiling& tiling, const Im2col& pixels) {
  MapFields fields = fields_of(tiling);
  const std::size_t corners = pixels.mode == Im2col::Mode::whole ? fields.rank() - 2 : 1;
  if (!tiling.box.empty() || pixels.lower_corner.size() != corners || pixels.upper_corner.size() != corners)
    refuse_map(
        "im2col needs at least 3 dimensions, no box, and corners for W, H and D as far as it has them");
  fields.mode = static_cast<MapFields::Mode>(static_cast<int>(pixels.mode) + 1);
  fields.box = {pixels.channels_per_pixel,
                pixels.mode == Im2col::Mode::wide128 ? 128 : pixels.pixels_per_column};
  for (std::size_t index = 0; index < corners; ++index) {
    const int lower = pixels.lower_corner[index], upper = pixels.upper_corner[index];
    if (!std::in_range<std::int16_t>(lower) || !std::in_range<std::int16_t>(upper))
      refuse_map("a corner must fit 16 bits");
    fields.box[2 + index] = std::bit_cast<std::uint32_t>(
        MapFields::Margins{static_cast<std::int16_t>(lower), static_cast<std::int16_t>(upper)});
  }
  return checked_map(fields);
}

TensorMap with_address(const TensorMap& map, Address address) {
  auto fields = std::bit_cast<MapFields>(map);
  fields.address = static_cast<std::uint64_t>(address);
  return checked_map(fields);
}

}  // namespace ptxemu
