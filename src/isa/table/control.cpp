// Control flow, barriers and warps. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form control_forms[] = {
    {"bra", "[uni]", "label"},
    {"brx.idx", "[uni]", "u32, labels", "6.0 sm_30"},
    // The operands of a call follow from its callee.
    {"call", "[uni]", ""},
    {"ret", "[uni]", ""},
    {"exit|trap", "", ""},
    {"brkpt", "", "", "sm_11"},
    {"nanosleep", "u32", "T", "6.2 sm_70"},
    {"pmevent", "", "#u32 in:0..15", "1.4"},
    {"pmevent.mask", "", "#u32 in:0..65535", "3.0 sm_20"},
    {"griddepcontrol", "wait|launch_dependents", "", "7.8 sm_90"},
    {"setmaxnreg.inc|setmaxnreg.dec", "sync aligned u32", "#T in:24..256/8", "8.0 sm_90a sm_100f sm_110f sm_120f"},

    {"bar|bar.cta", "sync", "u32 in:0..15, u32? in:0..2147483647/32"},
    {"bar.arrive|bar.cta.arrive", "", "u32 in:0..15, u32 in:32..2147483647/32", "2.0 sm_20"},
    {"bar.red|bar.cta.red", "popc u32", "=T, u32 in:0..15, u32? in:0..2147483647/32, pred", "2.0 sm_20"},
    {"bar.red|bar.cta.red", "and|or pred", "=T, u32 in:0..15, u32? in:0..2147483647/32, pred", "2.0 sm_20"},
    {"barrier|barrier.cta", "sync [aligned]", "u32 in:0..15, u32? in:0..2147483647/32", "6.0 sm_30"},
    {"barrier.arrive|barrier.cta.arrive", "[aligned]", "u32 in:0..15, u32 in:32..2147483647/32", "6.0 sm_30"},
    {"barrier.red|barrier.cta.red", "popc [aligned] u32", "=T, u32 in:0..15, u32? in:0..2147483647/32, pred",
     "6.0 sm_30"},
    {"barrier.red|barrier.cta.red", "and|or [aligned] pred", "=T, u32 in:0..15, u32? in:0..2147483647/32, pred",
     "6.0 sm_30"},
    {"bar.warp", "sync", "u32", "6.0 sm_30"},
    {"barrier.cluster.arrive", "[release|relaxed] [aligned]", "", "7.8 sm_90"},
    {"barrier.cluster.wait", "[acquire] [aligned]", "", "7.8 sm_90"},

    {"shfl", "[sync] up|down|bfly|idx b32", "=T, |=pred? sink, T, T, T, u32 if:sync", "3.0 sm_30"},
    {"vote", "[sync] all|any|uni pred", "=T, pred, u32 if:sync", "1.2 sm_12"},
    {"vote", "[sync] ballot b32", "=T, pred, u32 if:sync", "2.0 sm_20"},
    {"match", "any sync b32|b64", "=u32, T, u32", "6.0 sm_70"},
    {"match", "all sync b32|b64", "=u32 sink, |=pred? sink, T, u32", "6.0 sm_70"},
    {"activemask", "b32", "=T", "6.2 sm_30"},
    {"redux", "sync add|min|max $word", "=T, T, u32", "7.0 sm_80"},
    {"redux", "sync $logic b32", "=u32, u32, u32", "7.0 sm_80"},
    {"redux", "sync min|max [abs] [NaN] f32", "=T, T, u32", "8.6 sm_100f"},
    {"elect", "sync", "=u32 sink, |=pred, u32", "8.0 sm_90"},
};

constexpr Rule control_rules[] = {
    {"bar.cta|bar.cta.arrive|bar.cta.red|barrier.cta|barrier.cta.arrive|barrier.cta.red", "", "7.8 sm_20"},
    {"barrier.cluster.arrive|barrier.cluster.wait", "$sem", "8.0"},
    {"shfl|vote", "sync", "6.0 sm_30"},
    {"shfl|vote", "!sync", "until 6.4 sm_70",
     "Instruction '{}' without '.sync' is not supported on .target sm_70 and higher from PTX ISA version 6.4"},
};
// clang-format on

}  // namespace

Chapter control_chapter() { return {"Control flow, barriers and warps", control_forms, control_rules}; }

}  // namespace ptxemu::isa
