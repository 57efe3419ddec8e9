// The sets of modifiers and names that rows name with `$`.
#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

using NamedSet = std::pair<std::string_view, std::string_view>;

// clang-format off
constexpr NamedSet named_sets[] = {
    {"$int",       "u32|s32|u16|u64|s16|s64"},
    {"$uint",      "u32|u16|u64"},
    {"$sint",      "s32|s16|s64"},
    {"$bits",      "b32|b16|b64"},
    {"$word",      "u32|s32"},
    {"$long",      "u64|s64"},
    {"$byte",      "u8|s8"},
    {"$half",      "f16|f16x2"},
    {"$bhalf",     "bf16|bf16x2"},
    {"$fp8",       "e4m3|e5m2"},
    {"$tiny",      "$fp8|e3m2|e2m3|e2m1"},
    {"$packed",    "f16x2|bf16x2|f16|bf16|$fp8|e4m3x2|e5m2x2|e4m3x4|e5m2x4"},
    {"$scalar",    "$bits|$int|f32|f64"},
    {"$stored",    "$scalar|b8|$byte"},

    {"$rnd",       "rn|rz|rm|rp"},
    {"$irnd",      "rni|rzi|rmi|rpi"},
    {"$order",     "eq|ne|lt|le|gt|ge"},
    {"$ucmp",      "$order|lo|ls|hi|hs"},
    {"$fcmp",      "$order|equ|neu|ltu|leu|gtu|geu|num|nan"},
    {"$logic",     "and|or|xor"},

    {"$cta",       "shared|shared::cta"},
    {"$shared",    "$cta|shared::cluster"},
    {"$param",     "param|param::entry|param::func"},
    {"$space",     "global|$shared|local|const|$param"},
    {"$scope",     "gpu|cta|sys|cluster"},
    {"$sem",       "relaxed|acquire|release|acq_rel"},
    {"$L1",        "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
    {"$L2",        "L2::evict_normal|L2::evict_first|L2::evict_last"},
    {"$prefetch",  "L2::64B|L2::128B|L2::256B"},
    {"$hint",      "L2::cache_hint"},
    {"$complete",  "mbarrier::complete_tx::bytes"},
    {"$rank",      "3d|1d|2d|4d|5d"},
    {"$group",     "cta_group::1|cta_group::2"},
    {"$im2col",    "im2col|im2col::w|im2col::w::128"},

    {"$surface",   "2d|1d|3d|a1d|a2d"},
    {"$clamp",     "trap|clamp|zero"},

    {"$layout",    "row|col"},
    {"$wmma",      "m16n16k16|m8n32k16|m32n8k16"},
    {"$sp",        "sp::ordered_metadata|sp"},
    {"$num",       "x2|x1|x4|x8|x16|x32|x64|x128"},
    {"$kind",      "kind::f16|kind::tf32|kind::f8f6f4|kind::i8"},
    {"$scale_vec", "block32|block16|scale_vec::1X|scale_vec::2X|scale_vec::4X"},
    {"$collect_a", "collector::a::fill|collector::a::use|collector::a::lastuse|collector::a::discard"},
    {"$collect_b", "collector::b0::fill|collector::b0::use|collector::b0::lastuse|collector::b0::discard|"
                   "collector::b1::fill|collector::b1::use|collector::b1::lastuse|collector::b1::discard|"
                   "collector::b2::fill|collector::b2::use|collector::b2::lastuse|collector::b2::discard|"
                   "collector::b3::fill|collector::b3::use|collector::b3::lastuse|collector::b3::discard"},

    // ptxas takes these twice, and refuses any other modifier that is repeated.
    {"$repeatable", "sat|satfinite|cc|approx|relu|NaN|shiftamt|uni|sync|noinc"},

    // Sets of names.
    {"$tex",           "tex|tex.base|tex.level|tex.grad"},
    {"$multimem",      "multimem.ld_reduce|multimem.st|multimem.red"},
    {"$reductions",    "cp.reduce.async.bulk|red.async|multimem.ld_reduce|multimem.red|multimem.cp.reduce.async.bulk"},
    {"$tensor_copies", "cp.async.bulk.tensor|cp.reduce.async.bulk.tensor|cp.async.bulk.prefetch.tensor"},
    {"$mbarriers",     "mbarrier.init|mbarrier.inval|mbarrier.arrive|mbarrier.arrive_drop|mbarrier.test_wait|"
                       "mbarrier.test_wait.parity|mbarrier.try_wait|mbarrier.try_wait.parity|"
                       "mbarrier.arrive.expect_tx|mbarrier.arrive_drop.expect_tx"},
    {"$wmma_moves",    "wmma.load.a|wmma.load.b|wmma.load.c|wmma.store.d"},
};
// clang-format on

}  // namespace

std::string_view modifier_set(std::string_view name) {
  const auto* set = std::ranges::find(named_sets, name, &NamedSet::first);
  if (set == std::end(named_sets))
    throw std::logic_error("The instruction table has no set " + std::string(name));
  return set->second;
}

}  // namespace ptxemu::isa
