// Moves and conversions. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form conversion_forms[] = {
    {"mov", "$scalar|pred", "=T*vec, T*vec special symbol"},
    {"mov", "v2|v4 $scalar", "=T*vec, T*vec special"},
    {"mov", "b128", "=T, T"},
    {"mov", "b16", "=T, b8*2"},
    {"mov", "b32", "=T, b16*2 special"},
    {"mov", "b32", "=T, b8*4"},
    {"mov", "b64", "=T, b32*2 special"},
    {"mov", "b64", "=T, b16*4 special"},
    {"mov", "b128", "=T, b64*2 special"},
    {"mov", "b128", "=T, b32*4 special"},
    {"mov", "b16", "=b8*2, T special symbol"},
    {"mov", "b32", "=b16*2, T special symbol"},
    {"mov", "b32", "=b8*4, T special symbol"},
    {"mov", "b64", "=b32*2, T special symbol"},
    {"mov", "b64", "=b16*4, T special symbol"},
    {"mov", "b128", "=b64*2, T"},
    {"mov", "b128", "=b32*4, T"},

    // Between integers, .sat is legal only where the result can overflow.
    {"cvt", "$int|$byte $int|$byte", "=T wide, T1 wide special"},
    {"cvt", "sat $uint|u8 $sint|s8", "=T wide, T1 wide special"},
    {"cvt", "sat $byte $int", "=T wide, T1 wide special"},
    {"cvt", "sat u16|s16 $word|$long", "=T wide, T1 wide special"},
    {"cvt", "sat $word $long", "=T wide, T1 wide special"},
    {"cvt", "sat s8 u8", "=T wide, T1 wide special"},
    {"cvt", "sat s16 u16", "=T wide, T1 wide special"},
    {"cvt", "sat s32 u32", "=T wide, T1 wide special"},
    {"cvt", "sat s64 u64", "=T wide, T1 wide special"},

    {"cvt", "$rnd [ftz] [sat] f32|f64|f16 $int|$byte", "=T wide, T1 wide"},
    {"cvt", "$irnd [ftz] [sat] $int|$byte f32|f64|f16", "=T wide, T1 wide"},
    {"cvt", "[$irnd] [ftz] [sat] f32 f32", "=T wide, T1 wide"},
    {"cvt", "[$irnd] [sat] f64 f64", "=T wide, T1 wide"},
    {"cvt", "[$irnd] [sat] f16 f16", "=T wide, T1 wide"},
    {"cvt", "[ftz] [sat] f32|f64 f16", "=T wide, T1 wide"},
    {"cvt", "[ftz] [sat] f64 f32", "=T wide, T1 wide"},
    {"cvt", "$rnd [ftz] [sat] f32|f16 f64", "=T wide, T1 wide"},
    {"cvt", "$rnd [ftz] [sat] f16 f32", "=T wide, T1 wide"},
    {"cvt", "rn|rz [relu] [satfinite] f16 f32", "=T wide, T1 wide"},
    {"cvt", "rn|rz [relu] [satfinite] f16x2 f32", "=T wide, T1 wide, T1 wide", "7.0 sm_80"},

    {"cvt", "rn|rz [relu] [satfinite] bf16 f32", "=T, T1"},
    {"cvt", "rn|rz [relu] [satfinite] bf16x2 f32", "=T, T1, T1", "7.0 sm_80"},
    {"cvt", "$rnd [ftz] bf16 f32", "=T, T1"},
    {"cvt", "[$rnd] f32 bf16", "=T, T1", "7.1 sm_80"},
    {"cvt", "[$rnd] ftz f32 bf16", "=T, T1", "7.8 sm_90"},
    {"cvt", "$rnd bf16 $int|$byte|f64", "=T, T1", "7.8 sm_90"},
    {"cvt", "$irnd $int|$byte bf16", "=T, T1", "7.8 sm_90"},
    {"cvt", "[$irnd] bf16 bf16", "=T, T1", "7.8 sm_90"},
    {"cvt", "[$rnd] bf16 f16", "=T, T1", "7.8 sm_90"},
    {"cvt", "[$rnd] f16 bf16", "=T, T1", "7.8 sm_90"},
    {"cvt", "[$rnd] f64 bf16", "=T, T1", "7.8 sm_90"},
    {"cvt", "rna [satfinite] tf32 f32", "=T, T1", "7.0 sm_80"},
    {"cvt", "rn|rz [relu] [satfinite] tf32 f32", "=T, T1", "7.8 sm_90"},

    {"cvt", "rn satfinite [relu] e4m3x2|e5m2x2 f32", "=T, T1, T1", "7.8 sm_89"},
    {"cvt", "rn satfinite [relu] e4m3x2|e5m2x2 f16x2", "=T, T1", "7.8 sm_89"},
    {"cvt", "rn [relu] f16x2 e4m3x2|e5m2x2", "=T, T1", "7.8 sm_89"},
    {"cvt", "rn satfinite [relu] e2m1x2|e2m3x2|e3m2x2 f32", "=T, T1, T1", "8.6 sm_100f sm_110f sm_120f"},
    {"cvt", "rn [relu] f16x2 e2m1x2|e2m3x2|e3m2x2", "=T, T1", "8.6 sm_100f sm_110f sm_120f"},
    {"cvt", "rz|rp [satfinite] ue8m0x2 f32", "=T, T1, T1", "8.6 sm_100f sm_110f sm_120f"},
    {"cvt", "rz|rp [satfinite] ue8m0x2 bf16x2", "=T, T1", "8.6 sm_100f sm_110f sm_120f"},
    {"cvt", "rn bf16x2 ue8m0x2", "=T, T1", "8.6 sm_100f sm_110f sm_120f"},
    {"cvt", "rs [relu] [satfinite] f16x2|bf16x2 f32", "=T, T1, T1, %b32", "8.7 sm_100a sm_103a"},
    {"cvt", "rs [relu] satfinite e4m3x4|e5m2x4|e2m1x4|e2m3x4|e3m2x4 f32", "=T, T1*4, %b32", "8.7 sm_100a sm_103a"},
    {"cvt", "rn satfinite [relu] e4m3x2|e5m2x2 bf16x2", "=T, T1", "9.1 sm_100f sm_110f sm_120f"},
    {"cvt", "rn satfinite [relu] e2m1x2|e2m3x2|e3m2x2 f16x2|bf16x2", "=T, T1", "9.1 sm_100f sm_110f sm_120f"},
    {"cvt", "rn [relu] [satfinite] [scaled::n2::ue8m0] bf16x2 e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2",
     "=T, T1, ue8m0x2 if:scaled::n2::ue8m0", "9.2 sm_100f sm_110f sm_120f"},
    {"cvt", "rn satfinite [relu] [scaled::n2::ue8m0] s2f6x2 f32", "=T, T1, T1, ue8m0x2 if:scaled::n2::ue8m0",
     "9.1 sm_100a sm_103a sm_110a sm_120a sm_121a"},
    {"cvt", "rn satfinite [relu] [scaled::n2::ue8m0] s2f6x2 bf16x2", "=T, T1, ue8m0x2 if:scaled::n2::ue8m0",
     "9.1 sm_100a sm_103a sm_110a sm_120a sm_121a"},
    {"cvt", "rn [satfinite] [relu] [scaled::n2::ue8m0] bf16x2 s2f6x2", "=T, T1, ue8m0x2 if:scaled::n2::ue8m0",
     "9.1 sm_100a sm_103a sm_110a sm_120a sm_121a"},

    {"cvt.pack", "sat u16|s16 s32", "=u32, T1, T1", "6.5 sm_72"},
    {"cvt.pack", "sat $byte s32 b32", "=u32, T1, T1, T2", "6.5 sm_72"},
    {"cvt.pack", "sat u4|s4|u2|s2 s32 b32", "=u32, T1, T1, T2", "6.5 sm_75"},
};

constexpr Rule conversion_rules[] = {
    {"mov", "b128", "8.3 sm_70"},
    {"mov", "v4 b64|$long|f64", "never"},
    {"cvt", "ftz !f32", "never"},
    {"cvt", "relu|bf16", "7.0 sm_80"},
    {"cvt", "ftz $long|f64", "1.5"},

    {"cvt", "satfinite $half|$bhalf|tf32 !e4m3x2|e5m2x2", "8.1 sm_70"},
    {"cvt", "rn|rz satfinite tf32", "8.6 sm_100"},
    {"cvt", "e4m3x2|e5m2x2", "8.1 below sm_90"},
};
// clang-format on

}  // namespace

Chapter conversion_chapter() { return {"Moves and conversions", conversion_forms, conversion_rules}; }

}  // namespace ptxemu::isa
