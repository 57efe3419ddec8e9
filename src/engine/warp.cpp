// shfl, vote, match, redux, elect, activemask and bar.warp.sync.
#include "semantics/warp.hpp"

#include "engine/binding.hpp"
#include "engine/team.hpp"
#include "semantics/atomic.hpp"

namespace ptxemu::engine {
namespace {

using semantics::warp::Shuffle;
using Word = std::uint32_t;

PerLane<Word> in_every_lane(Word value) {
  PerLane<Word> values;
  values.fill(value);
  return values;
}

void note_stray_shuffle(const Team& team, const PerLane<Word>& from) {
  const Cta& cta = team.cta;
  Word sources = 0;
  for_each_bit(team.lanes, [&](Word lane) { sources |= 1U << from[lane]; });
  if ((sources & ~team.lanes) == 0 || cta.launch->first_stray_shuffle == nullptr) return;
  const std::uint64_t block =
      index_of(cta.position, cta.launch->config.grid) + cta.geometry->member_of(team.warp * warp_size);
  std::atomic<std::uint64_t>& first = *cta.launch->first_stray_shuffle;
  for (std::uint64_t known = first; block < known && !first.compare_exchange_weak(known, block);) {
  }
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
    in_range[lane] = source.in_range ? 1 : 0;
  }
  if (team.lanes != all_lanes) note_stray_shuffle(team, from);
  for (Word lane = 0; lane < warp_size; ++lane) d[lane] = a[from[lane]];
  team.write(0, d);
  if (team.parts().size() > 1 || team.op.step->results.size() > 1) {
    team.write_predicate(1, semantics::warp::match(in_range, Word{1}, all_lanes));
  }
}

// Most shuffles are of whole warps, by one pattern.
template <Shuffle Mode>
bool shuffle_all(Cta& cta, const Op& op) {
  const Mask& active = cta.active();
  const Register &b = cta.registers[op.sources[1]], &c = cta.registers[op.sources[2]],
                 &members = cta.registers[op.step->sources.back()];
  const bool names_all =
      op.step->sources.size() == 3 || (members.shape == Shape::uniform && members.value.base == all_lanes);
  if (!names_all || b.shape != Shape::uniform || c.shape != Shape::uniform ||
      active.threads != count_bits(active.warps) * warp_size)
    return false;
  PerLane<Word> from;
  Word in_range = 0;
  for (Word lane = 0; lane < warp_size; ++lane) {
    const auto source = semantics::warp::shuffle_source<Mode>(lane, b.value.base, c.value.base);
    from[lane] = source.lane;
    in_range |= Word{source.in_range} << lane;
  }
  const View a = cta.registers.view(op.sources[0]);
  std::byte* const d = op.result == op.sources[0] ? cta.registers.scratch(0) : cta.begin_write(op.result);
  for_each_bit(active.warps, [&](Word warp) {
    const Word* const values = a.warp<Word>(warp);
    Word* const lanes = reinterpret_cast<Word*>(d) + warp * warp_size;
#pragma GCC unroll 32
    for (Word lane = 0; lane < warp_size; ++lane) lanes[lane] = values[from[lane]];
  });
  cta.end_write(op.result, d);
  if (op.step->results.size() > 1)
    cta.registers.blend(op.step->results[1], View{reinterpret_cast<std::byte*>(&in_range), 0}, active);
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

template <bool (*Verdict)(Word, Word)>
void vote(const Team& team) {
  team.write_predicate(0, Verdict(team.read_predicate(0), team.lanes) ? all_lanes : 0);
}

void ballot(const Team& team) { team.write(0, in_every_lane(team.read_predicate(0))); }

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
  const auto combine =
      *static_cast<const semantics::AtomicFunction*>(team.op.kept<Collective>().details.get());
  const PerLane<Word> a = team.read<Word>(0);
  std::uint64_t total = a[lowest_bit(team.lanes)];
  for_each_bit(team.lanes & (team.lanes - 1), [&](Word lane) { total = combine(total, a[lane], 0); });
  team.write(0, in_every_lane(static_cast<Word>(total)));
}

void elect(const Team& team) {
  team.write(0, in_every_lane(lowest_bit(team.lanes)));
  team.write_predicate(1, team.lanes & -team.lanes);
}

void active_mask(const Team& team) { team.write(0, in_every_lane(team.lanes)); }

void only_meet(const Team& /*team*/) {}

decltype(Collective::run) team_function(const isa::Operation& operation) {
  const std::string& opcode = operation.opcode;
  if (opcode == "vote") {
    if (operation.has("all")) return vote<semantics::warp::vote_all>;
    if (operation.has("any")) return vote<semantics::warp::vote_any>;
    return operation.has("uni") ? vote<semantics::warp::vote_uni> : ballot;
  }
  if (opcode == "match") {
    const bool is_wide = isa::bits(operation.type()) == 64;
    if (operation.has("any")) return is_wide ? match_any<std::uint64_t> : match_any<Word>;
    return is_wide ? match_all<std::uint64_t> : match_all<Word>;
  }
  if (opcode == "redux" && operation.type() != isa::Type::f32) return reduce_lanes;
  if (opcode == "elect") return elect;
  if (opcode == "activemask") return active_mask;
  return opcode == "bar" && operation.has("warp") ? only_meet : nullptr;
}

}  // namespace

Handler* bind_warp(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();
  Collective collective =
      operation.opcode == "shfl" ? shuffle_collective(operation) : Collective{team_function(operation)};
  if (!operation.has("sync")) collective.members = Collective::Members::active;
  if (binding.code.mode.plain) collective.run_for_all = nullptr;
  if (collective.run == nullptr) return nullptr;
  if (collective.run == reduce_lanes) {
    const auto combine = semantics::atomic_function(operation, operation.type(), true);
    if (combine == nullptr) return nullptr;
    collective.details = std::make_shared<const semantics::AtomicFunction>(combine);
  }
  return bind_collective(op, std::move(collective));
}

}  // namespace ptxemu::engine
