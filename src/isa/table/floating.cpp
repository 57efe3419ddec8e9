// Floating point. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form floating_forms[] = {
    {"add|sub|mul", "[$rnd] [ftz] [sat] f32", "=T, T, T"},
    {"add|sub|mul", "[$rnd] f64", "=T, T, T"},
    {"add|sub|mul", "[$rnd] [ftz] f32x2", "=T, T, T", "8.6 sm_100"},
    {"add|sub|mul", "[rn] [ftz] [sat] $half", "=T, T, T", "4.2 sm_53"},
    {"add|sub|mul", "[rn] $bhalf", "=T, T, T", "7.8 sm_90"},
    {"add|sub", "[$rnd] [sat] f32 f16|bf16", "=T, T1, T", "8.6 sm_100"},
    {"fma", "$rnd [ftz] [sat] f32", "=T, T, T, T", "2.0 sm_20"},
    {"fma", "$rnd f64", "=T, T, T, T", "1.4"},
    {"fma", "$rnd [ftz] f32x2", "=T, T, T, T", "8.6 sm_100"},
    {"fma", "rn [ftz] [sat|relu] $half", "=T, T, T, T", "4.2 sm_53"},
    {"fma", "$rnd [relu] $bhalf", "=T, T, T, T", "7.0 sm_80"},
    {"fma", "rn oob [sat|relu] $half", "=T, T, T, T", "8.1 sm_90"},
    {"fma", "$rnd oob [relu] $bhalf", "=T, T, T, T", "8.1 sm_90"},
    {"fma", "$rnd [sat] f32 f16|bf16", "=T, T1, T1, T", "8.6 sm_100"},
    {"mad", "[$rnd] [ftz] [sat] f32", "=T, T, T, T"},
    {"mad", "[$rnd] f64", "=T, T, T, T"},

    {"div", "[approx|$rnd] [ftz] f32", "=T, T, T"},
    {"div.full", "[ftz] f32", "=T, T, T", "1.4"},
    {"div", "[$rnd] f64", "=T, T, T"},
    {"rcp|sqrt", "[approx|$rnd] [ftz] f32", "=T, T"},
    {"sqrt", "[$rnd] f64", "=T, T"},
    {"rcp", "$rnd [ftz] f64", "=T, T", "1.4"},
    {"rcp", "approx ftz f64", "=T, T", "2.1 sm_20"},
    {"rsqrt|sin|cos|lg2|ex2", "[approx] [ftz] f32", "=T, T"},
    {"rsqrt", "[approx] f64", "=T, T"},
    {"rsqrt", "approx ftz f64", "=T, T", "4.0 sm_20"},
    {"ex2", "approx $half", "=T, T", "7.0 sm_75"},
    {"ex2", "approx ftz $bhalf", "=T, T", "7.8 sm_90"},
    {"tanh", "approx f32|$half", "=T, T", "7.0 sm_75"},
    {"tanh", "approx $bhalf", "=T, T", "7.8 sm_90"},

    {"abs|neg", "[ftz] f32", "=T, T"},
    {"abs|neg", "f64", "=T, T"},
    {"neg", "[ftz] $half", "=T, T", "6.0 sm_53"},
    {"abs", "[ftz] $half", "=T, T", "6.5 sm_53"},
    {"abs|neg", "$bhalf", "=T, T", "7.0 sm_80"},
    {"min|max", "[ftz] [NaN] f32", "=T, T, T"},
    {"min|max", "f64", "=T, T, T"},
    {"min|max", "[ftz] [NaN] $half", "=T, T, T", "7.0 sm_80"},
    {"min|max", "[NaN] $bhalf", "=T, T, T", "7.0 sm_80"},
    {"min|max", "[ftz] [NaN] xorsign abs f32|$half", "=T, T, T", "7.2 sm_86"},
    {"min|max", "[NaN] xorsign abs $bhalf", "=T, T, T", "7.2 sm_86"},
    {"min|max", "[ftz] [NaN] [abs] f32", "=T, T, T, T", "8.8 sm_100"},
    {"copysign", "f32|f64", "=T, T, T", "2.0 sm_20"},
    {"testp", "finite|infinite|number|notanumber|normal|subnormal f32|f64", "=pred, T", "2.0 sm_20"},

    {"setp", "$fcmp [$logic] [ftz] f32", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"setp", "$fcmp [$logic] f64", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"setp", "$fcmp [$logic] [ftz] f16", "=pred sink, T, T, pred if:$logic"},
    {"setp", "$fcmp [$logic] [ftz] f16x2", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"setp", "$fcmp [$logic] bf16", "=pred sink, T, T, pred if:$logic"},
    {"setp", "$fcmp [$logic] bf16x2", "=pred sink, |=pred? sink, T, T, pred if:$logic"},
    {"set", "$fcmp [$logic] [ftz] $word|f32|f16 f32", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] $word|f32|f16 f64", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] [ftz] f16 f16", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] [ftz] f16x2 f16x2", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] [ftz] $word|u16|s16 f16", "=T, T1, T1, pred if:$logic", "6.5"},
    {"set", "$fcmp [$logic] [ftz] $word f16x2", "=T, T1, T1, pred if:$logic", "6.5"},
    {"set", "$fcmp [$logic] bf16 f32|f64|f16|bf16", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] $word|u16|s16 bf16", "=T, T1, T1, pred if:$logic"},
    {"set", "$fcmp [$logic] $word|bf16x2 bf16x2", "=T, T1, T1, pred if:$logic"},
    {"slct", "[ftz] $scalar f32", "=T, T, T, T1"},
};

constexpr Rule floating_rules[] = {
    {"add|sub|mul|mad|div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2|abs|neg|min|max|set|setp|slct|cvt", "ftz", "1.4"},
    {"div|rcp|sqrt|rsqrt|sin|cos|lg2|ex2", "approx", "1.4"},
    {"add|sub|mul", "rm|rp f32", "sm_20"},
    {"add|sub|mul|mad|fma", "rm|rp f64", "sm_13"},
    {"mad", "$rnd f32", "sm_20"},
    {"div|rcp|sqrt", "$rnd f32", "1.4 sm_20"},
    {"div|rcp|sqrt", "rz|rm|rp f64", "sm_20"},
    {"fma", "relu", "7.0 sm_80"},
    {"min|max", "NaN", "7.0 sm_80"},
    {"set|setp", "$half", "4.2 sm_53"},
    {"set|setp", "$bhalf", "7.8 sm_90"},

    {"mad", "f32 !$rnd", "until 3.2 sm_20", "Rounding modifier required for instruction '{}'"},
    {"mad|div|sqrt", "f64 !$rnd", "until 1.4", "Rounding modifier required for instruction '{}'"},
    {"div|rcp|sqrt", "f32 !approx|$rnd", "until 1.4",
     "Rounding modifier or '.approx' modifier required for instruction '{}'"},
    {"rsqrt|sin|cos|lg2|ex2", "f32|f64 !approx", "until 1.4", ".approx modifier required for instruction '{}'"},
};
// clang-format on

}  // namespace

Chapter floating_chapter() { return {"Floating point", floating_forms, floating_rules}; }

}  // namespace ptxemu::isa
