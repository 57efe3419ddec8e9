// Which binder serves each family of instructions, and the modifiers that it has taken into account. An
// instruction with any other is refused, so one that is added to the instruction table cannot be overlooked.
#include <algorithm>
#include <array>

#include "engine/ops/async/async.hpp"
#include "engine/ops/binding.hpp"
#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/ops/texture/binders.hpp"
#include "isa/pattern.hpp"

namespace ptxemu::engine {
namespace {

struct FamilyBinder {
  enum class Needs : std::uint8_t { nothing, own_cta, async_state };

  isa::Family family;
  Binder* bind;
  Needs needs;
  std::string_view accepts;  // As a slot of the instruction table.
};

// Arithmetic has no row: semantics::matches does the same for each of its forms.
const FamilyBinder* binder_of(isa::Family family) {
  using enum isa::Family;
  using enum FamilyBinder::Needs;
  // clang-format off
  static constexpr auto binders = std::to_array<FamilyBinder>({
      {trap,              bind_trap,             nothing,     ""},
      {sleep,             bind_sleep,            own_cta,     ""},
      {load,              bind_transfer,         nothing,     "weak|volatile|mmio|nc|$sem|$scope|$space|ca|cg|cs|lu|cv|$L1|$L2|$hint|$prefetch|v2|v4|v8|add|min|max|$logic|acc::f32|acc::f16"},
      {store,             bind_transfer,         nothing,     "weak|volatile|mmio|$sem|$scope|$space|wb|cg|cs|wt|$L1|$L2|$hint|v2|v4|v8"},
      {atomic,            bind_atomic,           nothing,     "mmio|$sem|$scope|$space|$logic|exch|cas|add|inc|dec|min|max|noftz|$hint|v2|v4|v8"},
      {fence,             bind_fence,            nothing,     "gl|sc|$sem|$scope|sync_restrict::shared::cluster|sync_restrict::shared::cta"},
      {proxy_fence,       bind_fence,            nothing,     "alias|async|async::generic|tensormap::generic|mbarrier_init|$space|$sem|$scope|sync_restrict::shared::cluster|sync_restrict::shared::cta"},
            {grid_dependency,   bind_fence,            nothing,     "wait|launch_dependents"},
{test_space,        bind_shared_test,      nothing,     "$shared"},
      {map_address,       bind_address_map,      async_state, "shared::cluster"},
      {cta_rank,          bind_cta_rank,         async_state, "shared::cluster"},
      {multimem,          bind_multimem,         nothing,     ""},
      {cache_policy,      bind_policy,           nothing,     "global|L2|$L2|L2::evict_unchanged"},

      {barrier,           bind_barrier,          nothing,     "sync|aligned|popc|and|or"},
      {warp_barrier,      bind_warp,             nothing,     "sync"},
      {cluster_barrier,   bind_cluster_barrier,  async_state, "$sem|aligned"},
      {mbarrier,          bind_mbarrier,         async_state, "$sem|cta|cluster|$shared|noComplete"},
      {shuffle,           bind_warp,             nothing,     "sync|up|down|bfly|idx"},
      {vote,              bind_warp,             nothing,     "sync|all|any|uni|ballot"},
      {match,             bind_warp,             nothing,     "sync|all|any"},
      {reduction,         bind_warp,             nothing,     "sync|add|min|max|$logic|abs|NaN"},
      {election,          bind_warp,             nothing,     "sync"},
      {active_mask,       bind_warp,             nothing,     ""},

      {copy,              bind_copy,             async_state, "ca|cg|$cta|global|$hint|$prefetch"},
      {copy_group,        bind_copy_group,       async_state, "read"},
      {copy_arrival,      bind_copy_arrival,     async_state, "noinc|$cta"},
      {signalling_store,  bind_signalling_store, async_state, "weak|relaxed|cluster|shared::cluster|$complete|add|inc|dec|min|max|$logic|v2|v4"},
      {bulk_copy,         bind_bulk,             async_state, "$shared|global|$complete|bulk_group|multicast::cluster|$hint|cp_mask|ignore_oob|add|inc|dec|min|max|$logic|noftz"},
      {bulk_store,        bind_bulk_store,       async_state, "weak|shared::cta"},
      {tensor_copy,       bind_tensor_copy,      async_state, "$rank|tile|tile::gather4|tile::scatter4|$im2col|im2col_no_offs|$group|$shared|global|$complete|bulk_group|multicast::cluster|$hint|add|inc|dec|min|max|$logic"},
      {map_edit,          bind_map_edit,         async_state, "tile|global|shared::cta|b1024|global_address|rank|box_dim|global_dim|element_stride|global_stride|elemtype|interleave_layout|swizzle_mode|swizzle_atomicity|fill_mode"},
      {map_publication,   bind_map_publication,  async_state, "global|shared::cta|tensormap::generic|release|$scope|sync|aligned"},
      {launch_control,    bind_launch_control,   async_state, "shared::cta|$complete|multicast::cluster::all|is_canceled|get_first_ctaid|get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z|v4"},

      {texture_fetch,     bind_texture_fetch,    own_cta,     "$surface|cube|acube|v2|v4|r|g|b|a"},
      {texture_query,     bind_texture_query,    own_cta,     "width|height|depth|array_size|normalized_coords|force_unnormalized_coords|channel_data_type|channel_order|num_mipmap_levels|num_samples|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2|memory_layout"},
      {type_test,         bind_type_test,        own_cta,     ""},
      {surface,           bind_surface,          own_cta,     "$surface|$clamp|ca|cg|cs|cv|wb|wt|v2|v4|add|min|max|and|or"},

      {matrix_move,       bind_matrix_move,      async_state, "sync|aligned|m8n8|m16n16|m8n16|m16n8|x1|x2|x4|trans|$cta|b8x16|b6x16_p32|b4x16_p64"},
      {matrix_transpose,  bind_matrix_transpose, async_state, "sync|aligned|m8n8|trans"},
      {fragment_move,     bind_wmma_move,        async_state, "sync|aligned|$layout|$wmma|m16n16k8|m8n8k4|m8n8k32|m8n8k128|global|$cta"},
      {product,           bind_mma,              async_state, "sync|aligned|$layout|$wmma|m16n16k8|m8n8k4|m8n8k16|m8n8k32|m8n8k128|m16n8k4|m16n8k8|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256|$sp|kind::f8f6f4|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4|block_scale|$scale_vec|$rnd|satfinite|xor|and|popc"},
      {warpgroup_product, bind_wgmma,            async_state, "sync|aligned|sp|m64n#k8|m64n#k16|m64n#k32|m64n#k64|m64n#k256|satfinite|and|popc"},
      {product_group,     bind_product_group,    async_state, "sync|aligned"},

      {tensor_allocation, bind_tensor_allocation, async_state, "$group|sync|aligned|shared::cta"},
      {tensor_move,       bind_tensor_move,      async_state, "sync|aligned|32x32b|16x64b|16x128b|16x256b|16x32bx2|$num|pack::16b|unpack::16b|min|max|abs|NaN"},
      {tensor_wait,       bind_tensor_wait,      async_state, "sync|aligned"},
      {tensor_fill,       bind_tensor_fill,      async_state, "$group|down|128x256b|4x256b|128x128b|64x128b|32x128b|warpx2::02_13|warpx2::01_23|warpx4|b8x16|b6x16_p32|b4x16_p64"},
      {tensor_product,    bind_tensor_product,   async_state, "$group|sp|$kind|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4|block_scale|$scale_vec|ashift|$collect_a|$collect_b"},
      {tensor_commit,     bind_tensor_commit,    async_state, "$group|mbarrier::arrive::one|shared::cluster|multicast::cluster"},
  });
  // clang-format on
  const auto* const binder = std::ranges::find(binders, family, &FamilyBinder::family);
  return binder != binders.end() ? binder : nullptr;
}

Handler* bind_instruction(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  if (operation.is(isa::Family::arithmetic) || operation.is(isa::Family::move))
    return bind_arithmetic(op, binding);
  const FamilyBinder* const binder = binder_of(operation.effects.family);
  if (binder == nullptr) return nullptr;
  if (!binding.accepted.contains(&operation)) {
    const isa::Slot known(binder->accepts);
    if (!std::ranges::all_of(operation.options(), [&](const auto& word) { return known.takes(word); }))
      return nullptr;
    binding.accepted.insert(&operation);
  }
  if (binder->needs != FamilyBinder::Needs::nothing) binding.needs_own_cta();
  binding.code.is_asynchronous |= binder->needs == FamilyBinder::Needs::async_state;
  return binder->bind(op, binding);
}

}  // namespace

Handler* bind_step(Op& op, Binding& binding) {
  using Kind = lower::Step::Kind;
  if (op.step->form != nullptr) return bind_instruction(op, binding);
  switch (op.step->kind) {
    case Kind::move:
      return bind_move(op, binding);
    case Kind::load:
    case Kind::preload:
    case Kind::store:
      return bind_transfer(op, binding);
    case Kind::save:
    case Kind::restore:
    case Kind::reserve:
      binding.needs_own_cta();
      return bind_stack(op, binding);
    case Kind::clock:
    case Kind::service:
      binding.needs_own_cta();
      return bind_service(op, binding);
    default:
      return bind_control(op, binding);
  }
}

}  // namespace ptxemu::engine
