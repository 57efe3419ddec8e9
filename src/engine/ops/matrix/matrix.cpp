#include "engine/ops/matrix/matrix.hpp"

#include <fmt/core.h>

#include "engine/state/fault.hpp"

namespace ptxemu::engine {

void require_whole_warp(const Team& team) {
  const std::uint32_t thread = team.warp * warp_size + lowest_bit(team.parts()[0].lanes);
  if (team.lanes != all_lanes) {
    fail(
        team.cta, team.op, thread, Finding::Kind::barrier, "a matrix instruction lacks lanes of its warp",
        {fmt::format("it needs all 32, and lanes {:#010x} have exited or were never launched", ~team.lanes)});
  }
  for (const Wait& part : team.parts()) {
    if (part.op == &team.op) continue;
    Finding finding =
        make_finding(team.cta, team.op, thread, Finding::Kind::barrier, "divergent matrix instruction");
    finding.notes.emplace_back("all lanes of the warp must run the same instruction");
    finding.related.push_back({fmt::format("lanes {:#010x} are here", part.lanes),
                               place_of(team.cta.launch->code.program, *part.op->step)});
    throw Fault{std::move(finding)};
  }
}

std::uint64_t agreed_value(const Cta& cta, const Op& op, Slot slot, std::uint32_t warp,
                           std::string_view what) {
  const std::uint32_t first = warp * warp_size;
  const std::uint64_t value = cta.registers.get(slot, first);
  if (cta.registers.is_alike(slot, warp, all_lanes)) return value;
  for (std::uint32_t lane = 1; lane < warp_size; ++lane) {
    if (const std::uint64_t other = cta.registers.get(slot, first + lane); other != value) {
      fail(cta, op, first + lane, Finding::Kind::barrier,
           fmt::format("the lanes of a warp differ in {}", what),
           {fmt::format("lane 0 has {:#x}, and lane {} has {:#x}", value, lane, other)});
    }
  }
  return value;
}

}  // namespace ptxemu::engine
