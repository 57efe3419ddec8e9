// The mistakes of kernels that use tensor memory, and the forms of tcgen05 that no compiled kernel here has.
#include <bit>
#include <boost/algorithm/string/replace.hpp>

#include "matrix/blackwell.hpp"

namespace ptxemu::test {
namespace {

using Kind = Finding::Kind;
using testing::HasSubstr;

// Each CTA multiplies its A of 128 by 16 with the group's B. `in` has both tiles of each CTA, without a
// swizzle.
const char* const product_text = R"(
  .reg .b32 %d, %lanes; .reg .b64 %a, %b;
  .shared .align 128 .b8 tiles[8192]; .shared .b32 base; .shared .b64 done;
  @%low tcgen05.alloc.cta_group::GROUP.sync.aligned.shared::cta.b32 [base], 64;
  @%one mbarrier.init.shared.b64 [done], 1;
  mad.lo.u32 %x, %cta, 128, %t; mad.wide.u32 %in, %x, 64, %in; mad.wide.u32 %out, %x, 64, %out;
  mov.u32 %s, tiles; mad.lo.u32 %y, %t, 64, %s;
  ld.v4.b32 {%r0, %r1, %r2, %r3}, [%in]; st.shared.v4.b32 [%y], {%r0, %r1, %r2, %r3};
  ld.v4.b32 {%r0, %r1, %r2, %r3}, [%in+16]; st.shared.v4.b32 [%y+16], {%r0, %r1, %r2, %r3};
  ld.v4.b32 {%r0, %r1, %r2, %r3}, [%in+32]; st.shared.v4.b32 [%y+32], {%r0, %r1, %r2, %r3};
  ld.v4.b32 {%r0, %r1, %r2, %r3}, [%in+48]; st.shared.v4.b32 [%y+48], {%r0, %r1, %r2, %r3};
  fence.proxy.async;
  barrier.cluster.arrive; barrier.cluster.wait;
  ld.shared.u32 %d, [base]; and.b32 %lanes, %t, 96; mad.lo.u32 %lanes, %lanes, 65536, %d;
  bfe.u32 %x, %s, 4, 14; cvt.u64.u32 %a, %x; or.b64 %a, %a, 0x0000401000080000; add.u64 %b, %a, 256;
  /* before */
  setp.eq.and.u32 %p, %cta, 0, %one;
  @%p tcgen05.mma.cta_group::GROUP.kind::f16 [%d], %a, %b, DESCRIPTOR, 0;
  /* between */
  @%p tcgen05.commit.cta_group::GROUP.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [done], EVERYONE;
wait: mbarrier.try_wait.parity.shared.b64 %p, [done], 0; @!%p bra wait;
  tcgen05.ld.sync.aligned.32x32b.x16.b32 {SIXTEEN}, [%lanes];
  tcgen05.wait::ld.sync.aligned;
  barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;
  @%low tcgen05.dealloc.cta_group::GROUP.sync.aligned.b32 %d, 64;
  /* after */
  st.v4.b32 [%out], {%r0, %r1, %r2, %r3}; st.v4.b32 [%out+16], {%r4, %r5, %r6, %r7};
  st.v4.b32 [%out+32], {%r8, %r9, %r10, %r11}; st.v4.b32 [%out+48], {%r12, %r13, %r14, %r15};
)";

using Edits = std::vector<std::pair<std::string, std::string>>;

struct ProductRig {
  explicit ProductRig(unsigned group = 1) : ctas(group) {}

  static int a(unsigned row, unsigned k) { return static_cast<int>((row * 5 + k * k + row / 7) % 7) - 3; }
  static int b(unsigned column, unsigned k) {
    return static_cast<int>((column * column + k * 3 + column * k) % 5) - 2;
  }
  static float sum(unsigned row, unsigned column) {
    int total = 0;
    for (unsigned k = 0; k < 16; ++k) total += a(row, k) * b(column, k);
    return static_cast<float>(total);
  }

  LaunchResult run(const Edits& edits, unsigned m = 128, unsigned n = 16) {
    std::string text = product_text;
    for (const auto& [from, to] : edits) {
      EXPECT_THAT(text, HasSubstr(from));
      boost::replace_first(text, from, to);
    }
    boost::replace_all(text, "GROUP", std::to_string(ctas));
    boost::replace_all(text, "EVERYONE", ctas == 1 ? "1" : "3");
    boost::replace_all(text, "SIXTEEN", registers(16));
    boost::replace_all(text, "DESCRIPTOR",
                       std::to_string(m * ctas / 16 << 24 | n / 8 << 17 | 0x490));  // bf16
    Words in(2048 * ctas);
    const auto put = [&](unsigned tile, unsigned line, unsigned k, int value) {
      in[1024 * tile + line / 8 * 64 + k / 8 * 32 + line % 8 * 4 + k % 8 / 2] |=
          std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> (k % 2 == 0 ? 16 : 0);
    };
    for (unsigned index = 0; index < ctas * 128 * 16; ++index) {
      const unsigned cta = index / 2048, line = index / 16 % 128, k = index % 16;
      put(2 * cta, line, k, a(cta * m + line, k));
      put(2 * cta + 1, line, k, b(cta * n / ctas + line, k));
    }
    out.resize(in.size());
    return run_on_blackwell(text, {.grid = ctas, .block = 128, .cluster = ctas}, in, out);
  }

  // `wanted` gives the value of a column of a lane.
  template <class Wanted>
  void expect(Wanted wanted, const Edits& edits = {}, unsigned m = 128, unsigned n = 16) {
    ASSERT_EQ(problems_text(run(edits, m, n)), "");
    for (unsigned index = 0; index < out.size(); ++index)
      ASSERT_EQ(std::bit_cast<float>(out[index]), wanted(index / 16, index % 16))
          << index / 16 << ", " << index % 16;
  }

  unsigned ctas;
  Words out;
};

const std::string fill_with_ones =
    "mov.b32 %r0, 0f3f800000; tcgen05.st.sync.aligned.32x32b.x16.b32 [%lanes], {%r0, %r0, %r0, %r0, %r0, "
    "%r0, %r0, "
    "%r0, %r0, %r0, %r0, %r0, %r0, %r0, %r0, %r0};";
const std::string settle = "tcgen05.wait::st.sync.aligned; barrier.cluster.arrive; barrier.cluster.wait;";
const std::string keep = "st.u32 [%out], %r0;";

TEST(TensorProducts, PutEachShapeInItsLanes) {
  ProductRig().expect(ProductRig::sum);
  ProductRig(2).expect(ProductRig::sum);
  ProductRig(2).expect(
      [](unsigned lane, unsigned column) {
        return ProductRig::sum(lane / 128 * 64 + lane % 64, lane / 64 % 2 * 16 + column);
      },
      {}, 64, 32);
  ProductRig().expect(
      [](unsigned lane, unsigned column) {
        return lane % 32 < 16 ? 1 : ProductRig::sum(lane / 32 * 16 + lane % 16, column);
      },
      {{"/* before */", fill_with_ones + settle}, {"[%d], %a", "[%d+0x100000], %a"}}, 64);
  ProductRig().expect(
      [](unsigned lane, unsigned column) { return ProductRig::sum(lane % 32, lane / 32 * 16 + column); },
      {{"mma.cta", "mma.ws.cta"}}, 32, 64);
}

TEST(TensorProducts, TakeTheirOptions) {
  ProductRig().expect(
      [](unsigned lane, unsigned column) {
        return lane == 0 || lane == 97 ? 1 : 0.25F - ProductRig::sum(lane, column);
      },
      {{"/* before */", fill_with_ones + settle},
       {"DESCRIPTOR, 0", "DESCRIPTOR + 0x2000, {1, 0, 0, 2}, 1, 2"}});
  ProductRig().expect(ProductRig::sum, {{"[%d], %a", "[%d+3], %a"}, {"}, [%lanes]", "}, [%lanes+3]"}});
  // The fourth example of the manual.
  const std::array<std::string, 4> masks{"1110000111000011", "1100001110000111", "0011100001110000",
                                         "0001110000111000"};
  ProductRig().expect(
      [&](unsigned lane, unsigned column) {
        return masks[lane / 32][column] == '1' ? 0 : ProductRig::sum(lane % 32, lane / 32 * 16 + column + 2);
      },
      {{"mma.cta", "mma.ws.cta"}, {"DESCRIPTOR, 0", "DESCRIPTOR, 0, 0x0203028301020100"}}, 32, 64);
}

TEST(TensorProducts, TakeAnAThatWasCopiedAndShifted) {
  const std::string copy = "@%one tcgen05.cp.cta_group::1.128x256b [%d+32], %a;";
  ProductRig().expect(ProductRig::sum, {{"/* before */", copy}, {"[%d], %a", "[%d], [%d+32]"}});
  ProductRig().expect(
      [](unsigned lane, unsigned column) {
        return ProductRig::sum(lane % 32 == 31 ? lane / 32 : lane + 1, column);
      },
      {{"/* before */",
        copy + "@%one tcgen05.mma.cta_group::1.kind::f16.ashift [%d], [%d+32], %b, DESCRIPTOR, 0;"
               "@%one tcgen05.cp.cta_group::1.4x256b [%d+0x1f0020], %a;"},
       {"[%d], %a", "[%d], [%d+32]"}});
  ProductRig().expect(
      [](unsigned lane, unsigned column) {
        return ProductRig::sum(lane + (lane >= 32 && lane < 63 ? 1 : 0), column);
      },
      {{"/* before */", copy + "@%one tcgen05.shift.cta_group::1.down [%d+0x200020];"},
       {"[%d], %a", "[%d], [%d+32]"}});
}

TEST(TensorMemory, MistakesAreFindings) {
  struct Mistake {
    Edits edits;
    Kind kind;
    const char* says;
  };
  const char* const load = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%lanes];";
  const std::vector<Mistake> mistakes{
      {{{"}, [%lanes]", "}, [%lanes+56]"}}, Kind::out_of_bounds, "columns 56 to 71"},
      {{{"}, [%lanes]", "}, [%d]"}}, Kind::out_of_bounds, "another warp's lanes"},
      {{{"@%low tcgen05.alloc", "@%one st.shared.u32 [base], 0; //"}},
       Kind::out_of_bounds,
       "has allocated none"},
      {{{"@%low tcgen05.dealloc", "//"}}, Kind::trap, "never freed"},
      {{{"%d, 64;", "%d, 32;"}}, Kind::trap, "only a part"},
      {{{"/* after */", load}}, Kind::use_after_free, "freed columns 0 to 63"},
      {{{"@%low tcgen05.alloc", "@%one tcgen05.alloc"}}, Kind::deadlock, "the rest of the warp"},
      {{{"@%low tcgen05.alloc",
         "@%low tcgen05.relinquish_alloc_permit.cta_group::GROUP.sync.aligned; @%low tcgen05.alloc"}},
       Kind::trap,
       "relinquish_alloc_permit"},
      {{{"[base], 64;", "[base], 512; @%low tcgen05.alloc.cta_group::GROUP.sync.aligned.b32 [base], 64;"}},
       Kind::deadlock,
       "free columns"},
      {{{"DESCRIPTOR, 0", "DESCRIPTOR, 1"}}, Kind::uninitialized, "column 0 of lane 0"},
      {{{"st.shared.v4.b32 [%y+16]", "@!%one st.shared.v4.b32 [%y+16]"}},
       Kind::uninitialized,
       "column 0 of lane 1"},
      {{{"}, [%lanes]", "}, [%lanes+1]"}}, Kind::uninitialized, "column 16 of lane 0"},
      {{{"DESCRIPTOR", "DESCRIPTOR + 0x1000000"}}, Kind::trap, "M is"},
      {{{"0x0000401000080000", "0x0000001000080000"}}, Kind::trap, "bits 46 to 48"},
      {{{"add.u64 %b, %a, 256", "add.u64 %b, %a, 510"}}, Kind::out_of_bounds, "`tiles`"},
      {{{"[%d], %a", "[%d+0x200000], %a"}}, Kind::misaligned, "first lane is 32"},
      {{{"fence.proxy.async;", ""}}, Kind::race, "a proxy fence"},
      {{{"wait: mbar", "barrier.cluster.arrive; barrier.cluster.wait; //"}}, Kind::race, "a tcgen05.commit"},
      {{{"/* between */", "@%p st.shared.u32 [%s], 7;"}}, Kind::race, "a tcgen05.commit"},
      {{{"@%p tcgen05.commit", "//"}}, Kind::deadlock, "`done`"},
      {{{"tcgen05.wait::ld.sync.aligned;", ""}}, Kind::race, "tcgen05.wait::ld"},
      {{{"/* before */", fill_with_ones + "barrier.cluster.arrive; barrier.cluster.wait;"}},
       Kind::race,
       "tcgen05.wait::st"},
  };
  for (const unsigned ctas : {1, 2}) {
    for (const auto& [edits, kind, says] : mistakes) {
      const LaunchResult result = ProductRig(ctas).run(edits);
      EXPECT_THAT(result.findings, testing::Contains(testing::Field(&Finding::kind, kind))) << says;
      EXPECT_THAT(problems_text(result), HasSubstr(says)) << ctas;
    }
  }
}

TEST(TensorMemory, ALoadIsOverOnceItsResultIsUsed) {
  ProductRig().expect(ProductRig::sum, {{"tcgen05.wait::ld.sync.aligned;", keep}});
}

// Two loads are under way. Then comes the text, and a store over the column of the second.
std::string problems_after_two_loads(const std::string& text) {
  Words out(32);
  return problems_text(run_on_blackwell(R"(.shared .b32 base;
tcgen05.alloc.cta_group::1.sync.aligned.b32 [base], 32; ld.shared.u32 %x, [base]; mad.wide.u32 %out, %t, 4, %out;
tcgen05.st.sync.aligned.32x32b.x2.b32 [%x], {%t, %t}; tcgen05.wait::st.sync.aligned;
tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%x]; tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%x + 1];
)" + text + R"(
tcgen05.st.sync.aligned.32x32b.x1.b32 [%x + 1], {%t}; tcgen05.wait::st.sync.aligned; tcgen05.wait::ld.sync.aligned;
add.u32 %r0, %r0, %r1; st.u32 [%out], %r0; tcgen05.dealloc.cta_group::1.sync.aligned.b32 %x, 32;)",
                                        {.block = 32}, {0}, out));
}

TEST(TensorMemory, OnlyAUseOfItsOwnResultOnThePathTakenEndsALoad) {
  for (const char* const text : {"st.u32 [%out], %r0;", "mov.b32 %r2, %r1;", "@!%low st.u32 [%out], %r1;",
                                 "mov.b32 %r2, %t; @!%low mov.b32 %r2, %r1; st.u32 [%out], %r2;"})
    EXPECT_THAT(problems_after_two_loads(text), HasSubstr("missing: a tcgen05.wait::ld")) << text;
  for (const char* const text : {"st.u32 [%out], %r1;", "mov.b32 %r2, %r1; st.u32 [%out], %r2;",
                                 "@%low bra skip; ld.u32 %r1, [%in]; skip: st.u32 [%out], %r1;"})
    EXPECT_EQ(problems_after_two_loads(text), "") << text;
}

// Lane l of one warp stores 100 l + c in the columns c below 16, and then runs the instruction.
Words loaded_by(const std::string& instruction, unsigned count) {
  std::string text = R"(.shared .b32 base;
tcgen05.alloc.cta_group::1.sync.aligned.b32 [base], 32; ld.shared.u32 %x, [base]; mad.wide.u32 %out, %t, 64, %out;)";
  for (unsigned column = 0; column < 16; ++column)
    text += fmt::format("mad.lo.u32 %r{0}, %t, 100, {0};\n", column);
  text += "tcgen05.st.sync.aligned.32x32b.x16.b32 [%x], {" + registers(16) +
          "}; tcgen05.wait::st.sync.aligned;" + instruction;
  for (unsigned index = 0; index < count; ++index)
    text += fmt::format("st.u32 [%out+{}], %r{};\n", 4 * index, index);
  Words out(512);
  EXPECT_EQ(problems_text(run_on_blackwell(text + "tcgen05.dealloc.cta_group::1.sync.aligned.b32 %x, 32;",
                                           {.block = 32}, {0}, out, "sm_103")),
            "");
  constexpr std::ptrdiff_t lane = 23;
  return {out.begin() + 16 * lane, out.begin() + 16 * lane + count};
}

// The layouts are those of CuTe's copy atoms.
TEST(TensorMemory, EachShapeGivesALaneItsCells) {
  const auto load = [](const char* shape, unsigned count, const char* address = "[%x]") {
    return loaded_by(
        fmt::format("tcgen05.ld.sync.aligned.{}.b32 {{{}}}, {};", shape, registers(count), address), count);
  };
  EXPECT_EQ(load("32x32b.x2", 2, "[%x+7]"), (Words{2307, 2308}));
  EXPECT_EQ(load("32x32b.x1.pack::16b", 1), (Words{2301 << 16 | 2300}));
  EXPECT_EQ(load("16x64b.x2", 2), (Words{1301, 1303}));
  EXPECT_EQ(load("16x128b.x2", 4), (Words{503, 1303, 507, 1307}));
  EXPECT_EQ(load("16x256b.x2", 8, "[%x+0x100000]"), (Words{2106, 2107, 2906, 2907, 2114, 2115, 2914, 2915}));
  EXPECT_EQ(load("16x32bx2.x2", 2, "[%x], 5"), (Words{705, 706}));
  EXPECT_EQ(loaded_by("tcgen05.ld.red.sync.aligned.32x32b.x2.max.u32 {%r0, %r1}, %r2, [%x+4];", 3),
            (Words{2304, 2305, 2305}));
  EXPECT_EQ(
      loaded_by(
          "mad.lo.u32 %r0, %t, 0x20001, 0; tcgen05.st.sync.aligned.32x32b.x1.unpack::16b.b32 [%x], {%r0};"
          "tcgen05.wait::st.sync.aligned; tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r0, %r1}, [%x];",
          2),
      (Words{23, 46}));
}

}  // namespace
}  // namespace ptxemu::test
