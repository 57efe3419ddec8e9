// Tensor memory. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form tensor_memory_forms[] = {
    {"tcgen05.alloc", "$group sync aligned [shared::cta] b32", "[0], u32 in:32|64|128|256|512"},
    {"tcgen05.dealloc", "$group sync aligned b32", "u32, u32 in:32|64|128|256|512"},
    {"tcgen05.relinquish_alloc_permit", "$group sync aligned", ""},
    {"tcgen05.ld", "sync aligned 32x32b|16x64b|16x128b|16x256b|16x32bx2 $num [pack::16b] b32",
     "=T*num, [tmem], #u32 if:16x32bx2"},
    {"tcgen05.ld.red", "sync aligned 32x32b|16x32bx2 $num min|max [abs] [NaN] f32|$word",
     "=T*num, =T, [tmem], #u32 if:16x32bx2", "8.8 sm_103f sm_110f"},
    {"tcgen05.st", "sync aligned 32x32b|16x64b|16x128b|16x256b|16x32bx2 $num [unpack::16b] b32",
     "[tmem], #u32 if:16x32bx2, T*num"},
    {"tcgen05.wait::ld|tcgen05.wait::st", "sync aligned", ""},
    {"tcgen05.cp", "$group 128x256b|4x256b|128x128b [b8x16] [b6x16_p32|b4x16_p64]", "[tmem], u64"},
    {"tcgen05.cp", "$group 64x128b warpx2::02_13|warpx2::01_23 [b8x16] [b6x16_p32|b4x16_p64]", "[tmem], u64"},
    {"tcgen05.cp", "$group 32x128b warpx4 [b8x16] [b6x16_p32|b4x16_p64]", "[tmem], u64"},
    {"tcgen05.shift", "$group down", "[tmem]", "8.6 sm_100a sm_103a sm_110a"},
    {"tcgen05.fence::before_thread_sync|tcgen05.fence::after_thread_sync", "", ""},
    {"tcgen05.commit", "$group mbarrier::arrive::one [shared::cluster] [multicast::cluster] b64",
     "[0], u16 if:multicast::cluster"},

    // Matrix A is a descriptor, or else in tensor memory.
    {"tcgen05.mma", "[sp] $group $kind [$collect_a]",
     "[tmem], u64, u64, [tmem] if:sp, u32, b32*lanes?, pred, #u32? in:0..15 if:kind::f16|kind::tf32 since sm_100f"},
    {"tcgen05.mma", "[sp] $group $kind [ashift] [$collect_a]",
     "[tmem], [tmem], u64, [tmem] if:sp, u32, b32*lanes?, pred, #u32? in:0..15 if:kind::f16|kind::tf32 since sm_100f"},
    {"tcgen05.mma", "[sp] $group kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4 block_scale [$scale_vec] [$collect_a]",
     "[tmem], u64, u64, [tmem] if:sp, u32, [tmem], [tmem], pred"},
    {"tcgen05.mma", "[sp] $group kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4 block_scale [$scale_vec] [$collect_a]",
     "[tmem], [tmem], u64, [tmem] if:sp, u32, [tmem], [tmem], pred"},
    {"tcgen05.mma.ws", "[sp] cta_group::1 $kind [$collect_b]", "[tmem], u64, u64, [tmem] if:sp, u32, pred, u64?"},
    {"tcgen05.mma.ws", "[sp] cta_group::1 $kind [$collect_b]", "[tmem], [tmem], u64, [tmem] if:sp, u32, pred, u64?"},
};

constexpr Rule tensor_memory_rules[] = {
    {"tcgen05.alloc|tcgen05.dealloc|tcgen05.relinquish_alloc_permit|tcgen05.ld|tcgen05.st|tcgen05.wait::ld|"
     "tcgen05.wait::st|tcgen05.cp|tcgen05.fence::before_thread_sync|tcgen05.fence::after_thread_sync|"
     "tcgen05.commit|tcgen05.mma|tcgen05.mma.ws", "", "8.6 sm_100f sm_110f"},
    {"tcgen05.ld|tcgen05.st", "16x128b|16x256b x128", "never"},
    {"tcgen05.ld|tcgen05.st", "16x256b x64", "never"},
    {"tcgen05.ld.red", "x1 min|max", "never"},
    {"tcgen05.ld.red", "abs|NaN !f32", "never"},
    {"tcgen05.cp", "b8x16 !b6x16_p32|b4x16_p64", "never"},
    {"tcgen05.cp", "b6x16_p32|b4x16_p64 !b8x16", "never"},
    {"tcgen05.mma|tcgen05.mma.ws", "kind::i8", "8.6 sm_100a sm_110a"},
    {"tcgen05.mma", "ashift collector::a::fill|collector::a::use", "never"},
    {"tcgen05.mma", "sp kind::mxf4|kind::mxf4nvf4", "8.6 sm_100a sm_103a sm_110a"},
    {"tcgen05.mma", "kind::mxf4nvf4", "8.7"},
    {"tcgen05.mma", "scale_vec::1X|scale_vec::2X|scale_vec::4X", "8.6 sm_100a sm_103a sm_110a"},
    {"tcgen05.mma", "block_scale !scale_vec::1X|scale_vec::2X|scale_vec::4X", "8.8"},
    {"tcgen05.mma", "kind::mxf8f6f4 scale_vec::2X|scale_vec::4X|block16", "never"},
    {"tcgen05.mma", "kind::mxf4 scale_vec::1X|scale_vec::4X|block16", "never"},
    {"tcgen05.mma", "kind::mxf4nvf4 !scale_vec::2X|scale_vec::4X|block16|block32", "never"},
};
// clang-format on

}  // namespace

Chapter tensor_memory_chapter() { return {"Tensor memory", tensor_memory_forms, tensor_memory_rules}; }

}  // namespace ptxemu::isa
