// What each instruction reads, writes, waits for and orders. The first row that fits counts, and a name of
// the chapters on arithmetic needs none.
//
// clang-format off
// traits     reads:0 writes:1     the first state space named, or the second; generic if none is
//            reads:shared         that one
//            acquire, release, acq_rel, relaxed; cta, cluster, gpu
//                                 the order and scope that it has unless its modifiers say otherwise
//            path:async path:read_only              see Path
//            waits                as it also does with the modifier .sync
//            collective, async, carry, selects:2    see Effects
// condition  As that of a Rule.
// clang-format on
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

using enum Family;

// clang-format off
constexpr EffectsRow all_effects[] = {
    {"addc|subc|madc.lo|madc.hi", arithmetic, "carry"},
    {"and|or|prmt|bfi|shf.l|shf.r|selp|slct", arithmetic, "selects:2"},
    {"shl|shr|bfe", arithmetic, "selects:1"},
    {"mov", move, "selects:4"},
    
    {"applypriority|discard|pmevent|pmevent.mask|prefetch|prefetchu|setmaxnreg.inc|setmaxnreg.dec|"
     "cp.async.bulk.prefetch|cp.async.bulk.prefetch.tensor", hint},

    {"bra", branch},
    {"brx.idx", branch_table},
    {"call", call},
    {"ret", ret},
    {"exit", exit},
    {"trap|brkpt", trap},
    {"nanosleep", sleep},

    {"ld", load, "reads:0 path:read_only", "nc"},
    {"ld", load, "reads:0"},
    {"ldu", load, "reads:0 path:read_only"},
    {"st", store, "writes:0"},
    {"atom|red", atomic, "reads:0 writes:0 relaxed gpu"},
    {"fence", proxy_fence, "", "mbarrier_init"},
    {"fence|membar", fence, "acq_rel gpu"},
    {"fence.proxy|membar.proxy", proxy_fence},
    {"griddepcontrol", grid_dependency},
    {"cvta|cvta.to", convert_address},
    {"isspacep", test_space},
    {"mapa", map_address},
    {"getctarank", cta_rank},
    {"createpolicy.range|createpolicy.fractional|createpolicy.cvt", cache_policy},
    {"alloca", stack_allocate},
    {"stacksave", stack_save},
    {"stackrestore", stack_restore},

    {"bar|bar.cta|bar.red|bar.cta.red|barrier|barrier.cta|barrier.red|barrier.cta.red", barrier, "waits acq_rel cta"},
    {"bar.arrive|bar.cta.arrive|barrier.arrive|barrier.cta.arrive", barrier, "waits release cta"},
    {"bar.warp", warp_barrier, "collective acq_rel cta"},
    {"barrier.cluster.arrive", cluster_barrier, "waits release cluster"},
    {"barrier.cluster.wait", cluster_barrier, "waits acquire cluster"},
    {"mbarrier.init|mbarrier.inval", mbarrier, "writes:shared"},
    {"mbarrier.expect_tx|mbarrier.complete_tx", mbarrier, "reads:shared writes:shared relaxed cta"},
    {"mbarrier.arrive|mbarrier.arrive_drop|mbarrier.arrive.expect_tx|mbarrier.arrive_drop.expect_tx", mbarrier,
     "reads:shared writes:shared release cta"},
    {"mbarrier.test_wait|mbarrier.test_wait.parity|mbarrier.try_wait|mbarrier.try_wait.parity", mbarrier,
     "reads:shared waits acquire cta"},
    {"mbarrier.pending_count", mbarrier},
    {"shfl", shuffle, "collective"},
    {"vote", vote, "collective"},
    {"match", match, "collective"},
    {"redux", reduction, "collective"},
    {"elect", election, "collective"},
    {"activemask", active_mask, "collective"},

    {"cp.async", copy, "writes:0 reads:1 async"},
    {"cp.async.commit_group|cp.async.bulk.commit_group", copy_group, "async"},
    {"cp.async.wait_group|cp.async.wait_all|cp.async.bulk.wait_group", copy_group, "async acquire cta"},
    {"cp.async.mbarrier.arrive", copy_arrival, "reads:shared writes:shared async release cta"},
    {"st.async|red.async", signalling_store, "writes:shared async", "$complete"},
    {"st.async", store, "writes:0"},
    {"red.async", atomic, "reads:0 writes:0"},
    {"cp.async.bulk|cp.reduce.async.bulk", bulk_copy, "writes:0 reads:1 async path:async"},
    {"st.bulk", bulk_store, "writes:shared"},
    {"cp.async.bulk.tensor|cp.reduce.async.bulk.tensor", tensor_copy, "writes:0 reads:1 async path:async"},
    {"tensormap.replace", map_edit, "writes:0"},
    {"tensormap.cp_fenceproxy", map_publication, "writes:0 reads:1 collective"},
    {"clusterlaunchcontrol.try_cancel.async", launch_control, "writes:shared async path:async"},
    {"clusterlaunchcontrol.query_cancel", launch_control},
    {"multimem.ld_reduce", load, "reads:global"},
    {"multimem.st", store, "writes:global"},
    {"multimem.red", atomic, "reads:global writes:global relaxed sys"},
    {"multimem", multimem},  // Lowering makes it up, to find the address of each copy.
    {"multimem.cp.async.bulk|multimem.cp.reduce.async.bulk", bulk_copy, "writes:0 reads:1 async path:async"},

    {"$tex|tld4", texture_fetch, "reads:global path:read_only"},
    {"txq|txq.level|suq", texture_query},
    {"istypep", type_test},
    {"suld.b", surface, "reads:global"},
    {"sust.b|sust.p", surface, "writes:global"},
    {"sured.b|sured.p", surface, "reads:global writes:global relaxed gpu"},

    {"ldmatrix", matrix_move, "reads:shared collective"},
    {"stmatrix", matrix_move, "writes:shared collective"},
    {"movmatrix", matrix_transpose, "collective"},
    {"wmma.load.a|wmma.load.b|wmma.load.c", fragment_move, "reads:0 collective"},
    {"wmma.store.d", fragment_move, "writes:0 collective"},
    {"mma|wmma.mma", product, "collective"},
    {"wgmma.mma_async", warpgroup_product, "reads:shared collective async path:async"},
    {"wgmma.fence|wgmma.commit_group", product_group, "collective async"},
    {"wgmma.wait_group", product_group, "collective async acquire cta"},

    {"tcgen05.alloc", tensor_allocation, "writes:shared collective"},
    {"tcgen05.dealloc|tcgen05.relinquish_alloc_permit", tensor_allocation, "collective"},
    {"tcgen05.ld|tcgen05.ld.red", tensor_move, "reads:tensor collective async"},
    {"tcgen05.st", tensor_move, "writes:tensor collective async"},
    {"tcgen05.wait::ld|tcgen05.wait::st", tensor_wait, "collective async"},
    {"tcgen05.cp|tcgen05.shift", tensor_fill, "reads:shared writes:tensor async path:async"},
    {"tcgen05.mma|tcgen05.mma.ws", tensor_product, "reads:shared writes:tensor async path:async"},
    {"tcgen05.commit", tensor_commit, "reads:shared writes:shared async"},
    {"tcgen05.fence::before_thread_sync|tcgen05.fence::after_thread_sync", hint},
};
// clang-format on

}  // namespace

std::span<const EffectsRow> effects_rows() { return all_effects; }

}  // namespace ptxemu::isa
