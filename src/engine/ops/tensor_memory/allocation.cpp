// tcgen05.alloc, .dealloc and .relinquish_alloc_permit.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "engine/ops/async/transfer.hpp"
#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::tensor_columns;
using semantics::matrix::tensor_lanes;
using TensorRange = TensorAllocations::Allocation;

constexpr std::uint32_t fewest_columns = 32;

std::uint32_t agreed_columns(const TensorIssue& issue) {
  const std::uint64_t columns = agreed_value(issue.cta, issue.op, issue.op.sources[1],
                                             issue.thread / warp_size, "the number of columns");
  if (columns < fewest_columns || columns > tensor_columns || !std::has_single_bit(columns)) {
    issue.refuse(
        fmt::format("tensor memory cannot have an allocation of {}", counted(columns, "column")),
        fmt::format("their number must be a power of two from {} to {}", fewest_columns, tensor_columns));
  }
  return columns;
}

// What an earlier CTA left there would make results depend on the number of host threads.
void clear_columns(Cta& cta, const TensorRange& range) {
  using semantics::matrix::strip_lanes;
  TensorMemory& memory = cta.tensor;
  constexpr std::size_t cells = std::size_t{tensor_lanes} * tensor_columns;
  if (memory.pages.size() == 0)
    memory = {memory::Pages(cells * sizeof(std::uint32_t)), std::vector<std::uint8_t>(cells)};
  for (unsigned lane = 0; lane < tensor_lanes; lane += strip_lanes)
    std::fill_n(&memory[{lane, range.first}], strip_lanes * range.columns, 0);
  std::fill_n(&memory.gaps({0, range.first}), tensor_lanes * range.columns, TensorMemory::whole_cell);
}

// Each is false if the warp has to try again.
bool allocate_columns(const TensorIssue& issue) {
  Cta& cta = issue.cta;
  TensorAllocations& state = cta.async.tensor;
  TensorRange range{0, agreed_columns(issue), &issue.op, issue.thread};
  if (range.columns > state.most_columns) {
    issue.refuse("an allocation of tensor memory that the block may not make",
                 state.most_columns == 0
                     ? "it has run tcgen05.relinquish_alloc_permit"
                     : fmt::format("it asks for {} columns after {}, and their number must not grow",
                                   range.columns, state.most_columns));
  }
  const auto overlaps = [&](const TensorRange& other) {
    return range.first < other.first + other.columns && other.first < range.first + range.columns;
  };
  while (std::ranges::any_of(state.allocations, overlaps)) range.first += range.columns;
  if (range.first >= tensor_columns) return false;
  const Bytes target = locate_shared(cta, issue.op, issue.thread,
                                     {issue.op.operation().space(), issue.source(0), 4, 4, Intent::write});
  Transfer{cta, issue.op, issue.thread}.put(target, reinterpret_cast<const std::byte*>(&range.first));
  clear_columns(cta, range);
  std::erase_if(state.freed, overlaps);
  state.allocations.push_back(range);
  state.most_columns = range.columns;
  return true;
}

bool free_columns(const TensorIssue& issue) {
  TensorAllocations& state = issue.cta.async.tensor;
  const std::uint32_t columns = agreed_columns(issue);
  const std::uint64_t address =
      agreed_value(issue.cta, issue.op, issue.op.sources[0], issue.thread / warp_size, "the address");
  issue.reach(issue.cta, semantics::matrix::cell_at(address), tensor_lanes, columns, Intent::write);
  const auto range = std::ranges::find(state.allocations, address, &TensorRange::first);
  if (range == state.allocations.end() || range->columns != columns) {
    issue.refuse("only a part of an allocation of tensor memory is freed",
                 fmt::format("it names {} columns from column {} on", columns, address));
  }
  state.freed.push_back({range->first, columns, &issue.op, issue.thread});
  state.allocations.erase(range);
  return true;
}

bool give_up_permit(const TensorIssue& issue) {
  issue.cta.async.tensor.most_columns = 0;
  return true;
}

// One of a pair does its own part, and then waits for the other, as a GPU may. The op's constant is 1 if so.
template <bool (*Do)(const TensorIssue&)>
bool manage_in_warp(Cta& cta, const Op& op, std::uint32_t warp) {
  TensorAllocations& state = cta.async.tensor;
  const TensorIssue issue{cta, op, warp * warp_size};
  if (const std::uint32_t live = cta.schedule.live().lanes[warp]; live != all_lanes) {
    const Wait rest{&op, Wait::Kind::team, warp, live, all_lanes};
    require_whole_warp(Team(cta, {&rest, 1}));
  }
  if (cta.active().lanes[warp] != all_lanes) return false;
  if (state.awaited[warp] == 0) {
    order_warps(cta, 1U << warp);
    if (!Do(issue)) return false;
    order_warps(cta, 1U << warp);
    cta.pace.progressed = true;
    if (op.constant == 0) return true;
    state.awaited[warp] = ++state.meetings;
  }
  if (issue.of_pair(~cta.place.rank & 1).async.tensor.meetings < state.awaited[warp]) return false;
  state.awaited[warp] = 0;
  cta.pace.progressed = true;
  return true;
}

template <bool (*Do)(const TensorIssue&)>
const Op* manage_columns(Cta& cta, const Op* op) {
  Mask held;
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    if (!manage_in_warp<Do>(cta, *op, warp)) held.add(warp, cta.active().lanes[warp]);
  });
  return hold_back(cta, op, held);
}

}  // namespace

void fail_tensor_leak(const Cta& cta) {
  const TensorRange& range = cta.async.tensor.allocations.front();
  Finding finding =
      make_finding(cta, *range.op, range.thread, Finding::Kind::trap, "tensor memory that is never freed");
  finding.status = Status::tensor_memory_leak;
  finding.call_stack.clear();  // The thread has moved on.
  finding.notes = {
      fmt::format("the block has exited with no tcgen05.dealloc of these {} columns", range.columns)};
  throw Fault{std::move(finding)};
}

std::string describe_allocation_wait(const Cta& cta, const Group& group) {
  if (!group.threads.has_whole_warps()) return "waiting for the rest of the warp, all of which must run this";
  if (cta.async.tensor.awaited[lowest_bit(group.threads.warps)] != 0)
    return "waiting for the other block of the pair to do the same";
  return group.at->step->effects().writes ? "waiting for free columns of tensor memory" : "";
}

Handler* bind_tensor_allocation(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  binding.polls();
  if (operation.has("relinquish_alloc_permit")) return manage_columns<give_up_permit>;
  op.constant = operation.has("cta_group::2") ? 1 : 0;
  if (operation.has("dealloc")) return manage_columns<free_columns>;
  binding.touches_memory(op);
  return manage_columns<allocate_columns>;
}

}  // namespace ptxemu::engine
