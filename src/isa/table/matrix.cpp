// Matrices. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form matrix_forms[] = {
    {"wmma.load.a", "sync [aligned] $layout $wmma [global|$cta] f16|bf16|$byte", "=R*A, [0], u32?"},
    {"wmma.load.b", "sync [aligned] $layout $wmma [global|$cta] f16|bf16|$byte", "=R*B, [0], u32?"},
    {"wmma.load.c", "sync [aligned] $layout $wmma [global|$cta] f32|f16|s32", "=R*C, [0], u32?"},
    {"wmma.store.d", "sync [aligned] $layout $wmma [global|$cta] f32|f16|s32", "[0], R*C, u32?"},
    {"wmma.load.a|wmma.load.b", "sync [aligned] $layout m16n16k8 [global|$cta] tf32", "=R*A, [0], u32?"},
    {"wmma.load.c", "sync [aligned] $layout m16n16k8 [global|$cta] f32", "=R*C, [0], u32?"},
    {"wmma.store.d", "sync [aligned] $layout m16n16k8 [global|$cta] f32", "[0], R*C, u32?"},
    {"wmma.load.a|wmma.load.b", "sync [aligned] $layout m8n8k4 [global|$cta] f64", "=R*A, [0], u32?"},
    {"wmma.load.c", "sync [aligned] $layout m8n8k4 [global|$cta] f64", "=R*C, [0], u32?"},
    {"wmma.store.d", "sync [aligned] $layout m8n8k4 [global|$cta] f64", "[0], R*C, u32?"},
    {"wmma.load.a", "sync [aligned] row m8n8k32 [global|$cta] u4|s4", "=R*A, [0], u32?"},
    {"wmma.load.b", "sync [aligned] col m8n8k32 [global|$cta] u4|s4", "=R*B, [0], u32?"},
    {"wmma.load.a", "sync [aligned] row m8n8k128 [global|$cta] b1", "=R*A, [0], u32?"},
    {"wmma.load.b", "sync [aligned] col m8n8k128 [global|$cta] b1", "=R*B, [0], u32?"},
    {"wmma.load.c", "sync [aligned] $layout m8n8k32|m8n8k128 [global|$cta] s32", "=R*C, [0], u32?"},
    {"wmma.store.d", "sync [aligned] $layout m8n8k32|m8n8k128 [global|$cta] s32", "[0], R*C, u32?"},
    {"wmma.mma", "sync [aligned] $layout $layout $wmma f32|f16 f32|f16 [satfinite]", "=R*C, f16x2*8, f16x2*8, R1*C"},
    {"wmma.mma", "sync [aligned] $layout $layout $wmma s32 u8 u8 s32 [satfinite]", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] $layout $layout $wmma s32 s8 s8 s32 [satfinite]", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] $layout $layout $wmma f32 bf16 bf16 f32", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] $layout $layout m16n16k8 f32 tf32 tf32 f32", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] $layout $layout m8n8k4 [$rnd] f64 f64 f64 f64", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] row col m8n8k32 s32 u4 u4 s32 [satfinite]", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "sync [aligned] row col m8n8k32 s32 s4 s4 s32 [satfinite]", "=R*C, R1*A, R2*B, R3*C"},
    {"wmma.mma", "xor|and popc sync [aligned] row col m8n8k128 s32 b1 b1 s32", "=R*C, R1*A, R2*B, R3*C"},

    {"mma", "sync aligned m8n8k4 $layout $layout f32 f16 f16 f32|f16", "=R*C, R1*A, R2*B, R3*C", "6.4 sm_70"},
    {"mma", "sync aligned m8n8k4 $layout $layout f16 f16 f16 f16", "=R*C, R1*A, R2*B, R3*C", "6.4 sm_70"},
    {"mma", "sync aligned m16n8k8|m16n8k16 row col f32 f16 f16 f32", "=R*C, R1*A, R2*B, R3*C", "6.5 sm_75"},
    {"mma", "sync aligned m16n8k8|m16n8k16 row col f16 f16 f16 f16", "=R*C, R1*A, R2*B, R3*C", "6.5 sm_75"},
    {"mma", "sync aligned m16n8k8|m16n8k16 row col f32 bf16 bf16 f32", "=R*C, R1*A, R2*B, R3*C", "7.0 sm_80"},
    {"mma", "sync aligned m16n8k4|m16n8k8 row col f32 tf32 tf32 f32", "=R*C, R1*A, R2*B, R3*C", "7.0 sm_80"},
    {"mma", "sync aligned m8n8k4 row col [$rnd] f64 f64 f64 f64", "=R*C, R1*A, R2*B, R3*C", "7.0 sm_80"},
    {"mma", "sync aligned m16n8k4|m16n8k8|m16n8k16 row col [$rnd] f64 f64 f64 f64", "=R*C, R1*A, R2*B, R3*C",
     "7.8 sm_90"},
    {"mma", "sync aligned m8n8k16|m16n8k16|m16n8k32 row col [satfinite] s32 $byte $byte s32",
     "=R*C, R1*A, R2*B, R3*C", "6.5 sm_75"},
    {"mma", "sync aligned m8n8k32|m16n8k32|m16n8k64 row col [satfinite] s32 u4|s4 u4|s4 s32",
     "=R*C, R1*A, R2*B, R3*C", "6.5 sm_75"},
    {"mma", "sync aligned m8n8k128|m16n8k128|m16n8k256 row col s32 b1 b1 s32 xor|and popc",
     "=R*C, R1*A, R2*B, R3*C", "7.0 sm_75"},
    {"mma", "sync aligned m16n8k32|m16n8k16 row col f32 $fp8 $fp8 f32", "=R*C, R1*A, R2*B, R3*C", "8.4 sm_89"},
    {"mma", "sync aligned m16n8k32|m16n8k16 row col f16 $fp8 $fp8 f16", "=R*C, R1*A, R2*B, R3*C", "8.7 sm_89"},
    {"mma", "sync aligned m16n8k32 row col kind::f8f6f4 f32 $tiny $tiny f32", "=R*C, R1*A, R2*B, R3*C"},
    {"mma", "sync aligned m16n8k32 row col kind::f8f6f4 f16 $tiny $tiny f16", "=R*C, R1*A, R2*B, R3*C"},
    {"mma", "sync aligned m16n8k32 row col kind::mxf8f6f4 block_scale [scale_vec::1X] f32 $tiny $tiny f32 ue8m0",
     "=R*C, R1*A, R2*B, R3*C, b32*1, u16*2, b32*1, u16*2"},
    {"mma", "sync aligned m16n8k64 row col kind::mxf4|kind::mxf4nvf4 block_scale [scale_vec::2X|scale_vec::4X] "
     "f32 e2m1 e2m1 f32 ue8m0|ue4m3", "=R*C, R1*A, R2*B, R3*C, b32*1, u16*2, b32*1, u16*2"},

    // The last literal picks the threads that hold the metadata.
    {"mma", "$sp sync aligned m16n8k16|m16n8k32 row col f32 f16 f16 f32", "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..3"},
    {"mma", "$sp sync aligned m16n8k16|m16n8k32 row col f16 f16 f16 f16", "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..3"},
    {"mma", "$sp sync aligned m16n8k16|m16n8k32 row col f32 bf16 bf16 f32",
     "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..3"},
    {"mma", "$sp sync aligned m16n8k8|m16n8k16 row col f32 tf32 tf32 f32", "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..3"},
    {"mma", "$sp sync aligned m16n8k32|m16n8k64 row col [satfinite] s32 $byte $byte s32",
     "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..1"},
    {"mma", "$sp sync aligned m16n8k64|m16n8k128 row col [satfinite] s32 u4|s4 u4|s4 s32",
     "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0..1"},
    {"mma", "$sp sync aligned m16n8k64 row col f32 $fp8 $fp8 f32", "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0",
     "8.4 sm_89"},
    {"mma", "sp::ordered_metadata sync aligned m16n8k64 row col kind::f8f6f4 f32 $tiny $tiny f32",
     "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0"},
    {"mma", "sp::ordered_metadata sync aligned m16n8k64 row col kind::f8f6f4 f16 $tiny $tiny f16",
     "=R*C, R1*A, R2*B, R3*C, b32, #u32 in:0"},
    {"mma", "sp::ordered_metadata sync aligned m16n8k64 row col kind::mxf8f6f4 block_scale [scale_vec::1X] "
     "f32 $tiny $tiny f32 ue8m0", "=R*C, R1*A, R2*B, R3*C, b32*1, #u32 in:0, b32*1, u16*2, b32*1, u16*2"},
    {"mma", "sp::ordered_metadata sync aligned m16n8k128 row col kind::mxf4|kind::mxf4nvf4 block_scale "
     "[scale_vec::2X|scale_vec::4X] f32 e2m1 e2m1 f32 ue8m0|ue4m3",
     "=R*C, R1*A, R2*B, R3*C, b32*1, #u32 in:0, b32*1, u16*2, b32*1, u16*2", "8.7 sm_120a sm_121a"},

    {"ldmatrix", "sync aligned m8n8 x1|x2|x4 [trans] [$cta] b16", "=b32*num, [0]", "6.5 sm_75"},
    {"ldmatrix", "sync aligned m16n16 x1|x2 trans [$cta] b8", "=b32*num, [0]", "8.6 sm_100f sm_110f sm_120f"},
    {"ldmatrix", "sync aligned m16n16 x1|x2 trans [$cta] b8x16 b6x16_p32|b4x16_p64", "=b32*num, [0]",
     "8.6 sm_100f sm_110f sm_120f"},
    {"ldmatrix", "sync aligned m8n16 x1|x2|x4 [$cta] b8x16 b6x16_p32|b4x16_p64", "=b32*num, [0]",
     "8.6 sm_100f sm_110f sm_120f"},
    {"stmatrix", "sync aligned m8n8 x1|x2|x4 [trans] [$cta] b16", "[0], b32*num", "7.8 sm_90"},
    {"stmatrix", "sync aligned m16n8 x1|x2|x4 trans [$cta] b8", "[0], b32*num", "8.6 sm_100f sm_110f sm_120f"},
    {"movmatrix", "sync aligned m8n8 trans b16", "=b32, %b32", "7.8 sm_75"},

    // Matrix A is a descriptor, or else a fragment, which cannot be transposed.
    {"wgmma.mma_async", "[sp] sync aligned m64n#k16|m64n#k32 f32|f16 f16|bf16 f16|bf16",
     "+R*C, u64, u64, b32 if:sp, #u32 in:0..1 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1, #s32 in:0..1, #s32 in:0..1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n#k16|m64n#k32 f32|f16 f16|bf16 f16|bf16",
     "+R*C, R1*4, u64, b32 if:sp, #u32 in:0..1 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1, #s32 in:0..1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n#k8|m64n#k16 f32 tf32 tf32",
     "+R*C, u64, u64, b32 if:sp, #u32 in:0..1 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n#k8|m64n#k16 f32 tf32 tf32",
     "+R*C, R1*4, u64, b32 if:sp, #u32 in:0..1 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n#k32|m64n#k64 f32|f16 $fp8 $fp8",
     "+R*C, u64, u64, b32 if:sp, #u32 in:0 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n#k32|m64n#k64 f32|f16 $fp8 $fp8",
     "+R*C, R1*4, u64, b32 if:sp, #u32 in:0 if:sp, pred, #s32 in:-1|1, #s32 in:-1|1"},
    {"wgmma.mma_async", "[sp] sync aligned m64n@k32|m64n@k64 [satfinite] s32 $byte $byte",
     "+R*C, u64, u64, b32 if:sp, #u32 in:0 if:sp, pred"},
    {"wgmma.mma_async", "[sp] sync aligned m64n@k32|m64n@k64 [satfinite] s32 $byte $byte",
     "+R*C, R1*4, u64, b32 if:sp, #u32 in:0 if:sp, pred"},
    {"wgmma.mma_async", "sync aligned m64n@k256 s32 b1 b1 and popc", "+R*C, u64, u64, pred"},
    {"wgmma.mma_async", "sync aligned m64n@k256 s32 b1 b1 and popc", "+R*C, R1*4, u64, pred"},
    {"wgmma.fence|wgmma.commit_group", "sync aligned", "", "8.0 sm_90a"},
    {"wgmma.wait_group", "sync aligned", "#u32 in:0..2147483647", "8.0 sm_90a"},
};

constexpr Rule matrix_rules[] = {
    {"$wmma_moves|wmma.mma", "", "6.0 sm_70"},
    {"$wmma_moves|wmma.mma", "m8n32k16|m32n8k16", "6.1"},
    {"$wmma_moves|wmma.mma", "aligned", "6.3"},
    {"$wmma_moves|wmma.mma", "!aligned", "until 6.3", ".aligned modifier required for instruction '{}'"},
    {"$wmma_moves|wmma.mma", "m8n8k32|m8n8k128|m16n16k8|m8n8k4 !aligned", "never"},
    {"$wmma_moves|wmma.mma", "$byte|s32", "6.3 sm_72"},
    {"$wmma_moves|wmma.mma", "m8n8k32|m8n8k128", "6.3 sm_75"},
    {"$wmma_moves|wmma.mma", "bf16|m16n16k8|f64", "7.0 sm_80"},
    {"$wmma_moves|ldmatrix", "shared::cta", "7.8"},
    {"wmma.mma", "satfinite f32|f16", "until 6.5",
     "Instruction '{}' with '.satfinite' is not supported starting from PTX ISA version 6.5"},
    {"wmma.mma|mma", "and", "7.1 sm_80"},

    {"mma", "m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256", "7.0 sm_80"},
    {"mma", "m16n8k16 $fp8", "8.7"},
    {"mma", "$sp", "7.1 sm_80"},
    {"mma", "sp::ordered_metadata", "8.5"},
    {"mma", "kind::f8f6f4", "8.6 sm_100f sm_110f sm_120f"},
    {"mma", "e3m2|e2m3|e2m1|block_scale", "8.7 sm_120f"},
    {"mma", "kind::f8f6f4 f16", "8.7"},
    {"mma", "kind::mxf4 scale_vec::4X|ue4m3", "never"},
    {"mma", "kind::mxf4nvf4 !scale_vec::2X|scale_vec::4X", "never"},
    {"mma", "scale_vec::2X ue4m3", "never"},
    {"mma", "scale_vec::4X ue8m0", "9.1"},

    // A sparse shape is twice as deep as the dense one.
    {"wgmma.mma_async", "", "8.0 sm_90a"},
    {"wgmma.mma_async", "sp", "8.2"},
    {"wgmma.mma_async", "u8 s8", "8.4"},
    {"wgmma.mma_async", "bf16 f16", "never"},
    {"wgmma.mma_async", "sp m64n#k8", "never"},
    {"wgmma.mma_async", "sp m64n#k16 f16|bf16", "never"},
    {"wgmma.mma_async", "sp m64n#k32 $fp8|$byte", "never"},
    {"wgmma.mma_async", "m64n#k16 tf32 !sp", "never"},
    {"wgmma.mma_async", "m64n#k32 !$fp8|$byte|sp", "never"},
    {"wgmma.mma_async", "m64n#k64 !sp", "never"},
};
// clang-format on

}  // namespace

Chapter matrix_chapter() { return {"Matrices", matrix_forms, matrix_rules}; }

}  // namespace ptxemu::isa
