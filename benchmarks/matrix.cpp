// Times the products and the attention. Each checks a sample of its results.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "matrix_kernels.hpp"
#include "ptxemu/ptxemu.hpp"

namespace {

using namespace matrix_kernels;

// Random elements from -1 to 1 in steps of a half, as numbers and on the device.
struct Matrix {
  Matrix(const ptxemu::Device& device, std::size_t halves, unsigned seed, unsigned bits = f16)
      : memory(device.allocate<std::uint16_t>(halves)) {
    using Patterns = std::array<std::uint16_t, 5>;
    const Patterns patterns =
        bits == f16 ? Patterns{0xbc00, 0xb800, 0, 0x3800, 0x3c00} : Patterns{0xa, 0x9, 0, 0x1, 0x2};
    std::minstd_rand random(seed);
    std::vector<std::uint16_t> packed(halves);
    for (std::size_t at = 0; at < 16 * halves; at += bits) {
      const std::size_t pick = random() % patterns.size();
      packed[at / 16] |= patterns[pick] << at % 16;
      values.push_back(static_cast<double>(pick) / 2 - 1);
    }
    memory.upload(packed);
  }

  double dot(std::size_t row, const Matrix& other, std::size_t other_row, std::size_t length) const {
    double sum = 0;
    for (std::size_t k = 0; k < length; ++k)
      sum += values[row * length + k] * other.values[other_row * length + k];
    return sum;
  }

  ptxemu::Buffer<std::uint16_t> memory;
  std::vector<double> values;
};

void measure_matrices(benchmark::State& state, std::size_t terms,
                      const std::function<ptxemu::LaunchResult()>& launch, const ptxemu::Buffer<float>& out,
                      const std::function<double(std::size_t)>& expected) {
  if (!launch().clean()) return state.SkipWithError("the launch failed");
  const std::vector<float> got = out.download();
  for (std::size_t index = 0; index < got.size(); index += 2039) {
    if (!(std::abs(got[index] - expected(index)) < 2e-3)) return state.SkipWithError("a result is wrong");
  }
  for ([[maybe_unused]] const auto iteration : state) launch();
  state.counters["multiply_adds"] = {static_cast<double>(terms),
                                     benchmark::Counter::kIsIterationInvariantRate};
}

void matrix_product(benchmark::State& state, std::string (*text)(unsigned), int sm = 90,
                    unsigned bits = f16) {
  using Tiling = ptxemu::TensorTiling;
  const ptxemu::Device device({.gpu = fmt::format("sm_{}", sm), .check = "none", .threads = 1});
  const auto kernel = device.load(header(sm) + text(bits)).kernel();
  const Matrix a(device, side * side, 1, bits), b(device, side * side, 2, bits);
  const std::size_t depth = side * f16 / bits;
  const auto c = device.allocate<float>(side * side);
  const auto map_of = [](const Matrix& matrix) {
    return ptxemu::encode_tensor_map({.type = Tiling::Type::f16,
                                      .address = matrix.memory.address(),
                                      .sizes = {side, side},
                                      .strides = {2 * side},
                                      .box = {64, 128},
                                      .swizzle = Tiling::Swizzle::bytes128});
  };
  const std::vector<ptxemu::Argument> arguments{a.memory, b.memory, c, map_of(a), map_of(b)};
  measure_matrices(
      state, side * side * depth,
      [&] {
        return kernel.launch_with({.grid = {4, 4}, .block = 256},
                                  {arguments.data(), kernel.info().parameters.size()});
      },
      c, [&](std::size_t index) { return a.dot(index / side, b, index % side, depth); });
}
BENCHMARK_CAPTURE(matrix_product, fma, product_by_fma)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(matrix_product, mma, product_by_mma)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(matrix_product, wgmma, product_by_wgmma)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(matrix_product, tcgen05, product_by_tcgen05, 100)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(matrix_product, tcgen05_nvfp4, product_by_tcgen05, 100, nvfp4)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(matrix_product, mma_nvfp4, product_by_mma, 120, nvfp4)->Unit(benchmark::kMillisecond);

void attention(benchmark::State& state) {
  constexpr std::size_t count = heads * side * head_size;
  const ptxemu::Device device({.check = "none", .threads = 1});
  const auto kernel = device.load(header(90) + attention_by_mma()).kernel();
  const Matrix q(device, count, 1), k(device, count, 2), v(device, count, 3);
  const auto out = device.allocate<float>(count);
  const auto expected = [&](std::size_t index) {
    const std::size_t query = index / head_size, first = query - query % side;
    double sum = 0, weights = 0;
    for (std::size_t key = first; key < first + side; ++key) {
      const double weight = std::exp2(q.dot(query, k, key, head_size));
      sum += weight * v.values[key * head_size + index % head_size];
      weights += weight;
    }
    return sum / weights;
  };
  measure_matrices(
      state, 2 * count * side,
      [&] {
        return kernel.launch({.grid = {side / 64, heads}, .block = 128}, q.memory, k.memory, out, v.memory);
      },
      out, expected);
}
BENCHMARK(attention)->Unit(benchmark::kMillisecond);

}  // namespace
