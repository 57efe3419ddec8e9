#include "engine/ops/team.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/static_vector.hpp>

#include "engine/state/fault.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

// The first of the lanes, and all that name the same members.
Wait next_party(Cta& cta, const Op* op, std::uint32_t warp, std::uint32_t lanes) {
  const Collective::Members members = op->kept<Collective>().members;
  if (members != Collective::Members::named) {
    return {op, Wait::Kind::team, warp, lanes, members == Collective::Members::active ? lanes : all_lanes};
  }
  const Slot mask = op->step->sources.back();
  const auto mask_of = [&](std::uint32_t lane) {
    return static_cast<std::uint32_t>(cta.registers.get(mask, warp * warp_size + lane));
  };
  Wait party{op, Wait::Kind::team, warp, lanes, mask_of(lowest_bit(lanes))};
  if (cta.registers[mask].shape != Shape::uniform) {
    for_each_bit(lanes, [&](std::uint32_t lane) {
      party.lanes &= ~(std::uint32_t{mask_of(lane) != party.key} << lane);
    });
  }
  if (const std::uint32_t omitted = party.lanes & ~party.key; omitted != 0) {
    fail_unless_allowed(cta, Finding::Kind::barrier, *op, *op, [&] {
      Finding finding = make_finding(cta, *op, warp * warp_size + lowest_bit(omitted), Finding::Kind::barrier,
                                     "a member mask omits its own lane");
      finding.notes = {fmt::format("lane {} runs it with the mask {:#010x}", lowest_bit(omitted), party.key)};
      return finding;
    });
    party.key |= omitted;
  }
  return party;
}

bool are_teammates(const Wait& one, const Wait& other) {
  return other.kind == Wait::Kind::team && one.warp == other.warp && one.key == other.key &&
         &one.op->operation() == &other.op->operation();
}

void run_team(const Team& team) {
  notify(team.cta, &CtaObserver::meet, team);
  team.op.kept<Collective>().run(team);
}

}  // namespace

std::uint32_t Team::read_predicate(std::size_t source) const {
  std::uint32_t true_lanes = 0;
  for (const Wait& part : parts_)
    true_lanes |= cta.registers.word(part.op->step->sources[source], warp) & part.lanes;
  return true_lanes;
}

void Team::write_predicate(std::size_t result, std::uint32_t true_lanes) const {
  for (const Wait& part : parts_) {
    if (result >= part.op->step->results.size()) continue;
    std::uint32_t& word =
        reinterpret_cast<std::uint32_t*>(cta.registers.modify(part.op->step->results[result]))[warp];
    word ^= (word ^ true_lanes) & part.lanes;
  }
}

const Op* meet(Cta& cta, const Op* op) {
  if (const auto for_all = op->kept<Collective>().run_for_all;
      for_all != nullptr && !(cta.watch && cta.watch->wants_details()) && for_all(cta, *op)) {
    if (op->step->is(isa::Family::warp_barrier)) notify(cta, &CtaObserver::sync_warps, cta.active().warps);
    return op + 1;
  }
  Mask early;
  const auto park_early = [&] {
    if (early.empty()) return;
    cta.schedule.park(op, early, Group::State::waiting);
    cta.schedule.active.remove(early);
  };
  try {
    for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
      for (std::uint32_t lanes = cta.active().lanes[warp]; lanes != 0;) {
        const Wait party = next_party(cta, op, warp, lanes);
        lanes &= ~party.lanes;
        if ((party.key & cta.schedule.live().lanes[warp]) == party.lanes) {
          run_team(Team(cta, {&party, 1}));
        } else {
          cta.waits.list.push_back(party);
          early.add(warp, party.lanes);
        }
      }
    });
  } catch (const Fault&) {
    park_early();  // Earlier CTAs of a batch go on.
    throw;
  }
  if (early.empty()) return op + 1;
  park_early();
  if (!cta.active().empty()) cta.schedule.park(op + 1, cta.active());
  return cta.schedule.stop();
}

void settle_teams(Cta& cta) {
  std::vector<Wait>& waits = cta.waits.list;
  for (std::size_t index = 0; index < waits.size();) {
    const Wait first = waits[index++];
    if (first.kind != Wait::Kind::team) continue;
    boost::container::static_vector<Wait, warp_size> parts;
    std::copy_if(waits.begin(), waits.end(), std::back_inserter(parts),
                 [&](const Wait& w) { return are_teammates(first, w); });
    const Team team(cta, {parts.data(), parts.size()});
    if (team.lanes != (first.key & cta.schedule.live().lanes[first.warp])) continue;

    run_team(team);
    for (const Wait& part : parts) cta.schedule.release(part.op, part.warp, part.lanes);
    std::erase_if(waits, [&](const Wait& wait) { return are_teammates(first, wait); });
    --index;
  }
}

}  // namespace ptxemu::engine
