// What an instruction does besides computing: what it reads, writes, waits for and orders. table/effects.cpp
// has a row for each name.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/type.hpp"

namespace ptxemu::isa {

// Instructions that one piece of code carries out.
enum class Family : std::uint8_t {
  arithmetic,  // From one thread's registers to its registers.
  move,
  hint,  // It changes only how fast a GPU runs.

  branch,
  branch_table,
  call,
  ret,
  exit,
  trap,
  sleep,

  load,
  store,
  atomic,
  fence,
  proxy_fence,
  grid_dependency,

  convert_address,
  test_space,
  map_address,
  cta_rank,
  cache_policy,
  stack_allocate,
  stack_save,
  stack_restore,

  barrier,
  warp_barrier,
  cluster_barrier,
  mbarrier,
  shuffle,
  vote,
  match,
  reduction,
  election,
  active_mask,

  copy,
  copy_group,
  copy_arrival,
  signalling_store,
  bulk_copy,
  bulk_store,
  tensor_copy,
  map_edit,
  map_publication,
  launch_control,
  multimem,

  texture_fetch,
  texture_query,
  type_test,
  surface,

  matrix_move,
  matrix_transpose,
  fragment_move,
  product,
  warpgroup_product,
  product_group,

  tensor_allocation,
  tensor_move,  // Between registers and tensor memory.
  tensor_wait,
  tensor_fill,  // A copy into tensor memory, or a shift within it.
  tensor_product,
  tensor_commit,
};

// The threads with which an access is atomic, or that a fence or barrier orders.
enum class Scope : std::uint8_t { plain, cta, cluster, device };

// The way by which an access reaches memory. It need not see what went another way, unless a fence says so.
enum class Path : std::uint8_t {
  generic,
  async,
  read_only,  // Through a cache that no fence brings up to date.
};

struct Effects {
  bool may_write(Space space) const { return writes == space || writes == Space::generic; }
  bool touches_memory() const { return reads || writes; }

  Family family = Family::arithmetic;
  std::optional<Space> reads;
  std::optional<Space> writes;
  Scope scope = Scope::plain;
  Path path = Path::generic;
  bool acquires = false;
  bool releases = false;
  bool is_system_wide = false;  // Its scope is not only the device, but the other devices and the host too.
  bool is_volatile = false;
  bool waits = false;         // For other threads, or for an operation.
  bool collective = false;    // Lanes of a warp run it together.
  bool asynchronous = false;  // It goes on after it is issued, or deals with what does.
  bool takes_carry = false;
  bool compares = false;              // It writes only if memory holds its first operand.
  std::uint8_t selected_sources = 0;  // Its first so many sources only lend their bits to the result.
};

// One row of the table.
struct EffectsRow {
  std::string_view names;
  Family family;
  std::string_view traits = {};
  std::string_view condition = {};
};

}  // namespace ptxemu::isa
