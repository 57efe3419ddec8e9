// The checks of an operation on tensor memory, and tcgen05.commit.
#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/async/mbarrier.hpp"
#include "engine/ops/async/transfer.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Cell;

[[noreturn]] void fail_cells(const TensorIssue& issue, const Cta& owner, Cell first, unsigned lanes,
                             unsigned columns, Intent intent) {
  const TensorAllocations& state = owner.async.tensor;
  const auto holds = [&](const auto& range) { return first.column - range.first < range.columns; };
  const auto freed = std::find_if(state.freed.rbegin(), state.freed.rend(), holds);
  const bool is_freed = freed != state.freed.rend() && std::ranges::none_of(state.allocations, holds);
  const char* const verb = issue.op.step->is(isa::Family::tensor_allocation) ? "deallocation"
                           : intent == Intent::read                          ? "read"
                                                                             : "write";
  Finding finding = make_finding(issue.cta, issue.op, issue.thread,
                                 is_freed ? Finding::Kind::use_after_free : Finding::Kind::out_of_bounds,
                                 is_freed ? fmt::format("{} of tensor memory that has been freed", verb)
                                          : fmt::format("out-of-bounds {} of tensor memory", verb));
  finding.notes = {fmt::format("it takes columns {} to {} of lanes {} to {}", first.column,
                               first.column + columns - 1, first.row, first.row + lanes - 1)};
  const auto relate = [&](const TensorAllocations::Allocation& range, const char* what) {
    finding.related.push_back({fmt::format("block {} {} columns {} to {} here", to_text(owner.place.position),
                                           what, range.first, range.first + range.columns - 1),
                               place_of(owner.launch->code.program, *range.op->step)});
  };
  if (is_freed) relate(*freed, "freed");
  for (const auto& range : state.allocations) relate(range, "allocated");
  if (finding.related.empty())
    finding.notes.push_back(fmt::format("block {} has allocated none", to_text(owner.place.position)));
  throw Fault{std::move(finding)};
}

const Op* commit_tensor_work(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    const TensorIssue issue = issue_to_tensor_core(cta, *op, thread);
    std::uint64_t address = issue.source(0);
    if (op->operation().space() == isa::Space::generic) {
      require_shared(cta, *op, thread, address);
      address &= address_mask(isa::Space::shared);
    }
    multicast(op->step->sources.size() > 1 ? std::optional(issue.source(1)) : std::nullopt, address, address,
              [&](std::uint64_t /*target*/, std::uint64_t signal) {
                const MbarrierAt barrier(cta, *op, thread, isa::Space::shared, signal,
                                         MbarrierAt::Reach::cluster);
                if (issue.until) cta.watch->tell(&CtaObserver::forward, *issue.until, barrier.phase());
                barrier.signal({.arrivals = 1});
              });
    if (issue.until) ++cta.async.groups[thread].tensor_work;
  });
  return op + 1;
}

}  // namespace

Cta& TensorIssue::of_pair(unsigned parity) const {
  if ((cta.place.rank | 1) >= cta.place.cluster.size()) {
    refuse("an operation for a pair of blocks lacks the other",
           fmt::format("this block has the rank {} in a cluster of {}", cta.place.rank,
                       cta.place.cluster.size()));
  }
  return *cta.place.cluster[(cta.place.rank & ~1U) + parity];
}

void TensorIssue::reach(const Cta& owner, Cell first, unsigned lanes, unsigned columns, Intent intent) const {
  using semantics::matrix::strip_lanes;
  const auto holds_all = [&](const TensorAllocations::Allocation& range) {
    return first.column >= range.first && first.column + columns <= range.first + range.columns;
  };
  if (first.row + lanes > semantics::matrix::tensor_lanes ||
      std::ranges::none_of(owner.async.tensor.allocations, holds_all))
    fail_cells(*this, owner, first, lanes, columns, intent);
  cta.pace.progressed |= intent != Intent::read;
  if (!cta.watch) return;
  for (unsigned lane = first.row - first.row % strip_lanes; lane < first.row + lanes; lane += strip_lanes)
    cta.watch->access_tensor(op, thread, owner, {lane, first.column}, columns, intent, until);
}

void TensorIssue::refuse(std::string what, std::string why) const {
  Finding finding = make_finding(cta, op, thread, Finding::Kind::trap, std::move(what));
  finding.status = Status::illegal_instruction;
  finding.notes = {std::move(why)};
  throw Fault{std::move(finding)};
}

TensorIssue issue_to_tensor_core(Cta& cta, const Op& op, std::uint32_t thread) {
  TensorIssue issue{cta, op, thread};
  if (cta.watch) issue.until = open_group(cta, thread, &AsyncState::Groups::tensor_work);
  return issue;
}

Handler* bind_tensor_commit(Op& op, Binding& binding) {
  binding.touches_memory(op);
  return commit_tensor_work;
}

}  // namespace ptxemu::engine
