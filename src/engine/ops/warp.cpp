// shfl, vote, match, redux, elect, activemask and bar.warp.sync.
#include "semantics/warp.hpp"

#include <algorithm>

#include "engine/ops/binding.hpp"
#include "engine/ops/team.hpp"
#include "semantics/warp_reduction.hpp"

namespace ptxemu::engine {
namespace {

using semantics::warp::Shuffle;
using Word = std::uint32_t;

PerLane<Word> in_every_lane(Word value) {
  PerLane<Word> values;
  values.fill(value);
  return values;
}

// A lane that takes no part gives 0, so that results do not depend on what its slot happens to hold.
template <Shuffle Mode>
void shuffle(const Team& team) {
  PerLane<Word> a = team.read<Word>(0), d;
  const PerLane<Word> b = team.read<Word>(1), c = team.read<Word>(2);
  for_each_bit(~team.lanes, [&](Word lane) { a[lane] = 0; });
  PerLane<Word> from, in_range;
  for (Word lane = 0; lane < warp_size; ++lane) {
    const auto source = semantics::warp::shuffle_source<Mode>(lane, b[lane], c[lane]);
    from[lane] = source.lane;
    in_range[lane] = source.in_range;
  }
  for (Word lane = 0; lane < warp_size; ++lane) d[lane] = a[from[lane]];
  team.write(0, d);
  if (team.parts().size() > 1 || team.op.step->results.size() > 1) {
    team.write_predicate(1, semantics::warp::match(in_range, Word{1}, all_lanes));
  }
}

// Whether the active warps are there whole, and each is one team.
bool are_whole_teams(const Cta& cta, const Op& op) {
  const Register& members = cta.registers[op.step->sources.back()];
  return cta.active().has_whole_warps() &&
         (op.kept<Collective>().members != Collective::Members::named ||
          (members.shape == Shape::uniform && members.value.base == all_lanes));
}

// Whether the active warps are there whole and all split into the same teams, as into the tiles of
// cooperative groups, and each lane reads one of its own team.
bool stay_in_tiles(Cta& cta, const Op& op, View from) {
  const View members = cta.registers.view(op.step->sources.back());
  const std::uint32_t first = lowest_bit(cta.active().warps);
  const Word *const masks = members.warp<Word>(first), *const sources = from.warp<Word>(first);
  Word strays = 0;
  for (Word left = all_lanes; left != 0;) {
    const Word team = masks[lowest_bit(left)];
    if ((team & left) != team || (team & left & -left) == 0) return false;
    for_each_bit(team, [&](Word lane) { strays |= (masks[lane] ^ team) | (~team >> sources[lane] & 1); });
    left ^= team;
  }
  bool are_alike = strays == 0;
  for_each_bit(cta.active().warps, [&](Word warp) {
    are_alike &= std::equal(masks, masks + warp_size, members.warp<Word>(warp)) &&
                 (from.stride == 0 || std::equal(sources, sources + warp_size, from.warp<Word>(warp)));
  });
  return are_alike;
}

template <Shuffle Mode>
bool shuffle_all(Cta& cta, const Op& op) {
  if (!cta.active().has_whole_warps()) return false;
  RegisterFile& registers = cta.registers;
  const InstructionSet set = cta.launch->code.mode.instructions;
  const LaneOperands sources{{registers.view(op.sources[1]), registers.view(op.sources[2])},
                             {registers.scratch(1), registers.scratch(2)},
                             nullptr};
  const bool is_one_pattern = sources.sources[0].stride == 0 && sources.sources[1].stride == 0;
  shuffle_sources(Mode)[set](sources, is_one_pattern ? 1 : cta.active().warps);
  const View from{sources.results[0], is_one_pattern ? 0 : warp_bytes(Bank::narrow)},
      in_range{sources.results[1], is_one_pattern ? 0 : warp_bytes(Bank::predicate)};

  if (!are_whole_teams(cta, op) && !stay_in_tiles(cta, op, from)) return false;
  const View values = registers.view(op.sources[0]);
  std::byte* const to = cta.begin_write(op.result);
  permuter()[set](to, values, from, cta.active().warps);
  cta.end_write(op.result, to);
  if (op.step->results.size() == 1) return true;
  if (const Slot predicate = op.step->results[1]; cta.schedule.is_needed(predicate)) {
    registers.blend(predicate, in_range, cta.active());
  } else {
    registers.replace(predicate, in_range, cta.active().warps);
  }
  return true;
}

template <Shuffle Mode>
Collective shuffling() {
  return {.run = shuffle<Mode>, .run_for_all = shuffle_all<Mode>};
}

Collective shuffle_collective(const isa::Operation& operation) {
  if (operation.has("up")) return shuffling<Shuffle::up>();
  if (operation.has("down")) return shuffling<Shuffle::down>();
  return operation.has("bfly") ? shuffling<Shuffle::bfly>() : shuffling<Shuffle::idx>();
}

// `Outcome(ayes, members)` is a predicate's word, or what a ballot gives each lane.
template <Word (*Outcome)(Word, Word)>
void vote(const Team& team) {
  const Word outcome = Outcome(team.read_predicate(0), team.lanes);
  if (team.cta.registers[team.op.result].bank == Bank::predicate) return team.write_predicate(0, outcome);
  team.write(0, in_every_lane(outcome));
}

template <Word (*Outcome)(Word, Word)>
bool vote_all_warps(Cta& cta, const Op& op) {
  if (!are_whole_teams(cta, op)) return false;
  const View ayes = cta.registers.view(op.sources[0]);
  const bool is_ballot = cta.registers[op.result].bank != Bank::predicate;
  std::byte* const to = cta.begin_write(op.result);
  auto* const words = reinterpret_cast<Word*>(to);
  for_each_bit(cta.active().warps, [&](Word warp) {
    const Word outcome = Outcome(*ayes.warp<Word>(warp), all_lanes);
    if (is_ballot) {
      std::fill_n(words + warp * warp_size, warp_size, outcome);
    } else {
      words[warp] = outcome;
    }
  });
  cta.end_write(op.result, to);
  return true;
}

template <Word (*Outcome)(Word, Word)>
Collective voting() {
  return {.run = vote<Outcome>, .run_for_all = vote_all_warps<Outcome>};
}

template <bool (*Verdict)(Word, Word)>
Word verdict(Word ayes, Word members) {
  return Verdict(ayes, members) ? all_lanes : 0;
}

Word ballot(Word ayes, Word /*members*/) { return ayes; }

Collective vote_collective(const isa::Operation& operation) {
  if (operation.has("all")) return voting<verdict<semantics::warp::vote_all>>();
  if (operation.has("any")) return voting<verdict<semantics::warp::vote_any>>();
  return operation.has("uni") ? voting<verdict<semantics::warp::vote_uni>>() : voting<ballot>();
}

template <class T>
void match_any(const Team& team) {
  const PerLane<T> a = team.read<T>(0);
  PerLane<Word> d{};
  for (Word left = team.lanes; left != 0;) {
    const Word equal = semantics::warp::match(a, a[lowest_bit(left)], team.lanes);
    for_each_bit(equal, [&](Word lane) { d[lane] = equal; });
    left &= ~equal;
  }
  team.write(0, d);
}

template <class T>
void match_all(const Team& team) {
  const PerLane<T> a = team.read<T>(0);
  const bool agree = semantics::warp::match(a, a[lowest_bit(team.lanes)], team.lanes) == team.lanes;
  team.write(0, in_every_lane(agree ? team.lanes : 0));
  team.write_predicate(1, agree ? all_lanes : 0);
}

void reduce_lanes(const Team& team) {
  const auto& reduction =
      *static_cast<const semantics::WarpReduction*>(team.op.kept<Collective>().details.get());
  const PerLane<Word> a = team.read<Word>(0);
  Word total = reduction.first(a[lowest_bit(team.lanes)]);
  for_each_bit(team.lanes & (team.lanes - 1), [&](Word lane) { total = reduction.next(total, a[lane]); });
  team.write(0, in_every_lane(total));
}

void elect(const Team& team) {
  team.write(0, in_every_lane(lowest_bit(team.lanes)));
  team.write_predicate(1, team.lanes & -team.lanes);
}

void active_mask(const Team& team) { team.write(0, in_every_lane(team.lanes)); }

void only_meet(const Team& /*team*/) {}

Collective collective_of(const isa::Operation& operation) {
  const bool is_wide = isa::bits(operation.type()) == 64;
  switch (operation.effects.family) {
    case isa::Family::shuffle:
      return shuffle_collective(operation);
    case isa::Family::vote:
      return vote_collective(operation);
    case isa::Family::match:
      if (operation.has("any")) return {is_wide ? match_any<std::uint64_t> : match_any<Word>};
      return {is_wide ? match_all<std::uint64_t> : match_all<Word>};
    case isa::Family::reduction:
      return {.run = reduce_lanes, .details = std::make_shared<const semantics::WarpReduction>(operation)};
    case isa::Family::election:
      return {elect};
    case isa::Family::active_mask:
      return {active_mask};
    default:
      return {.run = only_meet,
              .run_for_all = [](Cta& cta, const Op& op) { return are_whole_teams(cta, op); }};
  }
}

}  // namespace

Handler* bind_warp(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  Collective collective = collective_of(operation);
  if (!operation.effects.waits) collective.members = Collective::Members::active;
  if (binding.code.mode.plain) collective.run_for_all = nullptr;
  return bind_collective(op, std::move(collective));
}

}  // namespace ptxemu::engine
