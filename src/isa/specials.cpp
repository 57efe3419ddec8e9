#include "isa/specials.hpp"

#include <algorithm>
#include <array>

#include "isa/words.hpp"

namespace ptxemu::isa {
namespace {

// The first row that fits a name is taken.
constexpr auto special_rows = std::to_array<Special>({
    {.name = "%tid", .vector = true, .narrowest = 16},
    {.name = "%ntid", .vector = true, .narrowest = 16},
    {.name = "%ctaid", .vector = true, .narrowest = 16},
    {.name = "%nctaid", .vector = true, .narrowest = 16},
    {.name = "%gridid", .type = Type::u64, .narrowest = 16},
    {"%laneid", Type::u32, "1.3"},
    {"%warpid", Type::u32, "1.3"},
    {"%nwarpid", Type::u32, "2.0 sm_20"},
    {"%smid", Type::u32, "1.3"},
    {"%nsmid", Type::u32, "2.0 sm_20"},
    {"%lanemask_eq", Type::u32, "2.0 sm_20"},
    {"%lanemask_le", Type::u32, "2.0 sm_20"},
    {"%lanemask_lt", Type::u32, "2.0 sm_20"},
    {"%lanemask_ge", Type::u32, "2.0 sm_20"},
    {"%lanemask_gt", Type::u32, "2.0 sm_20"},
    {"%clock", Type::u32},
    {"%clock_hi", Type::u32, "5.0 sm_20"},
    {"%clock64", Type::u64, "2.0 sm_20"},
    {"%globaltimer", Type::u64, "3.1 sm_30"},
    {"%globaltimer_lo", Type::u32, "3.1 sm_30"},
    {"%globaltimer_hi", Type::u32, "3.1 sm_30"},
    {"%pm#", Type::u32, "1.3", 4},
    {"%pm#", Type::u32, "3.0 sm_20", 8},
    {"%pm#_64", Type::u64, "4.0 sm_50", 8},
    {"%envreg#", Type::b32, "", 32},
    {"%total_smem_size", Type::u32, "4.1 sm_20"},
    {"%dynamic_smem_size", Type::u32, "4.1 sm_20"},
    {"%aggr_smem_size", Type::u32, "8.1 sm_90"},
    {"%reserved_smem_offset_begin", Type::b32, "7.6 sm_80"},
    {"%reserved_smem_offset_end", Type::b32, "7.6 sm_80"},
    {"%reserved_smem_offset_cap", Type::b32, "7.6 sm_80"},
    {"%reserved_smem_offset_#", Type::b32, "7.6 sm_80", 2},
    {"%current_graph_exec", Type::u64, "8.0 sm_50"},
    {"%is_explicit_cluster", Type::pred, "7.8 sm_90"},
    {.name = "%clusterid", .gate = "7.8 sm_90", .vector = true},
    {.name = "%nclusterid", .gate = "7.8 sm_90", .vector = true},
    {.name = "%cluster_ctaid", .gate = "7.8 sm_90", .vector = true},
    {.name = "%cluster_nctaid", .gate = "7.8 sm_90", .vector = true},
    {"%cluster_ctarank", Type::u32, "7.8 sm_90"},
    {"%cluster_nctarank", Type::u32, "7.8 sm_90"},
});

bool is_named(const Special& special, std::string_view name) {
  if (special.count == 0) return name == special.name;
  const std::string_view before = special.name.substr(0, special.name.find('#'));
  if (!name.starts_with(before)) return false;
  name.remove_prefix(before.size());
  const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
  return !digits.empty() && digits.size() <= (digits[0] == '0' ? 1 : 2) &&
         name.substr(digits.size()) == special.name.substr(before.size() + 1) &&
         static_cast<unsigned>(leading_number(digits)) < special.count;
}

}  // namespace

const Special* find_special(std::string_view name) {
  const auto* found =
      std::ranges::find_if(special_rows, [&](const Special& each) { return is_named(each, name); });
  return found == special_rows.end() ? nullptr : found;
}

}  // namespace ptxemu::isa
