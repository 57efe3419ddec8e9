// The values of block scales.
#pragma once

#include <array>

#include "semantics/float_format.hpp"

namespace ptxemu::semantics::matrix {

using ScaleValues = std::array<f32, 256>;  // By their bytes.

// Of ue8m0 or ue4m3.
inline const ScaleValues& scale_values(isa::Type type) {
  constexpr auto decode_all = [](const FloatFormat& format) {
    ScaleValues values{};
    for (unsigned byte = 0; byte < values.size(); ++byte) values[byte] = decode(format, byte);
    return values;
  };
  static constexpr ScaleValues of_ue8m0 = decode_all(formats::ue8m0), of_ue4m3 = decode_all(formats::ue4m3);
  return type == isa::Type::ue8m0 ? of_ue8m0 : of_ue4m3;
}

}  // namespace ptxemu::semantics::matrix
