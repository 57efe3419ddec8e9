// Video. table.hpp explains the notation.
#include "isa/table.hpp"

namespace ptxemu::isa {
namespace {

// clang-format off
constexpr Form video_forms[] = {
    {"vadd|vsub|vabsdiff|vmin|vmax", "$word $word $word [sat]", "=T, T1 part, T2 part", "2.0 sm_20"},
    {"vadd|vsub|vabsdiff|vmin|vmax", "$word $word $word [sat]", "=T part only, T1 part, T2 part, T", "2.0 sm_20"},
    {"vadd|vsub|vabsdiff|vmin|vmax", "$word $word $word [sat] add|min|max", "=T, T1 part, T2 part, T", "2.0 sm_20"},
    {"vshl|vshr", "$word $word u32 [sat] clamp|wrap", "=T, T1 part, T2 part", "2.0 sm_20"},
    {"vshl|vshr", "$word $word u32 [sat] clamp|wrap", "=T part only, T1 part, T2 part, T", "2.0 sm_20"},
    {"vshl|vshr", "$word $word u32 [sat] clamp|wrap add|min|max", "=T, T1 part, T2 part, T", "2.0 sm_20"},
    {"vmad", "$word $word $word [sat] [shr7|shr15]", "=T, T1 part minus, T2 part minus, T minus", "2.0 sm_20"},
    {"vmad", "$word $word $word po [sat] [shr7|shr15]", "=T, T1 part, T2 part, T", "2.0 sm_20"},
    {"vset", "$word $word $order", "=u32, T part, T1 part", "2.0 sm_20"},
    {"vset", "$word $word $order", "=u32 part only, T part, T1 part, u32", "2.0 sm_20"},
    {"vset", "$word $word $order add|min|max", "=u32, T part, T1 part, u32", "2.0 sm_20"},
    {"vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2|vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4",
     "$word $word $word [sat|add]", "=T mask, %T1 swizzle, %T2 swizzle, %T", "3.0 sm_30"},
    {"vset2|vset4", "$word $word $order [add]", "=u32 mask, %T swizzle, %T1 swizzle, %u32", "3.0 sm_30"},
};
// clang-format on

}  // namespace

Chapter video_chapter() { return {"Video", video_forms, {}}; }

}  // namespace ptxemu::isa
