// Times spellings of every per-thread row of the instruction table, and lists the cliffs: those that take far
// longer than the quickest spelling of the same instruction.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <random>
#include <string>

#include "isa/examples.hpp"
#include "isa/pattern.hpp"
#include "isa/resolve.hpp"
#include "ptxemu/ptxemu.hpp"

namespace {

using namespace ptxemu;

constexpr int spellings_of_a_row = 12, trips = 64, threads = 1024;
// A form that is as quick as this is no cliff, and one that is as slow as that is one whatever its siblings
// take.
constexpr double far_slower = 12, quick_nanoseconds = 1.5, slow_nanoseconds = 5;

// Every source differs from thread to thread, and is a normal number in any floating-point type.
std::string looping(const std::string& instruction) {
  std::string text = ".reg .b32 %t, %n; .reg .pred %more; mov.u32 %t, %tid.x; popc.b32 %t, %t;";
  for (int index = 0; index < 8; ++index) {
    text += fmt::format(
        "add.u32 %b32_{0}, %t, 0x3c003c0{0}; cvt.u16.u32 %b16_{0}, %b32_{0}; cvt.u8.u32 %b8_{0}, %t; mov.b32 "
        "%f32_{0}, %b32_{0};"
        "mov.b64 %b64_{0}, {{%b32_{0}, %b32_{0}}}; mov.b64 %f64_{0}, %b64_{0}; setp.lt.u32 %p{0}, %t, 5;",
        index);
  }
  return text +
         fmt::format(
             "mov.u32 %n, 0; again: {} add.u32 %n, %n, 1; setp.lt.u32 %more, %n, {}; @%more bra again;",
             instruction, trips);
}

// For each thread. Zero if the GPU or ptxemu lacks it.
double nanoseconds_of(const Device& device, const std::string& instruction) {
  const auto& target =
      *std::ranges::find(isa::targets(), "sm_100a", [](const isa::Target& each) { return name(each); });
  try {
    const Kernel kernel = device.load(isa::example_module(looping(instruction), {9, 0}, target)).kernel();
    double least = HUGE_VAL;
    for (int round = 0; round < 3; ++round) {
      const std::clock_t start = std::clock();
      if (!kernel.launch({.block = threads}).clean()) return 0;
      least = std::min(least, static_cast<double>(std::clock() - start + 1));
    }
    return least * 1e9 / CLOCKS_PER_SEC / (trips * threads);
  } catch (const Error&) {
    return 0;
  }
}

using Times = std::map<std::string, double>;  // By spelling.

void time_row(const Device& device, std::string_view name, const isa::Form& row, Times& times) {
  std::minstd_rand random;
  for (int attempt = 0; attempt < spellings_of_a_row; ++attempt) {
    const isa::Operation operation(
        isa::spell(name, row, [&](std::size_t count) { return attempt == 0 ? 0 : random() % count; }));
    if (times.contains(operation.spelling) || isa::resolve(operation).signatures.empty()) continue;
    std::string instruction = operation.spelling;
    for (const std::string& operand :
         write_operands(isa::read_signatures(row.operands, operation).front(), [](std::size_t) { return 0; }))
      instruction += operand;
    if (const double time = nanoseconds_of(device, instruction + ";"); time > 0)
      times[operation.spelling] = time;
  }
}

void forms(benchmark::State& state) {
  const Device device({.gpu = "sm_100", .check = "none", .threads = 1});
  std::map<std::string_view, Times> by_name;
  for ([[maybe_unused]] const auto iteration : state) {
    for (const isa::Chapter& chapter :
         {isa::integer_chapter(), isa::floating_chapter(), isa::conversion_chapter(), isa::video_chapter()}) {
      for (const isa::Form& row : chapter.forms) {
        for (const std::string_view name : isa::Slot(row.names).words())
          time_row(device, name, row, by_name[name]);
      }
    }
  }
  std::string cliffs;
  for (const auto& [name, times] : by_name) {
    double quickest = slow_nanoseconds / far_slower;
    for (const auto& [spelling, time] : times) quickest = std::min(quickest, time);
    for (const auto& [spelling, time] : times) {
      state.counters["spellings"].value += 1;
      if (time < std::max(far_slower * quickest, quick_nanoseconds)) continue;
      state.counters["cliffs"].value += 1;
      cliffs += fmt::format("\n  {:<48} {:5.1f} ns a thread", spelling, time);
    }
  }
  state.SetLabel(cliffs);
}
BENCHMARK(forms)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
