// Products that Triton has compiled for Blackwell, against plain loops. A layout that is misread gives other
// sums.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

constexpr std::uint32_t side = 128;

Kernel compiled(const Device& device, const std::string& name) {
  return device.load_file(PTXEMU_SOURCE_DIR "/tests/matrix/cases/compiled/" + name + ".ptx").kernel();
}

// Both have a line for each row or column of the result.
std::vector<float> product_of(const std::vector<float>& a, const std::vector<float>& b, std::size_t depth) {
  std::vector<float> sums;
  for (const float* row = a.data(); row != a.data() + a.size(); row += depth) {
    for (const float* column = b.data(); column != b.data() + b.size(); column += depth) {
      float sum = 0;
      for (std::size_t k = 0; k < depth; ++k) sum += row[k] * column[k];
      sums.push_back(sum);
    }
  }
  return sums;
}

// Of an integer below 2048.
std::uint16_t half_of(float value) {
  if (value == 0) return 0;
  const int exponent = std::ilogb(value);
  return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) +
         static_cast<int>(std::ldexp(std::fabs(value), 10 - exponent));
}

std::vector<std::uint16_t> halves_of(const std::vector<float>& values) {
  std::vector<std::uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), half_of);
  return halves;
}

TEST(CompiledProducts, PersistentAndWarpSpecialised) {
  constexpr std::uint32_t rows = 3 * side, depth = 192;
  std::mt19937 random(1);
  std::vector<float> a(std::size_t{rows} * depth), b(std::size_t{side} * depth);
  for (std::vector<float>* factor : {&a, &b})
    std::ranges::generate(*factor, [&] { return static_cast<float>(random() % 7) - 3; });
  const std::vector<std::uint16_t> wanted = halves_of(product_of(a, b, depth));
  for (const auto& schedule : {std::optional<std::uint64_t>(), std::optional<std::uint64_t>(5)}) {
    const Device device({.gpu = "sm_100", .check = "all", .schedule = schedule});
    const auto x = device.upload(halves_of(a)), y = device.upload(halves_of(b)),
               z = device.allocate<std::uint16_t>(wanted.size());
    const auto map = [](Address address, std::uint64_t lines, std::uint64_t length) {
      return encode_tensor_map({.type = TensorTiling::Type::f16,
                                .address = address,
                                .sizes = {length, lines},
                                .strides = {2 * length},
                                .box = {64, side},
                                .swizzle = TensorTiling::Swizzle::bytes128});
    };
    constexpr std::uint64_t unused = 0;
    EXPECT_EQ(
        problems_text(compiled(device, "persistent.sm_100")
                          .launch({.grid = 1, .block = 256, .shared = 98372}, map(x.address(), rows, depth),
                                  rows, depth, unused, unused, map(y.address(), side, depth), side, depth,
                                  unused, unused, map(z.address(), rows, side), rows, side, unused, unused,
                                  rows, side, depth, unused, unused)),
        "");
    EXPECT_EQ(z.download(), wanted);
  }
}

TEST(CompiledProducts, WithBlockScales) {
  constexpr std::uint32_t depth = 256;
  struct Factor {
    explicit Factor(unsigned seed) {
      std::mt19937 random(seed);
      for (std::size_t index = 0; index < std::size_t{side} * depth; ++index) {
        if (index % 16 == 0) scales.push_back(0x30 + 4 * (random() % 4));
        if (index % 2 == 0) pairs.push_back(random());
        const unsigned bits = pairs.back() >> 4 * (index % 2) & 15;
        values.push_back(std::array{0.F, .5F, 1.F, 1.5F, 2.F, 3.F, 4.F, 6.F}[bits % 8] *
                         (bits < 8 ? 1.F : -1.F) * std::array{.5F, .75F, 1.F, 1.5F}[scales.back() / 4 % 4]);
      }
    }

    std::vector<std::uint8_t> pairs, scales;
    std::vector<float> values;
  };
  const Factor a(1), b(2);
  const std::vector<float> wanted = product_of(a.values, b.values, depth);
  for (const std::string gpu : {"sm_100", "sm_120"}) {
    const Device device({.gpu = gpu, .check = "all"});
    const auto sums = device.allocate<float>(wanted.size());
    EXPECT_EQ(
        problems_text(compiled(device, "scaled." + gpu)
                          .launch({.block = 128, .shared = 33280}, device.upload(a.pairs),
                                  device.upload(a.scales), device.upload(b.pairs), device.upload(b.scales),
                                  sums, side, side, depth, std::uint64_t{0}, std::uint64_t{0})),
        "");
    EXPECT_EQ(sums.download(), wanted) << gpu;
  }
}

}  // namespace
}  // namespace ptxemu::test
