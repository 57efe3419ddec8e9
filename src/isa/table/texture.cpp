// Textures and surfaces. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form texture_forms[] = {
    // After the coordinates come the level or the gradients, then an offset, and then a depth to compare with.
    {"$tex", "2d|1d|a1d|a2d v4|v2 f32|$word|$half f32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, T1 if:level, f32*axes if:grad, f32*axes if:grad, "
     "s32*axes? since 4.3 sm_30, f32? since 4.3 sm_30"},
    {"$tex", "2d|1d|a1d|a2d|3d v4|v2 f32|$word|$half s32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, T1 if:level, f32*axes if:grad, f32*axes if:grad, "
     "s32*axes? since 4.3 sm_30"},
    {"$tex", "3d v4|v2 f32|$word|$half f32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, T1 if:level, f32*axes if:grad, f32*axes if:grad, "
     "s32*axes? since 4.3 sm_30"},
    {"$tex", "cube|acube v4|v2 f32|$word|$half f32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, T1 if:level, f32*axes if:grad, f32*axes if:grad, "
     "f32? since 4.3 sm_30"},
    {"tex|tex.base", "2dms|a2dms v4|v2 f32|$word|$half s32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, s32*axes? since 4.3 sm_30"},
    {"tld4", "r|g|b|a 2d|a2d v4 f32|$word f32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, s32*axes? since 4.3 sm_30, f32? since 4.3 sm_30",
     "2.2 sm_20"},
    {"tld4", "r|g|b|a cube|acube v4 f32|$word f32",
     "=T*vec, |=pred? since 7.1 sm_60, [texture] T1*geom, f32? since 4.3 sm_30", "2.2 sm_20"},
    {"txq", "width|height|depth|normalized_coords b32", "=T, [texture]", "1.5"},
    {"txq", "channel_data_type|channel_order b32", "=T, [texture]", "2.1"},
    {"txq", "array_size b32", "=T, [texture]", "4.1"},
    {"txq", "num_mipmap_levels b32", "=T, [texture]", "4.1 sm_20"},
    {"txq", "num_samples b32", "=T, [texture]", "4.1 sm_30"},
    {"txq", "filter_mode|addr_mode_0|addr_mode_1|addr_mode_2 b32", "=T, [sampler]", "1.5"},
    {"txq", "force_unnormalized_coords b32", "=T, [sampler]", "2.2"},
    {"txq.level", "width|height|depth b32", "=T, [texture], s32", "4.3 sm_30"},
    {"istypep", "texref|samplerref|surfref", "=pred, %u64", "4.0 sm_30"},

    {"suld.b", "$surface [ca|cg|cs|cv] [v2|v4] $bits|b8 $clamp", "=T*vec wide, [surface] s32*geom", "1.5"},
    {"sust.b", "$surface [wb|cg|cs|wt] [v2|v4] $bits|b8 $clamp", "[surface] s32*geom, T*vec wide", "1.5"},
    {"sust.p", "$surface [wb|cg|cs|wt] [v2|v4] b32 $clamp", "[surface] s32*geom, T*vec wide", "2.0 sm_20"},
    {"sured.b", "add 2d|1d|3d $word|u64 $clamp", "[surface] s32*geom, T", "2.0 sm_20"},
    {"sured.b", "min|max 2d|1d|3d $word|$long $clamp", "[surface] s32*geom, T", "2.0 sm_20"},
    {"sured.b", "and|or 2d|1d|3d b32 $clamp", "[surface] s32*geom, T", "2.0 sm_20"},
    {"sured.p", "add|min|max|and|or 2d|1d|3d b32 $clamp", "[surface] s32*geom, T", "2.0 sm_20"},
    {"sured.p", "min|max 2d|1d|3d b64 $clamp", "[surface] s32*geom, T", "2.0 sm_20"},
    {"suq", "width|height|depth b32", "=T, [surface]", "1.5"},
    {"suq", "channel_data_type|channel_order b32", "=T, [surface]", "2.1"},
    {"suq", "array_size b32", "=T, [surface]", "4.1"},
    {"suq", "memory_layout b32", "=T, [surface]", "4.2"},
};

constexpr Rule texture_rules[] = {
    {"tex.base|tex.level|tex.grad", "", "3.1 sm_20"},
    {"$tex", "a1d|a2d", "2.3"},
    {"$tex", "cube", "3.0"},
    {"$tex", "acube", "3.0 sm_20"},
    {"$tex", "2dms|a2dms", "3.2 sm_30"},
    {"$tex", "$half", "4.2 sm_53"},
    {"$tex", "v2 !f16x2", "never"},
    {"$tex", "v4 f16x2", "never"},
    {"tex.grad", "cube|acube", "4.3"},
    {"tld4", "a2d|cube|acube", "4.3 sm_30"},
    {"suld.b|sust.b", "clamp|zero", "2.0"},
    {"suld.b|sust.b", "ca|cg|cs|cv|wb|wt", "2.0 sm_20"},
    {"suld.b|sust.b|sust.p|sured.b|sured.p", "3d|a1d|a2d", "3.0 sm_20"},
    {"sust.p", "a1d|a2d", "4.1 sm_30"},
    {"suld.b|sust.b", "v4 b64", "never"},
    {"sured.b|sured.p", "min|max $long|b64", "8.1 sm_50"},
};
// clang-format on

}  // namespace

Chapter texture_chapter() { return {"Textures and surfaces", texture_forms, texture_rules}; }

}  // namespace ptxemu::isa
