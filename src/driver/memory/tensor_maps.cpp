// Tensor maps.

#include <fmt/core.h>

#include <cstdint>

#include "driver/abi/calls.hpp"
#include "driver/abi/exports.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/refusals.hpp"
#include "ptxemu/tensor_map.hpp"

namespace ptxemu::driver {
namespace {

constexpr unsigned last_map_type = 15, last_interleave = 2, last_swizzle = 6, last_promotion = 3,
                   last_fill = 1;
constexpr unsigned highest_rank = 5;

TensorMap& map_at(void* place, int least_sm = 90) {
  require(place != nullptr);
  if (gpu().sm < least_sm) {
    throw Refusal(
        host::Incident::Kind::refused_call,
        Error(Status::not_supported, fmt::format("this tensor map needs a GPU of sm_{} or later", least_sm)));
  }
  if (reinterpret_cast<std::uintptr_t>(place) % alignof(TensorMap) != 0) {
    fail(Status::invalid_value, "a CUtensorMap must be aligned to 64 bytes");
  }
  return *static_cast<TensorMap*>(place);
}

TensorTiling tiling_of(unsigned type, unsigned rank, Address address, const std::uint64_t* sizes,
                       const std::uint64_t* strides, const std::uint32_t* element_strides,
                       unsigned interleave, unsigned swizzle, unsigned promotion, unsigned fill) {
  require(rank >= 1 && rank <= highest_rank && sizes && (strides || rank == 1) && element_strides);
  require(type <= last_map_type && interleave <= last_interleave && swizzle <= last_swizzle &&
          promotion <= last_promotion && fill <= last_fill);
  return {.type = static_cast<TensorTiling::Type>(type),
          .address = address,
          .sizes = {sizes, sizes + rank},
          .strides = {strides, strides + rank - 1},
          .element_strides = {element_strides, element_strides + rank},
          .interleave = static_cast<TensorTiling::Interleave>(interleave),
          .swizzle = static_cast<TensorTiling::Swizzle>(swizzle),
          .fill = static_cast<TensorTiling::Fill>(fill)};
}

int least_sm_for(const TensorTiling& tiling) {
  return tiling.type >= TensorTiling::Type::u4 || tiling.swizzle > TensorTiling::Swizzle::bytes128 ? 100 : 90;
}

}  // namespace

PTXEMU_ENTRY Status cuTensorMapEncodeTiled(void* map, unsigned type, unsigned rank, Address address,
                                           const std::uint64_t* sizes, const std::uint64_t* strides,
                                           const std::uint32_t* box, const std::uint32_t* element_strides,
                                           unsigned interleave, unsigned swizzle, unsigned promotion,
                                           unsigned fill) {
  return enter([&] {
    TensorTiling tiling =
        tiling_of(type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill);
    require(box != nullptr);
    tiling.box = {box, box + rank};
    TensorMap& encoded = map_at(map, least_sm_for(tiling));
    encoded = encode_tensor_map(tiling);
  });
}

// The reference lists the corners as D, H and W, but CUTLASS gives them from W on, like the sizes.
PTXEMU_ENTRY Status cuTensorMapEncodeIm2col(void* map, unsigned type, unsigned rank, Address address,
                                            const std::uint64_t* sizes, const std::uint64_t* strides,
                                            const int* lower, const int* upper, std::uint32_t channels,
                                            std::uint32_t pixels, const std::uint32_t* element_strides,
                                            unsigned interleave, unsigned swizzle, unsigned promotion,
                                            unsigned fill) {
  return enter([&] {
    const TensorTiling tiling =
        tiling_of(type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill);
    require(rank >= 3 && lower && upper);
    TensorMap& encoded = map_at(map, least_sm_for(tiling));
    encoded =
        encode_tensor_map(tiling, {{lower, lower + rank - 2}, {upper, upper + rank - 2}, channels, pixels});
  });
}

PTXEMU_ENTRY Status cuTensorMapEncodeIm2colWide(void* map, unsigned type, unsigned rank, Address address,
                                                const std::uint64_t* sizes, const std::uint64_t* strides,
                                                int lower, int upper, std::uint32_t channels,
                                                std::uint32_t pixels, const std::uint32_t* element_strides,
                                                unsigned interleave, unsigned mode, unsigned swizzle,
                                                unsigned promotion, unsigned fill) {
  return enter([&] {
    const TensorTiling tiling =
        tiling_of(type, rank, address, sizes, strides, element_strides, interleave, swizzle, promotion, fill);
    require(mode <= 1);
    TensorMap& encoded = map_at(map, 100);
    encoded = encode_tensor_map(
        tiling, {{lower}, {upper}, channels, pixels, mode == 0 ? Im2col::Mode::wide : Im2col::Mode::wide128});
  });
}

PTXEMU_ENTRY Status cuTensorMapReplaceAddress(void* map, Address address) {
  return enter([&] {
    TensorMap& encoded = map_at(map);
    encoded = with_address(encoded, address);
  });
}

// Copies here touch nothing outside the tensor, so the class makes no difference, and is always the small
// one.
PTXEMU_ENTRY Status cuTensorMapSetAllocationClass(void* map, unsigned wanted, unsigned* in_effect) {
  enum : unsigned { small = 1, large };
  give(in_effect, small);
  return enter([&] {
    map_at(map);
    require(wanted <= large);
  });
}

}  // namespace ptxemu::driver
