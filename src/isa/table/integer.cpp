// Integers, logic and comparison. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form integer_forms[] = {
    {"add|sub", "$int", "=T, T, T"},
    {"add|sub", "sat s32", "=T, T, T"},
    {"add", "u16x2|s16x2", "=T, T, T", "8.0 sm_90"},
    {"mul.lo|mul.hi", "$int", "=T, T, T"},
    {"mul.wide", "$word|u16|s16", "=W, T, T"},
    {"mad.lo|mad.hi", "$int", "=T, T, T, T"},
    {"mad.hi|mad24.hi", "sat s32", "=T, T, T, T"},
    {"mad.wide", "$word|u16|s16", "=W, T, T, W"},
    {"mul24.lo|mul24.hi", "$word", "=T, T, T"},
    {"mad24.lo|mad24.hi", "$word", "=T, T, T, T"},
    {"sad", "$int", "=T, T, T, T"},
    {"div|rem|min|max", "$int", "=T, T, T"},
    {"min|max", "u16x2|s16x2", "=T, T, T", "8.0 sm_90"},
    {"min|max", "relu s32|s16x2", "=T, T, T", "8.0 sm_90"},
    {"abs|neg", "$sint", "=T, T"},
    {"dp4a|dp2a.lo|dp2a.hi", "$word $word", "=u32, T, T1, u32", "5.0 sm_61"},

    {"add", "cc $word|$long", "=T, T, T", "1.2"},
    {"sub", "cc $word|$long", "=T, T, T", "1.3"},
    {"addc", "[cc] $word|$long", "=T, T, T", "1.2"},
    {"subc", "[cc] $word|$long", "=T, T, T", "1.3"},
    {"mad.lo|mad.hi", "cc $word|$long", "=T, T, T, T", "3.0 sm_20"},
    {"madc.lo|madc.hi", "[cc] $word|$long", "=T, T, T, T", "3.0 sm_20"},

    {"popc|clz", "b32|b64", "=u32, T", "2.0 sm_20"},
    {"bfind", "[shiftamt] $word|$long", "=u32, T", "2.0 sm_20"},
    {"fns", "b32", "=T, T, T, T", "6.0 sm_30"},
    {"brev", "b32|b64", "=T, T", "2.0 sm_20"},
    {"bfe", "$word|$long", "=T, T, u32 in:0..255, u32 in:0..255", "2.0 sm_20"},
    {"bfi", "b32|b64", "=T, T, T, u32 in:0..255, u32 in:0..255", "2.0 sm_20"},
    {"szext", "clamp|wrap $word", "=T, T, u32", "7.6 sm_70"},
    {"bmsk", "clamp|wrap b32", "=T, u32, u32", "7.6 sm_70"},
    {"prmt", "b32 [f4e|b4e|rc8|ecl|ecr|rc16]", "=T, T, T, T", "2.0 sm_20"},

    {"and|or|xor", "$bits|pred", "=T, T, T"},
    {"not", "$bits|pred", "=T, T"},
    {"cnot", "$bits", "=T, T"},
    {"lop3", "b32", "=T, T, T, T, #b32", "4.3 sm_50"},
    {"lop3", "or|and b32", "=T sink, |=pred, T, T, T, #b32, pred", "8.2 sm_70"},
    {"shl", "$bits", "=T, T, u32"},
    {"shr", "$bits|$int", "=T, T, u32"},
    {"shf.l|shf.r", "clamp|wrap b32", "=T, T, T, u32", "3.1 sm_32"},

    {"setp", "eq|ne [$logic] $bits", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"setp", "$order [$logic] $sint", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"setp", "$ucmp [$logic] $uint", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"set", "eq|ne [$logic] $word|f32|f16|bf16 $bits", "=T, T1, T1, pred if:$logic"},
    {"set", "$order [$logic] $word|f32|f16|bf16 $sint", "=T, T1, T1, pred if:$logic"},
    {"set", "$ucmp [$logic] $word|f32|f16|bf16 $uint", "=T, T1, T1, pred if:$logic"},
    {"selp", "$scalar", "=T, T, T, pred"},
    {"slct", "$scalar s32", "=T, T, T, T1"},
};

constexpr Rule integer_rules[] = {
    {"add|sub|addc|subc|mad.lo|mad.hi|madc.lo|madc.hi", "cc $long", "4.3 sm_20"},
};
// clang-format on

}  // namespace

Chapter integer_chapter() { return {"Integers, logic and comparison", integer_forms, integer_rules}; }

}  // namespace ptxemu::isa
