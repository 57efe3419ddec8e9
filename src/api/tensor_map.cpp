#include "ptxemu/tensor_map.hpp"

#include <algorithm>
#include <bit>
#include <string>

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

}  // namespace

TensorMap encode_tensor_map(const TensorTiling& tiling) {
  const std::size_t rank = tiling.sizes.size();
  if (rank == 0 || rank > semantics::most_dimensions) refuse_map("the rank must be from 1 to 5");
  if (tiling.strides.size() != rank - 1 || tiling.box.size() != rank ||
      (!tiling.element_strides.empty() && tiling.element_strides.size() != rank)) {
    refuse_map("each dimension needs a size and a box, and each but the first a stride");
  }
  MapFields fields{.address = static_cast<std::uint64_t>(tiling.address),
                   .last_dimension = static_cast<std::uint8_t>(rank - 1),
                   .element = element_of(tiling.type),
                   .interleave = static_cast<std::uint8_t>(tiling.interleave),
                   .swizzle = static_cast<std::uint8_t>(tiling.swizzle),
                   .fills_with_nan = static_cast<std::uint8_t>(tiling.fill)};
  std::ranges::copy(tiling.sizes, fields.extents.begin());
  std::ranges::copy(tiling.strides, fields.strides.begin());
  std::ranges::copy(tiling.box, fields.box.begin());
  for (std::size_t dimension = 0; dimension < rank; ++dimension) {
    fields.replace("element_stride", dimension,
                   tiling.element_strides.empty() ? 1 : tiling.element_strides[dimension]);
  }
  return checked_map(fields);
}

TensorMap with_address(const TensorMap& map, Address address) {
  auto fields = std::bit_cast<MapFields>(map);
  fields.address = static_cast<std::uint64_t>(address);
  return checked_map(fields);
}

}  // namespace ptxemu
