// tcgen05.ld, .st and .wait: between tensor memory and the registers of a warp.
#include <fmt/core.h>

#include <algorithm>

#include "engine/ops/matrix/matrix.hpp"
#include "engine/ops/tensor_memory/tensor_memory.hpp"
#include "engine/state/fault.hpp"
#include "semantics/warp_reduction.hpp"

namespace ptxemu::engine {
namespace {

using semantics::matrix::Cell;
using semantics::matrix::index_of_column;
using semantics::matrix::index_of_lane;
using semantics::matrix::quadrant_lanes;
using semantics::matrix::TensorMove;

struct RegisterMove {
  TensorMove move;
  bool loads = false;
  std::optional<semantics::WarpReduction> reduction;
};

// Gives the first cell.
Cell reach_for_warp(const Team& team, const RegisterMove& form) {
  Cta& cta = team.cta;
  const TensorMove& move = form.move;
  TensorIssue issue{cta, team.op, team.warp * warp_size};
  Cell origin =
      semantics::matrix::cell_at(agreed_value(cta, team.op, team.op.sources[0], team.warp, "the address"));
  const unsigned own = team.warp % 4 * quadrant_lanes;
  if (origin.row < own || origin.row + move.lanes() > own + quadrant_lanes) {
    fail_unless_allowed(cta, Finding::Kind::out_of_bounds, team.op, team.op, [&] {
      Finding finding = make_finding(cta, team.op, issue.thread, Finding::Kind::out_of_bounds,
                                     "access to another warp's lanes of tensor memory");
      finding.notes = {fmt::format("it takes lanes {} to {}, and warp {} can reach only {} to {}", origin.row,
                                   origin.row + move.lanes() - 1, team.warp, own, own + quadrant_lanes - 1)};
      return finding;
    });
    origin.row = own + origin.row % quadrant_lanes;
  }
  if (origin.row % move.lanes() != 0) {
    fail(cta, team.op, issue.thread, Finding::Kind::misaligned, "misaligned access to tensor memory",
         {fmt::format("its first lane is {}, which is no multiple of {}", origin.row, move.lanes())});
  }
  if (cta.watch) issue.until = cta.watch->tensor_moves.issue(*team.op.step, team.warp);
  order_warps(cta, 1U << team.warp);
  const auto reach_run = [&](unsigned column) {
    const Cell first{origin.row, origin.column + column};
    issue.reach(cta, first, move.lanes(), move.columns(), form.loads ? Intent::read : Intent::write);
    for (unsigned index = 0; !form.loads && cta.watch && index < move.columns(); ++index)
      std::fill_n(&cta.tensor.gaps(first + Cell{0, index}), move.lanes(), 0);
  };
  reach_run(0);
  if (move.second_run != 0) reach_run(move.second_run);
  return origin;
}

// Calls `visit(register, cell, words, indices)` for each cell of each register. Lane i has words[indices[i]].
template <class Visit>
void for_each_cell(const TensorMemory& memory, const TensorMove& move, Cell origin, Visit visit) {
  // Eight columns further on, the indices repeat.
  std::array<PerLane<std::uint32_t>, 8> indices;
  std::uint32_t known = 0;
  for (unsigned index = 0; index < move.registers; ++index) {
    for (unsigned cell = 0; cell < move.cells; ++cell) {
      const auto [row, column] = origin + move.of_register(index) + Cell{0, cell};
      if ((known >> column % 8 & 1) == 0) {
        for (unsigned lane = 0; lane < warp_size; ++lane) {
          const Cell offset = move.of_thread(lane);
          indices[column % 8][lane] = index_of_lane(offset.row) + index_of_column(column % 8 + offset.column);
        }
        known |= 1U << column % 8;
      }
      visit(index, cell, &memory[{row, column - column % 8}], indices[column % 8]);
    }
  }
}

void move_registers(const Team& team) {
  require_whole_warp(team);
  Cta& cta = team.cta;
  const lower::Step& step = *team.op.step;
  const auto& form = *static_cast<const RegisterMove*>(team.op.kept<Collective>().details.get());
  const TensorMove& move = form.move;
  const Cell origin = reach_for_warp(team, form);
  const std::uint32_t mask = move.cells == 1 ? UINT32_MAX : UINT16_MAX;
  const auto result = [&](std::size_t index) {
    return reinterpret_cast<std::uint32_t*>(cta.registers.modify(step.results[index])) +
           std::size_t{team.warp} * warp_size;
  };
  for_each_cell(
      cta.tensor, move, origin,
      [&](unsigned index, unsigned cell, std::uint32_t* words, const PerLane<std::uint32_t>& indices) {
        if (form.loads) {
          std::uint32_t* const to = result(index);
          for (unsigned lane = 0; lane < warp_size; ++lane)
            to[lane] = cell == 0 ? words[indices[lane]] & mask : to[lane] | words[indices[lane]] << 16;
        } else {
          const Slot slot = step.sources[step.sources.size() - move.registers + index];
          const auto* const from = cta.registers.view(slot).warp<std::uint32_t>(team.warp);
          for (unsigned lane = 0; lane < warp_size; ++lane)
            words[indices[lane]] = from[lane] >> 16 * cell & mask;
        }
      });
  if (form.reduction) {
    PerLane<std::uint32_t> totals;
    for (unsigned index = 0; index < move.registers; ++index) {
      const std::uint32_t* const values = result(index);
      for (unsigned lane = 0; lane < warp_size; ++lane)
        totals[lane] = index == 0 ? form.reduction->first(values[lane])
                                  : form.reduction->next(totals[lane], values[lane]);
    }
    team.write(move.registers, totals);
  }
  notify(cta, &CtaObserver::moved_tensor, team.op, team.warp, move, origin);
}

void await_moves(const Team& team) {
  require_whole_warp(team);
  if (team.cta.watch) team.cta.watch->tensor_moves.await_all(team.op.constant != 0, team.warp);
}

}  // namespace

Handler* bind_tensor_move(Op& op, Binding& /*binding*/) {
  using enum TensorMove::Shape;
  const isa::Operation& operation = op.operation();
  const auto& operands = op.step->form->operands;
  RegisterMove form{.loads = operation.effects.reads.has_value()};
  form.move = {
      .shape = operation.has("32x32b")    ? lanes32
               : operation.has("16x64b")  ? bits64
               : operation.has("16x128b") ? bits128
               : operation.has("16x256b") ? bits256
                                          : two_runs,
      .registers = static_cast<unsigned>((form.loads ? operands.front() : operands.back()).values.size()),
      .cells = operation.has("pack::16b") || operation.has("unpack::16b") ? 2U : 1U};
  if (form.move.shape == two_runs)
    form.move.second_run =
        std::min<std::uint64_t>((form.loads ? operands.back() : operands[1]).values[0].bits, UINT16_MAX);
  if (operation.has("red")) form.reduction.emplace(operation);
  return bind_collective(
      op, {move_registers, Collective::Members::whole_warp, std::make_shared<const RegisterMove>(form)});
}

Handler* bind_tensor_wait(Op& op, Binding& /*binding*/) {
  op.constant = op.operation().has("wait::ld") ? 1 : 0;
  return bind_collective(op, {await_moves, Collective::Members::whole_warp});
}

}  // namespace ptxemu::engine
