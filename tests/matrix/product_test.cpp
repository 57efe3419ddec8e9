// Sums of floating-point products: their bounds, their bits on each instruction set, and special values.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "ptxemu/ptxemu.hpp"

namespace ptxemu::test {
namespace {

using Words = std::vector<std::uint32_t>;

// Each lane has 16 words, which are %r0 to %r15 before the instruction and after it.
constexpr std::size_t words_per_lane = 16;

Words run_on_registers(const std::string& instruction, const Words& words, const std::string& engine = {},
                       const std::string& gpu = "sm_90") {
  std::string loads, stores;
  for (std::size_t index = 0; index < words_per_lane; ++index) {
    loads += fmt::format("ld.global.b32 %r{}, [%at + {}];\n", index, 4 * index);
    stores += fmt::format("st.global.b32 [%at + {}], %r{};\n", 4 * index, index);
  }
  const Device device({.gpu = gpu, .check = "none", .engine = engine});
  const auto data = device.upload(words);
  const std::string text = R"(.version 8.7
.target sm_89
.address_size 64
.entry k(.param .u64 data) {
  .reg .b32 %r<16>, %t; .reg .b64 %at, %d<4>;
  ld.param.u64 %at, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 64, %at;
)" + loads + instruction + stores +
                           "}";
  EXPECT_TRUE(device.load(text).kernel().launch({.block = 32}, data).clean());
  return data.download();
}

Words in_every_lane(Words lane) {
  lane.resize(words_per_lane);
  Words words;
  for (int count = 0; count < 32; ++count) words.insert(words.end(), lane.begin(), lane.end());
  return words;
}

struct Multiplicand {
  std::string name;
  int bits, exponent_bits, fraction_bits;

  int packed() const { return 32 / bits; }
  std::string instruction(bool in_halves = false) const {
    if (in_halves) {
      return fmt::format(
          "mma.sync.aligned.m16n8k{0}.row.col.f16.{1}.{1}.f16 {{%r6, %r7}}, {{%r0, %r1, %r2, %r3}}, "
          "{{%r4, %r5}}, {{%r6, %r7}};",
          8 * packed(), name);
    }
    return fmt::format(
        "mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32 {{%r6, %r7, %r8, %r9}}, {{%r0, %r1, %r2, %r3}}, "
        "{{%r4, %r5}}, {{%r6, %r7, %r8, %r9}};",
        8 * packed(), name);
  }
  // Of a finite element.
  double value(std::uint32_t word, int index) const {
    const std::uint32_t top = word << (32 - bits * (index + 1));
    const int exponent = static_cast<int>(top << 1 >> (32 - exponent_bits));
    const std::uint32_t fraction = top << (1 + exponent_bits) >> (32 - fraction_bits);
    return (top >> 31 != 0 ? -1 : 1) *
           std::ldexp(fraction + (exponent != 0 ? 1 << fraction_bits : 0),
                      std::max(exponent, 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits);
  }
};

const std::vector<Multiplicand> multiplicands{
    {"f16", 16, 5, 10}, {"bf16", 16, 8, 7}, {"tf32", 32, 8, 10}, {"e4m3", 8, 4, 3}, {"e5m2", 8, 5, 2}};

Words random_words(unsigned seed) {
  std::mt19937 random(seed);
  Words words(32 * words_per_lane);
  for (std::uint32_t& word : words) word = random();
  return words;
}

// Elements lie below 2, and those with 8 bits of exponent above 2^-16.
Words moderate_words(const Multiplicand& type) {
  Words words = random_words(1);
  for (std::size_t index = 0; index < words.size(); ++index) {
    const int bits = index % words_per_lane < 6 ? type.bits : 32;
    for (int end = bits; end <= 32; end += bits) {
      words[index] &= ~(1U << (end - 2));
      if (bits == 32 || type.exponent_bits == 8) words[index] |= 7U << (end - 5);
    }
  }
  return words;
}

TEST(Products, AreWithinAFewRoundingsOfTheExactSum) {
  for (const Multiplicand& type : multiplicands) {
    const Words before = moderate_words(type), after = run_on_registers(type.instruction(), before);
    for (std::size_t element = 0; element < 128; ++element) {
      const std::size_t lane = element / 4, index = element % 4, column = lane % 4 * 2 + index % 2;
      double sum = std::bit_cast<float>(before[lane * words_per_lane + 6 + index]), magnitude = std::abs(sum);
      for (int k = 0; k < 8 * type.packed(); ++k) {
        const std::size_t holder = k / type.packed() % 4, step = k / type.packed() / 4;
        const double term =
            type.value(before[(lane / 4 * 4 + holder) * words_per_lane + 2 * step + index / 2],
                       k % type.packed()) *
            type.value(before[(column * 4 + holder) * words_per_lane + 4 + step], k % type.packed());
        sum += term;
        magnitude += std::abs(term);
      }
      ASSERT_NEAR(std::bit_cast<float>(after[lane * words_per_lane + 6 + index]), sum,
                  (2 * type.packed() + 3) * std::ldexp(magnitude, -24))
          << type.name << ", element " << element;
    }
  }
}

void expect_the_plain_engines_bits(const std::string& instruction, const Words& words,
                                   const std::string& gpu) {
  const Words expected = run_on_registers(instruction, words, "plain", gpu);
  for (const char* engine : {"", "baseline", "avx2"}) {
    try {
      EXPECT_EQ(run_on_registers(instruction, words, engine, gpu), expected) << instruction << gpu << engine;
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::invalid_value) << "only a host without AVX2 may refuse";
    }
  }
}

TEST(Products, HaveTheBitsOfTheDefinitionOnEveryInstructionSet) {
  for (const char* gpu : {"sm_89", "sm_90", "sm_120"}) {
    for (const Multiplicand& type : multiplicands) {
      for (const Words& words : {moderate_words(type), random_words(2), random_words(3)}) {
        expect_the_plain_engines_bits(type.instruction(), words, gpu);
        if (type.exponent_bits < 8) expect_the_plain_engines_bits(type.instruction(true), words, gpu);
      }
    }
  }
}

constexpr std::uint32_t two_ones = 0x3c00'3c00, two_infinities = 0x7c00'7c00;
constexpr std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

TEST(Products, CutEachTermWhereTheGpuDoes) {
  // 2^25 + 8 * 1: Hopper keeps 25 bits below the largest exponent, and Ada 24.
  const std::string instruction =
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r2, %r3, %r4, %r5}, {%r0, %r0}, {%r0}, {%r1, %r1, "
      "%r1, %r1};";
  const Words before = in_every_lane({two_ones, bits_of(0x1p25)});
  EXPECT_EQ(run_on_registers(instruction, before, "", "sm_90")[2], bits_of(0x1p25 + 8));
  EXPECT_EQ(run_on_registers(instruction, before, "", "sm_89")[2], bits_of(0x1p25));
}

TEST(Products, WithTheOldSatfiniteGiveNoInfinityAndNoNaN) {
  const Device device({.gpu = "sm_70"});
  const auto sums = device.allocate<std::uint32_t>(1);
  const char* const text = R"(.version 6.3
.target sm_70
.address_size 64
.entry k(.param .u64 sums) {
  .reg .b32 %z, %r<4>; .reg .b64 %at; ld.param.u64 %at, [sums]; mov.b32 %z, 0; mov.b32 %r0, 0xfc007e00;
  wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16.satfinite {%r0, %r1, %r2, %r3}, {%z, %z, %z, %z, %z, %z, %z, %z},
      {%z, %z, %z, %z, %z, %z, %z, %z}, {%r0, %z, %z, %z};
  st.global.b32 [%at], %r0;
})";
  EXPECT_EQ(problems_text(device.load(text).kernel().launch({.block = 32}, sums)), "");
  EXPECT_EQ(sums.download()[0], 0xfbff'0000);
}

TEST(Products, ReadAllOfCBeforeTheyWriteD) {
  const Words after = run_on_registers(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r1, %r2, %r3, %r4}, {%r0, %r0}, {%r0}, {%r4, %r3, "
      "%r2, %r1};",
      in_every_lane({two_ones, bits_of(10), bits_of(20), bits_of(30), bits_of(40)}));
  EXPECT_EQ(after, in_every_lane({two_ones, bits_of(48), bits_of(38), bits_of(28), bits_of(18)}));
}

TEST(Products, InARowSeeEachChangeOfTheirA) {
  const std::string product =
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r2, %r3, %r4, %r5}, {%r0, %r0}, {%r1}, {%r2, %r3, "
      "%r4, %r5};";
  const Words after = run_on_registers(product + product + "add.f16x2 %r0, %r0, %r0;" + product + product,
                                       in_every_lane({two_ones, two_ones, 0, 0, 0, 0}));
  const std::uint32_t sum = bits_of(8 + 8 + 16 + 16);
  EXPECT_EQ(after, in_every_lane({0x4000'4000, two_ones, sum, sum, sum, sum}));
}

TEST(Products, IgnoreAnInfinityThatASparseMatrixDoesNotPick) {
  Words before = in_every_lane({two_ones, two_ones, 0x4444'4444});
  for (std::size_t lane = 1; lane < 32; lane += 2) before[lane * words_per_lane + 1] = two_infinities;
  const Words after = run_on_registers(
      "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r4, %r5, %r6, %r7}, {%r0, %r0}, {%r1, %r1}, "
      "{%r4, %r5, %r6, %r7}, %r2, 0;",
      before);
  for (std::size_t lane = 0; lane < 32; ++lane) EXPECT_EQ(after[lane * words_per_lane + 4], bits_of(8));
}

TEST(Products, InDoublePrecisionRoundEachStepAsWritten) {
  // 1 + 4 * 2^-60, where each of the four steps that round up adds a unit in the last place.
  for (const auto& [rounding, low_word] : {std::pair{"rn", 0U}, {"rz", 0U}, {"rp", 4U}}) {
    const Words after = run_on_registers(
        fmt::format(
            "mov.b64 %d0, {{%r0, %r1}}; mov.b64 %d1, {{%r0, %r2}};"
            "mma.sync.aligned.m8n8k4.row.col.{}.f64.f64.f64.f64 {{%d2, %d3}}, {{%d0}}, {{%d1}}, {{%d0, %d0}};"
            "mov.b64 {{%r3, %r4}}, %d2;",
            rounding),
        in_every_lane({0, 0x3ff0'0000, 0x3c30'0000}));
    EXPECT_EQ(after, in_every_lane({0, 0x3ff0'0000, 0x3c30'0000, low_word, 0x3ff0'0000})) << rounding;
  }
}

}  // namespace
}  // namespace ptxemu::test
