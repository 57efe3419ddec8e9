// Arrivals and waits that are .relaxed, and the fences that they need.
#include "checkers/bench.hpp"

namespace ptxemu::test {
namespace {

#define RELAXED_SYNC "barrier.cluster.arrive.relaxed; barrier.cluster.wait;\n"
#define FULL_SYNC "barrier.cluster.arrive; barrier.cluster.wait;\n"
#define OTHER_BLOCK "xor.b32 %b, %c, 1; "
#define STORE_IT "mad.lo.u32 %b, %c, 64, %t; mad.wide.u32 %at, %b, 4, %u; st.u32 [%at], %a;\n"
#define READ_OTHER \
  OTHER_BLOCK "mapa.shared::cluster.u32 %b, %own, %b; ld.shared::cluster.u32 %a, [%b];\n" STORE_IT
#define INIT(count) "setp.eq.u32 %p, %t, 0; @%p mbarrier.init.shared.b64 [full], " count ";\n"
#define ARRIVE_AT_OTHER(order)                               \
  OTHER_BLOCK                                                \
  "mov.u32 %a, full; mapa.shared::cluster.u32 %a, %a, %b;\n" \
  "mbarrier.arrive." order ".cluster.shared::cluster.b64 _, [%a];\n"
#define AWAIT(order) "a: mbarrier.try_wait.parity." order ".cluster.shared.b64 %p, [full], 0; @!%p bra a;\n"
#define READ_OTHER_WARP "xor.b32 %b, %t, 32; mad.lo.u32 %b, %b, 4, %s; ld.shared.u32 %a, [%b];\n" STORE_IT

constexpr const char* init_fence = "fence.mbarrier_init.release.cluster;";

TEST(RelaxedBarriers, ShowAnMbarrierToAnotherBlockOnlyAfterItsFence) {
  const char* const says = "missing: a fence (fence.mbarrier_init.release.cluster)";
  const char* const body = INIT("64") "{}\n" RELAXED_SYNC ARRIVE_AT_OTHER("release") AWAIT("acquire");
  check_pairs(
      Kind::race,
      {{2, 64, body, "", init_fence, says, 2},
       {2, 64, body, "bar.sync 0;", "fence.acq_rel.cluster;", says, 2},
       {2, 64, body, "fence.proxy.async;", "@%p fence.mbarrier_init.release.cluster;", says, 2},
       {2, 64, body, "@!%low fence.mbarrier_init.release.cluster;", FULL_SYNC, says, 2},
       // A barrier of the block hides nothing.
       {2, 64, INIT("64") "{}\n" RELAXED_SYNC "bar.sync 0;" ARRIVE_AT_OTHER("release") AWAIT("acquire"), "",
        init_fence, says, 2},
       // One that the warp ran earlier counts, and one after its arrival does not.
       {2, 64,
        "{}" INIT("64") RELAXED_SYNC "fence.mbarrier_init.release.cluster;" ARRIVE_AT_OTHER("release")
            AWAIT("acquire"),
        "", init_fence, says, 2}});
}

TEST(RelaxedBarriers, BytesThatAThreadCompletesPassOnItsWriteAfterAFence) {
  const char* const body =
      INIT("1") "bar.sync 0; @!%low bra a; @!%p ret; mbarrier.arrive.expect_tx.shared.b64 _, [full], 4;\n"
      "st.shared.u32 [tile], 7; {} mbarrier.complete_tx.shared.b64 [full], 4; ret;\n" AWAIT("acquire")
      "ld.shared.u32 %a, [tile];\n" STORE_IT;
  check_pairs(Kind::race, {{1, 64, body, "", "fence.acq_rel.cta;", "missing: a fence"}});
}

TEST(RelaxedBarriers, ShowAWriteToAnotherBlockOnlyAfterAFence) {
  const char* const says = "missing: a fence (fence.acq_rel.cluster)";
  const char* const body = "st.shared.u32 [%own], %t; {}\n" RELAXED_SYNC READ_OTHER RELAXED_SYNC;
  check_pairs(Kind::race,
              {{2, 64, body, "", "fence.acq_rel.cluster;", says, 2},
               {2, 64, body, init_fence, "fence.release.sync_restrict::shared::cta.cluster;", says, 2},
               {2, 64, body, "fence.acq_rel.cta;", "bar.sync 0; @%low fence.acq_rel.gpu;", says, 2},
               {4, 64,
                "mad.lo.u32 %b, %c, 64, %t; mad.wide.u32 %at, %b, 4, %w; st.u32 [%at], %t; {}\n" RELAXED_SYNC
                "xor.b32 %b, %b, 64; mad.wide.u32 %at, %b, 4, %w; ld.u32 %a, [%at];\n" STORE_IT,
                "", "fence.acq_rel.cluster;", "race in global memory: read after write", 2},
               {2, 64,
                INIT("64") FULL_SYNC "st.shared.u32 [%own], %t; {}\n" ARRIVE_AT_OTHER("relaxed")
                    AWAIT("acquire") READ_OTHER RELAXED_SYNC,
                "fence.acq_rel.cta;", "fence.acq_rel.cluster;", says, 2}});
}

TEST(RelaxedBarriers, AnMbarrierNeedsAFenceOnEachRelaxedSide) {
  check_pairs(
      Kind::race,
      {{1, 64,
        INIT("64") "bar.sync 0; st.shared.u32 [%own], %t; {} mbarrier.arrive.relaxed.cta.shared.b64 _, "
                   "[full];\n" AWAIT("acquire") READ_OTHER_WARP,
        "", "fence.acq_rel.cta;", "missing: a fence (fence.acq_rel.cta)"},
       {1, 64,
        INIT("64") "bar.sync 0; st.shared.u32 [%own], %t; mbarrier.arrive.shared.b64 _, [full];\n" AWAIT(
            "relaxed") "{}\n" READ_OTHER_WARP,
        "", "fence.acquire.sync_restrict::shared::cluster.cluster;",
        "missing: a fence after the .relaxed wait"}});
}

TEST(RelaxedBarriers, EndLoadsAndOrderTheirOwnBlock) {
  check_pairs(
      Kind::race,
      {{2, 64, "st.shared.u32 [%own], %t;\n" FULL_SYNC READ_OTHER "{} st.shared.u32 [%own], 99;\n" FULL_SYNC,
        "", RELAXED_SYNC, "race in shared memory", 2},
       {2, 64, "st.shared.u32 [%own], %t; {}\n" READ_OTHER_WARP, "", RELAXED_SYNC, "missing: a __syncthreads",
        2}});
}

}  // namespace
}  // namespace ptxemu::test
