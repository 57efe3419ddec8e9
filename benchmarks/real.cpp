// The kernels of real/kernels.cu, with bounds alone and with every check. Each checks a sample of its
// results.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace {

using Numbers = std::vector<float>;

constexpr std::size_t numbers = 1 << 20, numbers_of_a_block = 512;

// Over the row of that width in which `index` lies.
template <class Term>
double row_sum(std::size_t index, std::size_t width, Term term) {
  double sum = 0;
  for (std::size_t at = index - index % width; at < index - index % width + width; ++at) sum += term(at);
  return sum;
}

double rms_norm(const Numbers& in, std::size_t index) {
  return in[index] / std::sqrt(row_sum(index, 512, [&](std::size_t at) { return in[at] * in[at]; }) / 512);
}

double softmax(const Numbers& in, std::size_t index) {
  return std::exp(in[index]) / row_sum(index, 128, [&](std::size_t at) { return std::exp(in[at]); });
}

double half_epilogue(const Numbers& in, std::size_t index) {
  return std::max(in[index] * in[index] - 0.25, 0.0);
}

double warp_scan(const Numbers& in, std::size_t index) {
  return row_sum(index, 128, [&](std::size_t at) { return at <= index ? in[at] : 0; });
}

double scatter_add(const Numbers& in, std::size_t index) {
  double sum = 0;
  for (std::size_t row = 0; row < numbers / 128; ++row)
    sum += row * 7 % 1024 == index / 128 ? in[row * 128 + index % 128] : 0;
  return sum;
}

void real_kernel(benchmark::State& state, const char* name, double (*expected)(const Numbers&, std::size_t)) {
  const ptxemu::Device device({.check = state.range(0) != 0 ? "all" : "none", .threads = 1});
  const auto kernel = device.load_file(PTXEMU_SOURCE_DIR "/benchmarks/real/kernels.ptx").kernel(name);
  Numbers values(numbers);
  std::ranges::generate(values, [random = std::mt19937()]() mutable {
    return std::uniform_real_distribution<float>(-1, 1)(random);
  });
  const auto in = device.upload(values), out = device.upload(Numbers(numbers));
  const auto launch = [&] {
    return kernel.launch({.grid = numbers / numbers_of_a_block, .block = 128}, out, in);
  };
  if (!launch().clean()) return state.SkipWithError("the launch failed");
  const Numbers got = out.download();
  for (std::size_t index = 0; index < numbers; index += 8191) {
    if (!(std::abs(got[index] - expected(values, index)) < 2e-3))
      return state.SkipWithError("a result is wrong");
  }
  for ([[maybe_unused]] const auto iteration : state) launch();
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(numbers));
}

void with_and_without_checks(benchmark::internal::Benchmark* runs) {
  runs->ArgName("checked")->Arg(0)->Arg(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(real_kernel, rms_norm, "rms_norm", rms_norm)->Apply(with_and_without_checks);
BENCHMARK_CAPTURE(real_kernel, softmax, "softmax", softmax)->Apply(with_and_without_checks);
BENCHMARK_CAPTURE(real_kernel, half_epilogue, "half_epilogue", half_epilogue)->Apply(with_and_without_checks);
BENCHMARK_CAPTURE(real_kernel, warp_scan, "warp_scan", warp_scan)->Apply(with_and_without_checks);
BENCHMARK_CAPTURE(real_kernel, scatter_add, "scatter_add", scatter_add)->Apply(with_and_without_checks);

}  // namespace
