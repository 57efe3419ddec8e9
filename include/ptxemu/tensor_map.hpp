// Tensor maps, by which cp.async.bulk.tensor copies boxes of a tensor.
//
//   auto map = ptxemu::encode_tensor_map({.type = ptxemu::TensorTiling::Type::f16, .address = a.address(),
//                                         .sizes = {512, 512}, .strides = {1024}, .box = {64, 128}});
//   kernel.launch({.grid = 4, .block = 128}, map, c);
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ptxemu/buffer.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// What CUDA calls a CUtensorMap. Its bytes mean something only to ptxemu.
struct TensorMap {
  alignas(64) std::array<std::byte, 128> bytes{};
};

// The arguments of cuTensorMapEncodeTiled, whose values the enumerations have. Dimension 0 is the innermost.
struct TensorTiling {
  enum class Type : std::uint8_t {
    u8,
    u16,
    u32,
    s32,
    u64,
    s64,
    f16,
    f32,
    f64,
    bf16,
    f32_ftz,
    tf32,
    tf32_ftz,
    u4,         // Packed, in shared memory too.
    padded_u4,  // In shared memory, each 16 of these two take 16 bytes.
    padded_u6
  };
  enum class Interleave : std::uint8_t { none, bytes16, bytes32 };
  enum class Swizzle : std::uint8_t {
    none,
    bytes32,
    bytes64,
    bytes128,
    bytes128_atom32,
    bytes128_atom32_flip8,
    bytes128_atom64
  };
  enum class Fill : std::uint8_t { zero, nan };

  Type type = Type::u8;
  Address address{};
  std::vector<std::uint64_t> sizes{};            // In elements.
  std::vector<std::uint64_t> strides{};          // In bytes, of each dimension but the first.
  std::vector<std::uint32_t> box{};              // In elements.
  std::vector<std::uint32_t> element_strides{};  // Empty: 1 for each.
  Interleave interleave = Interleave::none;
  Swizzle swizzle = Swizzle::none;
  Fill fill = Fill::zero;  // What a load gives outside the tensor.
};

// What cuTensorMapEncodeIm2col and cuTensorMapEncodeIm2colWide take in place of the box.
struct Im2col {
  enum class Mode : std::uint8_t { whole, wide, wide128 };

  std::vector<int> lower_corner{}, upper_corner{};  // W, H and D. A wide one has only W.
  std::uint32_t channels_per_pixel = 0;
  std::uint32_t pixels_per_column = 0;
  Mode mode = Mode::whole;
};

// These throw Error, saying why: `invalid_value` as the driver would, or else `not_supported`.
PTXEMU_API TensorMap encode_tensor_map(const TensorTiling& tiling);
PTXEMU_API TensorMap encode_tensor_map(const TensorTiling& tiling, const Im2col& pixels);
PTXEMU_API TensorMap with_address(const TensorMap& map, Address address);

}  // namespace ptxemu
