// Memory and atomics. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form memory_forms[] = {
    {"ld", "[weak] [$space] [ca|cg|cs|lu|cv|$L1] [$L2] [$hint] [$prefetch] [v2|v4|v8] $stored|b128",
     "=T*vec wide, [0], u64 if:$hint"},
    {"ld", "volatile [global|$shared|local] [$prefetch] [v2|v4|v8] $stored|b128", "=T*vec wide, [0]", "1.1"},
    {"ld", "relaxed|acquire $scope [global|$shared] [$L1] [$L2] [$hint] [$prefetch] [v2|v4|v8] $stored|b128",
     "=T*vec wide, [0], u64 if:$hint", "6.0 sm_70"},
    {"ld", "mmio relaxed sys [global] $stored|b128", "=T*vec wide, [0]", "8.2 sm_70"},
    {"ld", "global nc [ca|cg|cs|$L1] [$L2] [$hint] [$prefetch] [v2|v4|v8] $stored|b128",
     "=T*vec wide, [0], u64 if:$hint", "3.1 sm_32"},
    {"ldu", "[global] [v2|v4] $stored|b128", "=T*vec wide, [0]", "2.0 sm_20"},
    {"st", "[weak] [global|$shared|local|param|param::func] [wb|cg|cs|wt|$L1] [$L2] [$hint] [v2|v4|v8] $stored|b128",
     "[0], T*vec wide, u64 if:$hint"},
    {"st", "volatile [global|$shared|local] [v2|v4|v8] $stored|b128", "[0], T*vec wide", "1.1"},
    {"st", "relaxed|release $scope [global|$shared] [$L1] [$L2] [$hint] [v2|v4|v8] $stored|b128",
     "[0], T*vec wide, u64 if:$hint", "6.0 sm_70"},
    {"st", "mmio relaxed sys [global] $stored|b128", "[0], T*vec wide", "8.2 sm_70"},

    {"cvta", "global|$shared|local|const|param|param::entry u64|u32", "=T, T symbol", "2.0 sm_20"},
    {"cvta.to", "global|$shared|local|const|param|param::entry u64|u32", "=T, T", "2.0 sm_20"},
    {"isspacep", "global|$shared|local|const|param|param::entry", "=pred, u64", "2.0 sm_20"},
    {"isspacep", "global|$shared|local|const|param|param::entry", "=pred, u32", "2.0 sm_20"},
    {"mapa", "[shared::cluster] u64|u32", "=T, T symbol, u32", "7.8 sm_90"},
    {"getctarank", "[shared::cluster] u64|u32", "=u32, T symbol", "7.8 sm_90"},
    {"alloca", "u64|u32", "=T, T, #u32? in:1|2|4|8|16|32|64|128|256|512|1024|2048|4096|8192..8388608/8192", "7.3 sm_52"},
    {"stacksave", "u64|u32", "=T", "7.3 sm_52"},
    {"stackrestore", "u64|u32", "%T", "7.3 sm_52"},

    {"prefetch", "[global|local] L1|L2", "[0]", "2.0 sm_20"},
    {"prefetch", "[global] L2::evict_last|L2::evict_normal", "[0]", "7.4 sm_80"},
    {"prefetch", "[const|param] tensormap", "[0]", "8.0 sm_90"},
    {"prefetchu", "L1", "[0]", "2.0 sm_20"},
    {"applypriority", "[global] L2::evict_normal", "[0], #u32 in:128", "7.4 sm_80"},
    {"discard", "[global] L2", "[0], #u32 in:128", "7.4 sm_80"},
    {"createpolicy.range", "[global] $L2|L2::evict_unchanged [L2::evict_first|L2::evict_unchanged] b64",
     "=u64, [0], u32, u32", "7.4 sm_80"},
    {"createpolicy.fractional", "$L2|L2::evict_unchanged [L2::evict_first|L2::evict_unchanged] b64", "=u64, f32?",
     "7.4 sm_80"},
    {"createpolicy.cvt", "L2 b64", "=u64, u64", "7.4 sm_80"},

    {"atom", "[$sem] [$scope] [global|$shared] $logic|exch [$hint] b32|b64", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global|$shared] add [$hint] $word|u64|f32|f64", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global|$shared] inc|dec [$hint] u32", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global|$shared] min|max [$hint] $word|$long", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global|$shared] cas $bits|b128", "=T sink, [0], T, T"},
    {"atom", "[$sem] [$scope] [global|$shared] exch [$hint] b128", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global|$shared] add noftz [$hint] $half|$bhalf", "=T sink, [0], T, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global] add [$hint] v2|v4 f32", "=T*vec sink, [0], T*vec, u64 if:$hint"},
    {"atom", "[$sem] [$scope] [global] add|min|max noftz [$hint] v2|v4|v8 $half|$bhalf",
     "=T*vec sink, [0], T*vec, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global|$shared] $logic [$hint] b32|b64", "[0], T, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global|$shared] add [$hint] $word|u64|f32|f64", "[0], T, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global|$shared] inc|dec [$hint] u32", "[0], T, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global|$shared] min|max [$hint] $word|$long", "[0], T, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global|$shared] add noftz [$hint] $half|$bhalf", "[0], T, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global] add [$hint] v2|v4 f32", "[0], T*vec, u64 if:$hint"},
    {"red", "[relaxed|release] [$scope] [global] add|min|max noftz [$hint] v2|v4|v8 $half|$bhalf",
     "[0], T*vec, u64 if:$hint"},

    {"membar", "gl|cta", "", "1.4"},
    {"membar", "sys", "", "2.0 sm_20"},
    {"membar.proxy", "alias", "", "7.5 sm_60"},
    {"fence", "[sc|acq_rel|acquire|release] $scope", "", "6.0 sm_70"},
    {"fence", "mbarrier_init release cluster", "", "8.0 sm_90"},
    {"fence", "acquire sync_restrict::shared::cluster cluster", "", "8.6 sm_90"},
    {"fence", "release sync_restrict::shared::cta cluster", "", "8.6 sm_90"},
    {"fence.proxy", "alias", "", "7.5 sm_70"},
    {"fence.proxy", "async [global|shared::cta|shared::cluster]", "", "8.0 sm_90"},
    {"fence.proxy", "tensormap::generic release $scope", "", "8.3 sm_90+"},
    {"fence.proxy", "tensormap::generic acquire $scope", "[0], #u32 in:128", "8.3 sm_90+"},
    {"fence.proxy", "async::generic acquire sync_restrict::shared::cluster cluster", "", "8.6 sm_90"},
    {"fence.proxy", "async::generic release sync_restrict::shared::cta cluster", "", "8.6 sm_90"},
};

constexpr Rule memory_rules[] = {
    {"ld|st|atom|red", "!$space", "2.0 sm_20"},
    {"ld|st", "ca|cg|cs|lu|cv|wb|wt", "2.0 sm_20"},
    {"ld|st", "weak", "6.0 sm_70"},
    {"ld|st", "$L1", "7.4 sm_70"},
    {"ld", "$prefetch", "7.4 sm_75"},
    {"ld", "L2::256B", "7.4 sm_80"},
    {"ld|st|atom|red", "$hint", "7.4 sm_80"},
    {"ld|st|atom|red|cvta|cvta.to|isspacep", "shared::cta", "7.8"},
    {"ld|st|atom|red|cvta|cvta.to|isspacep|fence", "cluster|shared::cluster", "7.8 sm_90"},
    {"ld|st|cvta|cvta.to|isspacep", "param::entry|param::func", "8.3"},
    {"ld|st|ldu", "b128", "8.3 sm_70"},
    {"ld|st|atom", "sys b128", "8.4"},
    {"ld|st", "volatile local", "9.1"},
    {"ld|st|atom|red", "$L1|$L2|$hint|$prefetch $shared|local|const|$param", "never"},
    {"cvta|cvta.to|isspacep", "const", "3.1"},
    {"cvta|cvta.to|isspacep", "$param", "7.7 sm_70"},

    // Accesses of 256 bits are to global memory only, and nothing is wider.
    {"ld|st", "v8 b32|$word|f32", "8.8 sm_100"},
    {"ld|st", "v4 b64|$long|f64", "8.8 sm_100"},
    {"ld|st", "v8 b64|$long|f64|b128", "never"},
    {"ld|st", "v8 b32|$word|f32 $shared|local|const|$param", "never"},
    {"ld|st", "$L2 v8 !b32|$word|f32", "never"},
    {"ld|st", "v4 b64|$long|f64 $shared|local|const|$param", "never"},
    {"ld|st", "$L2 !v4|v8", "never"},
    {"ld|st", "$L2 v4 !b64|$long|f64", "never"},
    {"ldu", "v4 b64|$long|f64", "never"},
    {"ld|st|ldu", "v2|v4 b128", "never"},

    {"atom", "", "sm_11"},
    {"red", "", "1.2 sm_11"},
    {"atom|red", "$shared", "sm_12"},
    {"atom|red", "b64|$long", "1.2 sm_12"},
    {"atom|red", "$shared b64|$long", "2.0 sm_20"},
    {"atom|red", "f32", "2.0 sm_20"},
    {"atom|red", "$logic|min|max b64|$long", "3.1 sm_32"},
    {"atom|red", "f64|$scope", "5.0 sm_60"},
    {"atom|red", "$sem", "6.0 sm_70"},
    {"atom|red", "f16x2", "6.2 sm_60"},
    {"atom|red", "f16|b16", "6.3 sm_70"},
    {"atom|red", "$bhalf", "7.8 sm_90"},
    {"atom|red", "v2|v4|v8", "8.1 sm_90"},
    {"atom|red", "v8 f16x2|bf16x2", "never"},
    {"atom", "b128", "8.3 sm_90"},
};
// clang-format on

}  // namespace

Chapter memory_chapter() { return {"Memory and atomics", memory_forms, memory_rules}; }

}  // namespace ptxemu::isa
