// Asynchronous copies, mbarriers and multimem. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form asynchronous_forms[] = {
    {"cp.async", "ca $cta global [$hint] [$prefetch]", "[0], [1], #u32 in:4|8|16, u32? in:0..16, u64 if:$hint", "7.0 sm_80"},
    {"cp.async", "cg $cta global [$hint] [$prefetch]", "[0], [1], #u32 in:16, u32? in:0..16, u64 if:$hint", "7.0 sm_80"},
    {"cp.async", "ca $cta global [$hint] [$prefetch]", "[0], [1], #u32 in:4|8|16, %pred, u64 if:$hint", "7.5 sm_80"},
    {"cp.async", "cg $cta global [$hint] [$prefetch]", "[0], [1], #u32 in:16, %pred, u64 if:$hint", "7.5 sm_80"},
    {"cp.async.commit_group|cp.async.wait_all", "", "", "7.0 sm_80"},
    {"cp.async.wait_group", "", "#u32 in:0..2147483647", "7.0 sm_80"},
    {"cp.async.mbarrier.arrive", "[noinc] [$cta] b64", "[mbarrier]", "7.0 sm_80"},

    {"cp.async.bulk", "shared::cluster global $complete [multicast::cluster] [$hint]",
     "[0], [1], u32 in:0..1048560/16, [shared], u16 if:multicast::cluster, u64 if:$hint", "8.0 sm_90"},
    {"cp.async.bulk", "shared::cta global $complete [$hint]", "[0], [1], u32 in:0..1048560/16, [shared], u64 if:$hint",
     "8.6 sm_90"},
    {"cp.async.bulk", "shared::cta global $complete [$hint] ignore_oob",
     "[0], [1], u32 in:0..1048560/16, u32 in:0..15, u32 in:0..15, [shared], u64 if:$hint", "9.2 sm_90"},
    {"cp.async.bulk", "shared::cluster shared::cta $complete", "[0], [1], u32 in:0..1048560/16, [shared]", "8.0 sm_90"},
    {"cp.async.bulk", "global shared::cta bulk_group [$hint] [cp_mask]",
     "[0], [1], u32 in:0..1048560/16, u64 if:$hint, b16 if:cp_mask", "8.0 sm_90"},
    {"cp.async.bulk.prefetch", "L2 global [$hint]", "[0], u32 in:0..1048560/16, u64 if:$hint", "8.0 sm_90"},
    {"cp.async.bulk.commit_group", "", "", "8.0 sm_90"},
    {"cp.async.bulk.wait_group", "[read]", "#u32 in:0..2147483647", "8.0 sm_90"},
    {"cp.reduce.async.bulk", "shared::cluster shared::cta $complete add|inc|dec|min|max|$logic $word|u64|b32",
     "[0], [1], u32 in:0..1048560/16, [shared]", "8.0 sm_90"},
    {"cp.reduce.async.bulk",
     "global shared::cta bulk_group [$hint] add|inc|dec|min|max|$logic [noftz] $word|$long|b32|b64|f32|f64|f16|bf16",
     "[0], [1], u32 in:0..1048560/16, u64 if:$hint", "8.0 sm_90"},

    {"cp.async.bulk.tensor",
     "$rank shared::cluster global [tile|tile::gather4|$im2col] $complete [multicast::cluster] [$group] [$hint]",
     "[0], [map] s32*dim, [shared], u16*im2col if:$im2col, u16 if:multicast::cluster, u64 if:$hint", "8.0 sm_90"},
    {"cp.async.bulk.tensor", "$rank shared::cta global [tile|tile::gather4|$im2col] $complete [$group] [$hint]",
     "[0], [map] s32*dim, [shared], u16*im2col if:$im2col, u64 if:$hint", "8.6 sm_90"},
    {"cp.async.bulk.tensor", "$rank global shared::cta [tile|tile::scatter4|im2col_no_offs] bulk_group [$hint]",
     "[map] s32*dim, [1], u64 if:$hint", "8.0 sm_90"},
    {"cp.reduce.async.bulk.tensor",
     "$rank global shared::cta add|inc|dec|min|max|$logic [tile|im2col_no_offs] bulk_group [$hint]",
     "[map] s32*dim, [1], u64 if:$hint", "8.0 sm_90"},
    {"cp.async.bulk.prefetch.tensor", "$rank L2 global [tile|tile::gather4|$im2col] [$hint]",
     "[map] s32*dim, u16*im2col if:$im2col, u64 if:$hint", "8.0 sm_90"},
    {"tensormap.replace", "tile global_address [global|shared::cta] b1024 b64", "[0], T"},
    {"tensormap.replace", "tile rank [global|shared::cta] b1024 b32", "[0], T"},
    {"tensormap.replace", "tile box_dim|global_dim|element_stride [global|shared::cta] b1024 b32", "[0], #u32 in:0..4, T"},
    {"tensormap.replace", "tile global_stride [global|shared::cta] b1024 b64", "[0], #u32 in:0..4, T"},
    {"tensormap.replace", "tile elemtype [global|shared::cta] b1024 b32", "[0], #T in:0..15"},
    {"tensormap.replace", "tile interleave_layout [global|shared::cta] b1024 b32", "[0], #T in:0..2"},
    {"tensormap.replace", "tile swizzle_mode [global|shared::cta] b1024 b32", "[0], #T in:0..4"},
    {"tensormap.replace", "tile fill_mode [global|shared::cta] b1024 b32", "[0], #T in:0..1"},
    {"tensormap.replace", "tile swizzle_atomicity [global|shared::cta] b1024 b32", "[0], #T in:0..3",
     "8.6 sm_100f sm_110f sm_120f"},
    {"tensormap.cp_fenceproxy", "global shared::cta tensormap::generic release $scope sync aligned",
     "[0], [1], #u32 in:128", "8.3 sm_90+"},

    {"st.async", "[weak|cluster] [shared::cluster] $complete [v2|v4] b32|b64|$word|$long|f32|f64",
     "[0], T*vec, [0]", "8.1 sm_90"},
    {"st.async", "[mmio] release gpu|sys [global] $stored", "[0], T", "8.7 sm_100"},
    {"st.bulk", "[weak] [shared::cta]", "[0], u64 in:0..16777216/8, #u64 in:0", "8.6 sm_100"},
    // The manual has this from ISA 9.0, but ptxas 13.0 refuses it.
    {"st.bulk", "[weak] [shared::cta]", "[0], %u32, #u64 in:0", "9.1 sm_100"},
    {"red.async", "relaxed cluster [shared::cluster] $complete add|inc|dec|min|max|$logic $word|u64|b32",
     "[0], T, [0]", "8.1 sm_90"},
    {"red.async", "[mmio] release gpu|sys [global] add $word|$long", "[0], T", "8.7 sm_100"},

    {"mbarrier.init", "[$cta] b64", "[mbarrier], u32 in:1..1048575", "7.0 sm_80"},
    {"mbarrier.inval", "[$cta] b64", "[mbarrier]", "7.0 sm_80"},
    {"mbarrier.expect_tx|mbarrier.complete_tx", "[relaxed] [cta|cluster] [$shared] b64", "[mbarrier], u32", "8.0 sm_90"},
    {"mbarrier.arrive|mbarrier.arrive_drop", "[release|relaxed] [cta|cluster] [$cta] b64",
     "=u64, [mbarrier], u32? in:1..1048575 since 7.8 sm_90", "7.0 sm_80"},
    {"mbarrier.arrive|mbarrier.arrive_drop", "[release|relaxed] [cta|cluster] [$shared] b64",
     "=u64 sink only, [mbarrier], u32? in:1..1048575 since 7.8 sm_90", "7.1 sm_80"},
    {"mbarrier.arrive.expect_tx|mbarrier.arrive_drop.expect_tx", "[release|relaxed] [cta|cluster] [$cta] b64",
     "=u64 sink, [mbarrier], u32", "8.0 sm_90"},
    {"mbarrier.arrive.expect_tx|mbarrier.arrive_drop.expect_tx", "[release|relaxed] [cta|cluster] shared::cluster b64",
     "=u64 sink only, [mbarrier], u32", "8.0 sm_90"},
    {"mbarrier.arrive|mbarrier.arrive_drop", "noComplete [release] [cta] [$cta] b64",
     "=u64 sink, [mbarrier], u32 in:1..1048575", "7.0 sm_80"},
    {"mbarrier.test_wait", "[acquire|relaxed] [cta|cluster] [$cta] b64", "=pred, [mbarrier], u64", "7.0 sm_80"},
    {"mbarrier.test_wait.parity", "[acquire|relaxed] [cta|cluster] [$cta] b64", "=pred, [mbarrier], u32 in:0..1",
     "7.1 sm_80"},
    {"mbarrier.try_wait", "[acquire|relaxed] [cta|cluster] [$cta] b64", "=pred, [mbarrier], u64, u32?", "7.8 sm_90"},
    {"mbarrier.try_wait.parity", "[acquire|relaxed] [cta|cluster] [$cta] b64", "=pred, [mbarrier], u32 in:0..1, u32?",
     "7.8 sm_90"},
    {"mbarrier.pending_count", "b64", "=u32, u64", "7.0 sm_80"},

    {"clusterlaunchcontrol.try_cancel.async", "[shared::cta] $complete [multicast::cluster::all] b128", "[0], [0]",
     "8.6 sm_100"},
    {"clusterlaunchcontrol.query_cancel", "is_canceled pred b128", "=T, T1", "8.6 sm_100"},
    {"clusterlaunchcontrol.query_cancel", "get_first_ctaid v4 b32 b128", "=T*4, T1", "8.6 sm_100"},
    {"clusterlaunchcontrol.query_cancel", "get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z b32 b128",
     "=T, T1", "8.6 sm_100"},

    {"multimem.ld_reduce", "[weak|relaxed|acquire] [$scope] [global] add|min|max|$logic $word|$long|b32|b64|f64",
     "=T, [0]", "8.1 sm_90"},
    {"multimem.ld_reduce",
     "[weak|relaxed|acquire] [$scope] [global] add|min|max [acc::f32|acc::f16] [v2|v4|v8] $packed|f32",
     "=T*vec, [0]", "8.1 sm_90"},
    {"multimem.st", "[weak|relaxed|release] [$scope] [global] $word|$long|b32|b64|f64", "[0], T", "8.1 sm_90"},
    {"multimem.st", "[weak|relaxed|release] [$scope] [global] [v2|v4|v8] f32|$packed", "[0], T*vec", "8.1 sm_90"},
    {"multimem.red", "[relaxed|release] [$scope] [global] add|min|max|$logic $word|$long|b32|b64|f64", "[0], T",
     "8.1 sm_90"},
    {"multimem.red", "[relaxed|release] [$scope] [global] add [v2|v4|v8] f32|$half|$bhalf", "[0], T*vec",
     "8.1 sm_90"},
    {"multimem.cp.async.bulk", "global shared::cta bulk_group [cp_mask]", "[0], [1], u32, b16 if:cp_mask", "9.1 sm_90"},
    {"multimem.cp.reduce.async.bulk",
     "global shared::cta bulk_group add|inc|dec|min|max|$logic [noftz] $word|$long|b32|b64|f32|f64|f16|bf16",
     "[0], [1], u32", "9.1 sm_90"},
};

constexpr Rule asynchronous_rules[] = {
    {"cp.async", "$hint|$prefetch", "7.4"},
    {"cp.async.bulk|multimem.cp.async.bulk", "cp_mask", "8.6 sm_100"},
    {"st.async", "v4 b64|$long|f64", "never"},

    {"clusterlaunchcontrol.try_cancel.async", "multicast::cluster::all", "8.6 sm_100f sm_110f sm_120f"},

    // The types that each reduction takes.
    {"$reductions", "$logic !b32|b64", "never"},
    {"$reductions", "b32|b64 !$logic", "never"},
    {"$reductions", "inc|dec !u32", "never"},
    {"cp.reduce.async.bulk|multimem.ld_reduce|multimem.red", "s64 !min|max", "never"},
    {"$reductions", "f32|f64 !add", "never"},
    {"cp.reduce.async.bulk|red.async", "$complete u64 !add", "never"},
    {"cp.reduce.async.bulk|multimem.cp.reduce.async.bulk", "add f16|bf16 !noftz", "never"},
    {"cp.reduce.async.bulk|multimem.cp.reduce.async.bulk", "noftz !f16|bf16", "never"},
    {"cp.reduce.async.bulk|multimem.cp.reduce.async.bulk", "noftz !add", "never"},

    {"$tensor_copies", "$im2col|im2col_no_offs 1d|2d", "never"},
    {"$tensor_copies", "tile::gather4|tile::scatter4 !2d", "never"},
    {"cp.async.bulk.tensor", "tile::gather4|im2col::w", "8.6 sm_100"},
    {"cp.async.bulk.tensor", "tile::gather4|im2col::w shared::cluster", "8.6 sm_100f sm_110f"},
    {"cp.async.bulk.tensor", "tile::scatter4|im2col::w::128|$group", "8.6 sm_100f sm_110f"},
    {"cp.async.bulk.prefetch.tensor", "tile::gather4|im2col::w|im2col::w::128", "8.6 sm_100f sm_110f"},
    {"tensormap.replace", "", "8.3 sm_90a sm_100f sm_110f sm_120f"},

    {"$mbarriers|cp.async.mbarrier.arrive", "shared::cta", "7.8"},
    {"$mbarriers", "release|acquire|cta", "8.0"},
    {"$mbarriers", "cluster|shared::cluster", "8.0 sm_90"},
    {"$mbarriers|mbarrier.expect_tx|mbarrier.complete_tx", "$sem !cta|cluster", "never"},
    {"$mbarriers|mbarrier.expect_tx|mbarrier.complete_tx", "cta|cluster !$sem", "never"},
    {"$mbarriers", "relaxed", "8.6 sm_90"},

    {"$multimem", "$sem !$scope", "never"},
    {"$multimem", "$scope !$sem", "never"},
    {"$multimem", "f16|bf16|e4m3x2|e5m2x2 !v2|v4|v8", "never"},
    {"$multimem", "$fp8 !v4|v8", "never"},
    {"$multimem", "v8 f32|f16x2|bf16x2|e4m3x4|e5m2x4", "never"},
    {"$multimem", "$fp8|e4m3x2|e5m2x2|e4m3x4|e5m2x4", "8.6 sm_100f sm_110f sm_120a sm_121a"},
    {"multimem.ld_reduce", "acc::f32", "8.2"},
    {"multimem.ld_reduce", "acc::f32|acc::f16 !add", "never"},
    {"multimem.ld_reduce", "acc::f32 !$half|$bhalf", "never"},
    {"multimem.ld_reduce", "acc::f16 f32|$half|$bhalf", "never"},
};
// clang-format on

}  // namespace

Chapter asynchronous_chapter() {
  return {"Asynchronous copies, mbarriers and multimem", asynchronous_forms, asynchronous_rules};
}

}  // namespace ptxemu::isa
