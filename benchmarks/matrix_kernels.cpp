#include "matrix_kernels.hpp"

#include <fmt/core.h>

#include <functional>

namespace matrix_kernels {
namespace {

std::string repeat(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int index = 0; index < count; ++index) text += line(index) + "\n";
  return text;
}

// "{%d4, %d5}"
std::string list(char name, int first, int count) {
  std::string text;
  for (int index = 0; index < count; ++index)
    text += fmt::format("{}%{}{}", index == 0 ? "{" : ", ", name, first + index);
  return text + "}";
}

// The body starts with %d0 to %d63 at zero.
std::string matrix_kernel(const std::string& more_parameters, const std::string& body) {
  return ".entry k(.param .u64 a, .param .u64 b, .param .u64 c" + more_parameters + R"() {
  .reg .pred %p, %leader;
  .reg .b16 %low, %high;
  .reg .b32 %t, %lane, %warp, %bx, %by, %k, %i, %j, %row, %to, %from_a, %from_b, %a<16>, %b<16>, %d<64>, %s<32>;
  .reg .b64 %pa, %pb, %pc, %pv, %da, %db;
  .shared .align 1024 .b8 tiles[32768];
  ld.param.u64 %pa, [a];  ld.param.u64 %pb, [b];  ld.param.u64 %pc, [c];
  mov.u32 %t, %tid.x;  and.b32 %lane, %t, 31;  shr.u32 %warp, %t, 5;
  mov.u32 %bx, %ctaid.x;  mov.u32 %by, %ctaid.y;  mov.u32 %k, 0;
)" + repeat(64, [](int i) { return fmt::format("mov.b32 %d{}, 0;", i); }) +
         body + "}";
}

// Two threads fetch `bytes` each of row %row, of A and of B.
std::string point_at_rows(int bytes) {
  return fmt::format(R"(
  shr.u32 %row, %t, 1;  and.b32 %j, %t, 1;
  mad.lo.u32 %i, %by, 128, %row;  mad.wide.u32 %pa, %i, 1024, %pa;  mad.wide.u32 %pa, %j, {0}, %pa;
  mad.lo.u32 %i, %bx, 128, %row;  mad.wide.u32 %pb, %i, 1024, %pb;  mad.wide.u32 %pb, %j, {0}, %pb;
)",
                     bytes);
}

std::string next_tile(int depth) {
  return fmt::format(R"(
  bar.sync 0;
  add.u64 %pa, %pa, {0};  add.u64 %pb, %pb, {0};  add.u32 %k, %k, {1};
  setp.lt.u32 %p, %k, 512;
  @%p bra again;
)",
                     2 * depth, depth);
}

// Stores accumulators of 16 rows by 8 * `across` columns each, from row %i and column %j.
std::string store_fragments(int down, int across, int pitch) {
  return fmt::format(R"(
  shr.u32 %row, %lane, 2;  add.u32 %i, %i, %row;  and.b32 %row, %lane, 3;  mad.lo.u32 %j, %row, 2, %j;
  mad.lo.u32 %i, %i, {}, %j;  mad.wide.u32 %pc, %i, 4, %pc;
)",
                     pitch) +
         repeat(2 * down * across, [&](int i) {
           const int row = i / 2 / across * 16 + i % 2 * 8, column = i / 2 % across * 8;
           return fmt::format("st.global.v2.b32 [%pc + {}], {};", 4 * (row * pitch + column),
                              list('d', 2 * i, 2));
         });
}

std::string mma(const std::string& d, const std::string& a, const std::string& b) {
  return fmt::format("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {0}, {1}, {2}, {0};", d, a, b);
}

std::string scaled_mma(const std::string& d, const std::string& a, const std::string& b) {
  return fmt::format(
      "mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3 "
      "{0}, {1}, {2}, {0}, %s0, {{0, 0}}, %s0, {{0, 0}};",
      d, a, b);
}

std::string ldmatrix(const std::string& to, const char* from, int offset, const char* trans = "") {
  return fmt::format("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {}, [{} + {}];", trans, to, from, offset);
}

// The addresses for ldmatrix, of rows `pitch` bytes apart: A's from row %i, and B's from row %j.
std::string point_at_fragments(int pitch) {
  return fmt::format(R"(
  mov.u32 %from_a, tiles;  mov.u32 %from_b, tiles;
  and.b32 %row, %lane, 15;  add.u32 %row, %row, %i;  mad.lo.u32 %from_a, %row, {0}, %from_a;
  and.b32 %row, %lane, 16;  add.u32 %from_a, %from_a, %row;
  shr.u32 %row, %row, 1;  add.u32 %row, %row, %j;  mad.lo.u32 %from_b, %row, {0}, %from_b;
  and.b32 %row, %lane, 7;  mad.lo.u32 %from_b, %row, {0}, %from_b;
  and.b32 %row, %lane, 8;  mad.lo.u32 %from_b, %row, 2, %from_b;
)",
                     pitch);
}

// Tensor copies bring the tiles for `multiply`. Shared memory's address, in units of 16 bytes, is in %to.
std::string kernel_with_copies(const std::string& start, const std::string& multiply,
                               const std::string& end) {
  return matrix_kernel(", .param .align 64 .b8 map_a[128], .param .align 64 .b8 map_b[128]", R"(
  .shared .align 8 .b64 full;
  setp.eq.u32 %leader, %t, 0;
  @%leader mbarrier.init.shared.b64 [full], 1;
  cvta.param.u64 %pv, map_a;  cvta.param.u64 %pb, map_b;  shl.b32 %by, %by, 7;  shl.b32 %bx, %bx, 7;
  mov.u32 %to, tiles;  shr.u32 %to, %to, 4;
)" + start + R"(
  bar.sync 0;
again:
  @!%leader bra issued;
  mbarrier.arrive.expect_tx.shared.b64 _, [full], 32768;
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tiles], [%pv, {%k, %by}], [full];
  cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tiles + 16384], [%pb, {%k, %bx}], [full];
issued:
  bfe.u32 %j, %k, 6, 1;
  mbarrier.try_wait.parity.shared.b64 %p, [full], %j;
  @!%p bra issued;
)" + multiply + R"(
  bar.sync 0;
  add.u32 %k, %k, 64;  setp.lt.u32 %p, %k, 512;
  @%p bra again;
)" + end);
}

// The weights are 2^(q . k). Half `h` of a warp's rows has its greatest score in %d(32 + h), and its share of
// the sum of weights in %d(34 + h).
std::string softmax_of_half(int h) {
  const auto own = [h](int i) { return i / 2 * 4 + 2 * h + i % 2; };
  return fmt::format("mov.b32 %d36, %d{};\n", 32 + h) +
         repeat(16, [&](int i) { return fmt::format("max.f32 %d36, %d36, %s{};", own(i)); }) +
         repeat(2,
                [](int i) {
                  return fmt::format("shfl.sync.bfly.b32 %d37, %d36, {}, 31, -1; max.f32 %d36, %d36, %d37;",
                                     i + 1);
                }) +
         fmt::format(
             "sub.f32 %d37, %d{0}, %d36; ex2.approx.f32 %d37, %d37; mov.b32 %d{0}, %d36; mul.f32 %d{1}, "
             "%d{1}, %d37;\n",
             32 + h, 34 + h) +
         repeat(16, [&](int i) {
           return fmt::format(
               "sub.f32 %s{0}, %s{0}, %d36; ex2.approx.f32 %s{0}, %s{0}; add.f32 %d{1}, %d{1}, %s{0};"
               "mul.f32 %d{0}, %d{0}, %d37;",
               own(i), 34 + h);
         });
}

}  // namespace

std::string header(int sm) { return fmt::format(".version 8.7\n.target sm_{}a\n.address_size 64\n", sm); }

// Each thread keeps 8 by 8 sums. The tiles hold f32, with k outermost.
std::string product_by_fma(unsigned /*bits*/) {
  const auto stage = [](const char* pointer, int tile) {
    return fmt::format("ld.global.v4.b32 {}, [{}];\n", list('a', 0, 4), pointer) + repeat(4, [&](int i) {
             return fmt::format(
                 "mov.b32 {{%low, %high}}, %a{}; cvt.f32.f16 %b0, %low; cvt.f32.f16 %b1, %high;"
                 "st.shared.b32 [%to + {}], %b0; st.shared.b32 [%to + {}], %b1;",
                 i, tile + 1024 * i, tile + 1024 * i + 512);
           });
  };
  const auto step = [](int k) {
    return repeat(
               2,
               [&](int i) {
                 return fmt::format(
                     "ld.shared.v4.b32 {0}, [%from_a + {2}]; ld.shared.v4.b32 {1}, [%from_b + 8192 + {2}];",
                     list('a', 4 * i, 4), list('b', 4 * i, 4), 512 * k + 16 * i);
               }) +
           repeat(64, [](int i) {
             return fmt::format("fma.rn.f32 %d{0}, %a{1}, %b{2}, %d{0};", i, i / 8, i % 8);
           });
  };
  return matrix_kernel("", point_at_rows(16) + R"(
  mov.u32 %i, tiles;  mad.lo.u32 %to, %row, 4, %i;  mad.lo.u32 %to, %j, 4096, %to;
  shr.u32 %row, %t, 4;  mad.lo.u32 %from_a, %row, 32, %i;  and.b32 %j, %t, 15;  mad.lo.u32 %from_b, %j, 32, %i;
again:
)" + stage("%pa", 0) + stage("%pb", 8192) +
                               "bar.sync 0;\n" + repeat(16, step) + next_tile(16) + R"(
  mad.lo.u32 %i, %by, 16, %row;  mad.lo.u32 %j, %bx, 16, %j;  mad.lo.u32 %i, %i, 512, %j;
  mad.wide.u32 %pc, %i, 32, %pc;
)" + repeat(16, [](int i) {
                                 return fmt::format("st.global.v4.b32 [%pc + {}], {};",
                                                    i / 2 * 2048 + i % 2 * 16, list('d', 4 * i, 4));
                               }));
}

// Each of 8 warps keeps 32 by 64 sums.
std::string product_by_mma(unsigned bits) {
  const auto step = [&](int k) {
    return repeat(2, [&](int i) { return ldmatrix(list('a', 4 * i, 4), "%from_a", 1280 * i + 32 * k); }) +
           repeat(
               4,
               [&](int i) { return ldmatrix(list('b', 4 * i, 4), "%from_b", 10240 + 1280 * i + 32 * k); }) +
           repeat(16, [&](int i) {
             return (bits == f16 ? mma : scaled_mma)(list('d', 4 * i, 4), list('a', i / 8 * 4, 4),
                                                     list('b', i % 8 * 2, 2));
           });
  };
  return matrix_kernel("", point_at_rows(32) + R"(
  mov.u32 %to, tiles;  mad.lo.u32 %to, %row, 80, %to;  mad.lo.u32 %to, %j, 32, %to;
  shr.u32 %i, %warp, 1;  shl.b32 %i, %i, 5;  and.b32 %j, %warp, 1;  shl.b32 %j, %j, 6;  mov.b32 %s0, 0x38383838;
)" + point_at_fragments(80) + R"(
again:
  cp.async.cg.shared.global [%to], [%pa], 16;  cp.async.cg.shared.global [%to + 16], [%pa + 16], 16;
  cp.async.cg.shared.global [%to + 10240], [%pb], 16;  cp.async.cg.shared.global [%to + 10256], [%pb + 16], 16;
  cp.async.wait_all;
  bar.sync 0;
)" + repeat(2, step) + next_tile(32) +
                               "mad.lo.u32 %i, %by, 128, %i;  mad.lo.u32 %j, %bx, 128, %j;" +
                               store_fragments(2, 8, side));
}

// Each of 2 warpgroups keeps 64 by 128 sums.
std::string product_by_wgmma(unsigned /*bits*/) {
  const auto step = [](int k) {
    return fmt::format(
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {0}, %da + {1}, %db + {1}, 1, 1, 1, 0, 0;",
        list('d', 0, 64), 2 * k);
  };
  return kernel_with_copies(
      R"(
  shr.u32 %i, %warp, 2;  mad.lo.u32 %i, %i, 512, %to;
  mov.b64 %da, {%i, 0x40000040};  add.u32 %i, %to, 1024;  mov.b64 %db, {%i, 0x40000040};
)",
      "wgmma.fence.sync.aligned;" + repeat(4, step) +
          "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
      "mad.lo.u32 %i, %warp, 16, %by;  mov.u32 %j, %bx;" + store_fragments(1, 16, side));
}

// The sums are the first 128 columns of tensor memory from %s1, and the scales follow. A warp's part is at
// %s2.
std::string product_by_tcgen05(unsigned bits) {
  const auto step = [&](int k) {
    return fmt::format("@%leader tcgen05.mma.cta_group::1.kind::{0} [%s1], %da + {1}, %db + {1}, {2}, {3};",
                       bits == f16 ? "f16" : "mxf4nvf4.block_scale.scale_vec::4X", 2 * k,
                       bits == f16 ? "0x08200010" : "0x08200480, [%s1 + 128], [%s1 + 192]",
                       k == 0 ? "%p" : "1");
  };
  return kernel_with_copies(R"(
  .shared .align 8 .b64 done;  .shared .b32 columns;
  @%leader mbarrier.init.shared.b64 [done], 1;
  mov.b64 %da, {%to, 0x40004040};  add.u32 %i, %to, 1024;  mov.b64 %db, {%i, 0x40004040};
  setp.eq.u32 %p, %warp, 0;
  @%p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [columns], 256;
  bar.sync 0;
  ld.shared.b32 %s1, [columns];  and.b32 %i, %warp, 3;  mad.lo.u32 %s2, %i, 0x200000, %s1;
  shr.u32 %s3, %warp, 2;  mad.lo.u32 %s2, %s3, 64, %s2;  mov.b32 %s0, 0x38383838;
  tcgen05.st.sync.aligned.32x32b.x4.b32 [%s2 + 128], {%s0, %s0, %s0, %s0};
  tcgen05.wait::st.sync.aligned;
)",
                            "setp.ne.u32 %p, %k, 0;" + repeat(4, step) + R"(
  @%leader tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [done];
multiplying:
  mbarrier.try_wait.parity.shared.b64 %p, [done], %j;
  @!%p bra multiplying;
)",
                            "tcgen05.ld.sync.aligned.32x32b.x64.b32 " + list('d', 0, 64) + R"(, [%s2];
  tcgen05.wait::ld.sync.aligned;
  bar.sync 0;
  setp.eq.u32 %p, %warp, 0;
  @%p tcgen05.dealloc.cta_group::1.sync.aligned.b32 %s1, 256;
  and.b32 %i, %t, 127;  add.u32 %i, %i, %by;  mad.lo.u32 %j, %s3, 64, %bx;  mad.lo.u32 %i, %i, 512, %j;
  mad.wide.u32 %pc, %i, 4, %pc;
)" + repeat(16, [](int i) {
                              return fmt::format("st.global.v4.b32 [%pc + {}], {};", 16 * i,
                                                 list('d', 4 * i, 4));
                            }));
}

// A CTA takes 64 queries of one head, and goes through its keys and values 64 at a time.
std::string attention_by_mma() {
  const auto fetch = [](const char* pointer, int tile) {
    return repeat(4, [&](int i) {
      return fmt::format("cp.async.cg.shared.global [%to + {}], [{} + {}], 16;", tile + 16 * i, pointer,
                         16 * i);
    });
  };
  const auto score = [](int n) {
    const int k = n / 4, pair = n % 4;
    return ldmatrix(list('b', 0, 4), "%from_b", 9216 + 2304 * pair + 32 * k) + repeat(2, [&](int i) {
             return mma(list('s', 8 * pair + 4 * i, 4), list('a', 4 * k, 4), list('b', 2 * i, 2));
           });
  };
  const auto weigh = [](int k) {
    return repeat(4,
                  [&](int i) {
                    return fmt::format("cvt.rn.f16x2.f32 %b{}, %s{}, %s{};", 4 + i, 8 * k + 2 * i + 1,
                                       8 * k + 2 * i);
                  }) +
           repeat(4, [&](int pair) {
             return ldmatrix(list('b', 0, 4), "%j", 18432 + 2304 * k + 32 * pair, ".trans") +
                    repeat(2, [&](int i) {
                      return mma(list('d', 8 * pair + 4 * i, 4), list('b', 4, 4), list('b', 2 * i, 2));
                    });
           });
  };
  const auto total = [](int n) {
    return fmt::format("shfl.sync.bfly.b32 %d37, %d{0}, {1}, 31, -1; add.f32 %d{0}, %d{0}, %d37;", 34 + n / 2,
                       1 + n % 2);
  };
  return matrix_kernel(
      ", .param .u64 v",
      R"(
  shr.u32 %row, %t, 1;  and.b32 %j, %t, 1;  mov.u32 %to, tiles;  mad.lo.u32 %to, %row, 144, %to;  mad.lo.u32 %to, %j, 64, %to;
  mad.lo.u32 %i, %by, 1024, %t;  ld.param.u64 %pv, [v];  mad.wide.u32 %pv, %i, 64, %pv;  mad.wide.u32 %pb, %i, 64, %pb;
  mad.lo.u32 %i, %bx, 128, %i;  mad.wide.u32 %pa, %i, 64, %pa;
  shl.b32 %i, %warp, 4;  mov.u32 %j, 0;  mov.b32 %d32, 0xff800000;  mov.b32 %d33, 0xff800000;
)" + point_at_fragments(144) +
          "mad.lo.s32 %j, %i, -144, %from_a;\n" + fetch("%pa", 0) + "cp.async.wait_all; bar.sync 0;\n" +
          repeat(4, [](int k) { return ldmatrix(list('a', 4 * k, 4), "%from_a", 32 * k); }) + "again:\n" +
          fetch("%pb", 9216) + fetch("%pv", 18432) + "cp.async.wait_all; bar.sync 0;\n" +
          repeat(32, [](int i) { return fmt::format("mov.b32 %s{}, 0;", i); }) + repeat(16, score) +
          repeat(2, softmax_of_half) + repeat(4, weigh) + R"(
  bar.sync 0;
  add.u64 %pb, %pb, 8192;  add.u64 %pv, %pv, 8192;  add.u32 %k, %k, 64;  setp.lt.u32 %p, %k, 512;
  @%p bra again;
)" + repeat(4, total) +
          repeat(32,
                 [](int i) { return fmt::format("div.full.f32 %d{0}, %d{0}, %d{1};", i, 34 + i / 2 % 2); }) +
          "mad.lo.u32 %i, %by, 512, %i;  mad.lo.u32 %i, %bx, 64, %i;  mov.u32 %j, 0;" +
          store_fragments(1, 8, head_size));
}

}  // namespace matrix_kernels
