// Blackwell's smaller instructions.
#include "matrix/blackwell.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace ptxemu::test {
namespace {

// Each lane has 16 words, which are %r0 to %r15 before the body and after it.
Words run_in_a_warp(const std::string& body, Words words, const std::string& engine = {},
                    const std::string& gpu = "sm_120") {
  std::string loads =
                  ".shared .align 16 .b8 tile[512]; mov.u32 %s, tile; mad.lo.u32 %s, %t, 16, %s; "
                  "mad.wide.u32 %out, %t, 64, %out;",
              stores;
  for (unsigned index = 0; index < 16; ++index) {
    loads += fmt::format("ld.b32 %r{}, [%out + {}];\n", index, 4 * index);
    stores += fmt::format("st.b32 [%out + {}], %r{};\n", 4 * index, index);
  }
  words.resize(512);
  EXPECT_EQ(problems_text(run_on_blackwell(loads + body + stores, {.block = 32}, {0}, words, gpu, engine)),
            "");
  return words;
}

Words random_registers(unsigned seed) {
  std::mt19937 random(seed);
  Words words(512);
  std::ranges::generate(words, random);
  return words;
}

unsigned bits_at(const Words& words, unsigned lane, unsigned first, unsigned count) {
  const std::size_t word = 16 * std::size_t{lane} + first / 32;
  return (words[word] | std::uint64_t{words[word + 1]} << 32) >> first % 32 & ((1U << count) - 1);
}

TEST(Blackwell, ReducesFloatsAcrossAWarp) {
  const auto reduce = [](const char* how, std::uint32_t most, std::uint32_t one) {
    Words words(512, most);
    words[std::size_t{16} * 9] = one;
    return run_in_a_warp(fmt::format("redux.sync.{}.f32 %r0, %r0, -1;", how), words, {}, "sm_100")[0];
  };
  EXPECT_EQ(reduce("max", 0xc000'0000, 0xbf80'0000), 0xbf80'0000);
  EXPECT_EQ(reduce("max.abs", 0x3f80'0000, 0xc000'0000), 0x4000'0000U);
  EXPECT_EQ(reduce("min", 0, 0x8000'0000), 0x8000'0000);
  EXPECT_EQ(reduce("min", 0xffc0'0001, 0x3f80'0000), 0x3f80'0000U);
  EXPECT_EQ(reduce("min.NaN", 0x3f80'0000, 0xffc0'0001), 0x7fff'ffffU);
}

// The layouts are those of CuTe's copy atoms.
TEST(Blackwell, MovesMatricesOfBytes) {
  const Words words = random_registers(1);
  const std::string fill = "st.shared.v4.b32 [%s], {%r0, %r1, %r2, %r3};";
  const Words turned = run_in_a_warp(
                  fill + "ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {%r0, %r1, %r2, %r3}, [%s];",
                  words),
              unpacked = run_in_a_warp(
                  fill + "ldmatrix.sync.aligned.m8n16.x4.shared.b8x16.b6x16_p32 {%r0, %r1, %r2, %r3}, [%s];",
                  words),
              stored = run_in_a_warp(
                  "stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%s], {%r0, %r1, %r2, %r3};"
                  "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%s];",
                  words);
  for (unsigned index = 0; index < 512; ++index) {
    const unsigned lane = index / 16, byte = index % 16, line = lane / 4, member = lane % 4;
    ASSERT_EQ(bits_at(turned, lane, 8 * byte, 8),
              bits_at(words, byte / 8 * 16 + 4 * member + byte % 4, 8 * (line + byte / 4 % 2 * 8), 8));
    ASSERT_EQ(bits_at(unpacked, lane, 8 * byte, 8),
              bits_at(words, byte / 4 * 8 + line, 6 * (4 * member + byte % 4), 6));
    ASSERT_EQ(bits_at(stored, byte / 4 * 8 + 2 * member + byte % 2, 8 * (line + byte / 2 % 2 * 8), 8),
              bits_at(words, lane, 8 * byte, 8));
  }
}

const char* const scaled_product =
    "mma.{}sync.aligned.{}.row.col.{}.f32.e2m1.e2m1.f32.{} {{%r0, %r1, %r2, %r3}}, "
    "{{%r4, %r5, %r6, %r7}}, {{%r8, %r9{}}}, {{%r0, %r1, %r2, %r3}}, {}%r12, {{{}, 1}}, {{%r13}}, {{{}, 2}};";

TEST(Blackwell, ScalesBlocksByTheSelectedBytesAndThreads) {
  Words words = random_registers(2);
  for (std::size_t lane = 0; lane < 32; ++lane) {
    std::fill_n(&words[16 * lane], 4, std::bit_cast<std::uint32_t>(0.5F));
    for (const std::size_t index : {12, 13})
      words[16 * lane + index] = (words[16 * lane + index] & 0x0303'0303) + 0x7e7e'7e7e;
  }
  const Words sums = run_in_a_warp(fmt::format(fmt::runtime(scaled_product), "", "m16n8k64",
                                               "kind::mxf4.block_scale", "ue8m0", "", "", 2, 0),
                                   words);
  const auto value = [](unsigned bits) {
    return std::array{0., .5, 1., 1.5, 2., 3., 4., 6.}[bits % 8] * (bits < 8 ? 1 : -1);
  };
  for (unsigned index = 0; index < 128; ++index) {
    const unsigned row = index / 8, column = index % 8;
    double sum = 0.5;
    for (unsigned k = 0; k < 64; ++k) {
      const unsigned scales = bits_at(words, row % 8 * 4 + 2 + row / 8, 12 * 32 + 16 + k / 32 * 8, 8) +
                              bits_at(words, column * 4 + 2, 13 * 32 + k / 32 * 8, 8);
      sum += std::ldexp(
          value(bits_at(words, row % 8 * 4 + k / 8 % 4, (4 + k / 32 * 2 + row / 8) * 32 + k % 8 * 4, 4)) *
              value(bits_at(words, column * 4 + k / 8 % 4, (8 + k / 32) * 32 + k % 8 * 4, 4)),
          static_cast<int>(scales) - 254);
    }
    ASSERT_EQ(std::bit_cast<float>(sums[16 * (row % 8 * 4 + column / 2) + row / 8 * 2 + column % 2]), sum)
        << index;
  }
}

TEST(Blackwell, MultipliesElementsOfSixBits) {
  const auto value = [](unsigned code, unsigned fraction_bits, int bias) {
    const unsigned exponent = code % 32 >> fraction_bits, fraction = code % (1U << fraction_bits);
    return std::ldexp(fraction + (exponent != 0 ? 1U << fraction_bits : 0),
                      static_cast<int>(std::max(exponent, 1U) - fraction_bits) - bias) *
           (code < 32 ? 1 : -1);
  };
  for (unsigned code = 0; code < 64; ++code) {
    const std::string product = fmt::format(
        "mov.b32 %r4, {}; mov.b32 %r5, {}; mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m3.f32 "
        "{{%r0, %r1, %r2, %r3}}, "
        "{{%r4, %r6, %r6, %r6}}, {{%r5, %r6}}, {{%r0, %r1, %r2, %r3}};",
        code, (code + 21) % 64);
    EXPECT_EQ(std::bit_cast<float>(run_in_a_warp(product, {})[0]),
              4 * value(code, 2, 3) * value((code + 21) % 64, 3, 1))
        << code;
  }
}

TEST(Blackwell, ScaledSumsHaveTheBitsOfTheDefinitionOnEveryInstructionSet) {
  const auto form = [](auto... parts) { return fmt::format(fmt::runtime(scaled_product), parts..., 0, 0); };
  for (const std::string& instruction :
       {form("", "m16n8k64", "kind::mxf4.block_scale", "ue8m0", "", ""),
        form("", "m16n8k32", "kind::mxf8f6f4.block_scale", "ue8m0", "", ""),
        form("", "m16n8k64", "kind::mxf4nvf4.block_scale.scale_vec::4X", "ue4m3", "", ""),
        form("sp::ordered_metadata.", "m16n8k128", "kind::mxf4nvf4.block_scale.scale_vec::4X", "ue4m3",
             ", %r10, %r11", "0x9ce48d4e, 0, ")}) {
    for (unsigned seed = 0; seed < 8; ++seed) {
      Words words = random_registers(seed);
      // Half of the time, the exponents are close enough for all terms to count.
      for (std::size_t lane = 0; seed % 2 == 0 && lane < 32; ++lane) {
        for (const std::size_t index : {0, 1, 2, 3})
          words[16 * lane + index] = (words[16 * lane + index] & 0x8fff'ffff) + 0x3800'0000;
        for (const std::size_t index : {12, 13})
          words[16 * lane + index] = (words[16 * lane + index] & 0x1f1f'1f1f) + 0x7070'7070;
      }
      const Words defined = run_in_a_warp(instruction, words, "plain");
      for (const char* engine : {"", "baseline"})
        ASSERT_EQ(run_in_a_warp(instruction, words, engine), defined) << instruction << seed;
    }
  }
}

TEST(Blackwell, ClearsAndCopiesBytesInBulk) {
  Words out(8, 0x1111'1111);
  EXPECT_EQ(problems_text(run_on_blackwell(R"(.shared .align 16 .b8 tile[32];
st.bulk.shared::cta [tile], 32, 0; st.shared.u32 [tile+16], -1; fence.proxy.async;
cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%out], [tile], 32, 0x8036;
cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
st.async.release.gpu.global.b32 [%out+8], 5; red.async.release.gpu.global.add.u32 [%out+24], 1;)",
                                           {}, {0}, out)),
            "");
  EXPECT_EQ(out, (Words{0x1100'0011, 0x1111'0000, 5, 0x0011'1111, 0x11ff'ff11, 0x1111'0000, 0x1111'1112,
                        0x0011'1111}));
}

TEST(Blackwell, AClusterTakesOverThoseThatHaveNotStarted) {
  Words out(12);
  EXPECT_EQ(problems_text(run_on_blackwell(R"(.shared .align 16 .b8 response[16]; .shared .b64 full;
.reg .b128 %response; .reg .b64 %at;
mbarrier.init.shared.b64 [full], 1; mov.u32 %y, 0; mov.u32 %x, %cluster_ctarank; setp.eq.u32 %one, %x, 0;
again:
  mad.wide.u32 %at, %cta, 4, %out; ld.u32 %r0, [%at]; mov.u32 %r1, %ctaid.x; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, 100;
  st.u32 [%at], %r0;
  mbarrier.arrive.expect_tx.shared.b64 _, [full], 16; barrier.cluster.arrive; barrier.cluster.wait;
  @%one clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [response], [full];
wait: mbarrier.try_wait.parity.shared.b64 %p, [full], %y; @!%p bra wait;
  xor.b32 %y, %y, 1; ld.shared.b128 %response, [response];
  clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p, %response; @!%p ret;
  clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %cta, %response; add.u32 %cta, %cta, %x;
  bra again;)",
                                           {.grid = 12, .cluster = 2}, {0}, out)),
            "");
  EXPECT_EQ(out, (Words{100, 101, 100, 101, 100, 101, 100, 101, 100, 101, 100, 101}));
}

TEST(Blackwell, AResponseThatIsReadWithoutItsWaitIsARace) {
  const auto problems = [](const std::string& wait) {
    Words out(1);
    return problems_text(run_on_blackwell(R"(.shared .align 16 .b8 response[16]; .shared .b64 full;
.reg .b128 %response;
mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;
clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [response], [full];)" +
                                              wait + R"(ld.shared.b128 %response, [response];
clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p, %response; @%p ret; st.u32 [%out], 1;)",
                                          {}, {0}, out));
  };
  EXPECT_EQ(problems("wait: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra wait;"), "");
  EXPECT_THAT(problems(""), testing::HasSubstr("read after asynchronous write"));
}

}  // namespace
}  // namespace ptxemu::test
