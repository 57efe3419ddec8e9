// Marks the accesses that belong to idioms of NVIDIA's headers and of compilers, which lean on more than the
// PTX memory model grants. docs/checkers.md has the rules. Values are followed by register, wherever they are
// written: compilers write most registers once.
#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lower/draft.hpp"

namespace ptxemu::lower {
namespace {

using isa::Family;

constexpr std::size_t most_followed_registers = 256;

bool computes(const Step& step) {
  return step.kind == Step::Kind::move || step.is(Family::arithmetic) || step.is(Family::move);
}

bool adds_integers(const Step& step) {
  constexpr std::array spellings{"add.s32", "add.u32", "add.s64", "add.u64"};
  return step.is(Family::arithmetic) &&
         std::ranges::find(spellings, step.form->operation->spelling) != spellings.end();
}

bool may_be_local(const Step& step) {
  const isa::Space space = step.access.space;
  return space == isa::Space::generic || space == isa::Space::local || space == isa::Space::param;
}

bool is_swap(const Step& step) { return step.effects().compares; }

bool shares_a_value(const Step& step) {
  return step.is(Family::shuffle) || step.is(Family::vote) || step.is(Family::match) ||
         step.is(Family::reduction);
}

class Flow {
 public:
  explicit Flow(Draft& draft) : writers_(draft.registers.size()), readers_(draft.registers.size()) {
    for (const Input& input : draft.program.inputs) {
      if (input.kind == Input::Kind::constant) constants_[input.slot] = input.bits;
    }
    for_each_step(draft, [&](Step& step) {
      if (is_call(step) || step.kind == Step::Kind::ret) return;  // Moves carry their values.
      for (const Slot result : step.results) writers_[result].push_back(&step);
      for (const Slot source : step.sources) readers_[source].push_back(&step);
      if (step.kind == Step::Kind::store && may_be_local(step)) local_stores_.push_back(&step);
    });
  }

  bool is_read(Slot reg) const { return !readers_[reg].empty(); }

  // The loads that those registers are computed from. A build with -G passes values through local memory.
  std::vector<Step*> loads_behind(std::vector<Slot> pending) const {
    std::vector<Step*> loads;
    std::vector<bool> seen(writers_.size());
    for (bool has_passed_memory = false; !pending.empty();) {
      const Slot reg = pending.back();
      pending.pop_back();
      if (seen[reg]) continue;
      seen[reg] = true;
      for (Step* const step : writers_[reg]) {
        if (computes(*step)) pending.insert(pending.end(), step->sources.begin(), step->sources.end());
        if (step->kind != Step::Kind::load) continue;
        loads.push_back(step);
        if (!may_be_local(*step) || std::exchange(has_passed_memory, true)) continue;
        for (const Step* store : local_stores_)
          pending.insert(pending.end(), store->sources.begin() + 1, store->sources.end());
      }
    }
    return loads;
  }

  // Where its address comes from.
  std::pair<Slot, std::uint64_t> place_of(const Step& access) const {
    Slot base = root(access.sources[0]);
    std::uint64_t offset = access.access.offset;
    for (std::size_t depth = 0; depth < most_followed_registers; ++depth) {
      const Step* const step = only_writer(base);
      if (step == nullptr || !adds_integers(*step)) break;
      const auto constant = constants_.find(root(step->sources[1]));
      if (constant == constants_.end()) break;
      base = root(step->sources[0]);
      offset += constant->second;
    }
    return {base, offset};
  }

  // Whether its value goes nowhere but into branches, and into swaps of the same word.
  bool only_steers_swaps(const Step& load) const {
    std::vector<Slot> pending(load.results.begin(), load.results.end());
    for (std::unordered_set<Slot> seen; !pending.empty();) {
      const Slot reg = pending.back();
      pending.pop_back();
      if (!seen.insert(reg).second) continue;
      if (seen.size() > most_followed_registers) return false;
      for (const Step* step : readers_[reg]) {
        const bool is_swapped =
            is_swap(*step) && step->sources[0] != reg && place_of(*step) == place_of(load);
        if (computes(*step)) {
          pending.insert(pending.end(), step->results.begin(), step->results.end());
        } else if (!is_swapped && step->kind != Step::Kind::branch) {
          return false;
        }
      }
    }
    return true;
  }

  // The bits by which lanes can differ whose values a butterfly reduction has made the same but for rounding.
  std::uint8_t butterfly_behind(Slot reg) const {
    std::uint8_t lanes = 0;
    for (std::size_t depth = 0; depth < most_followed_registers; ++depth) {
      const Step* const step = only_writer(root(reg));
      if (step == nullptr || !computes(*step)) break;
      if (step->sources.size() == 1) {
        reg = step->sources[0];
        continue;
      }
      const auto shuffled =
          std::ranges::find_if(step->sources, [&](Slot source) { return exchange_of(source) != nullptr; });
      if (shuffled == step->sources.end()) break;
      const Step& exchange = *exchange_of(*shuffled);
      lanes |= constants_.at(root(exchange.sources[1])) % 32;
      reg = exchange.sources[0];
    }
    return lanes;
  }

 private:
  const Step* only_writer(Slot reg) const { return writers_[reg].size() == 1 ? writers_[reg][0] : nullptr; }

  // What it is a copy of.
  Slot root(Slot reg) const {
    for (std::size_t depth = 0; depth < most_followed_registers; ++depth) {
      const Step* const step = only_writer(reg);
      if (step == nullptr || step->kind != Step::Kind::move) break;
      reg = step->sources[0];
    }
    return reg;
  }

  // The butterfly shuffle by a constant that it comes from; else null.
  const Step* exchange_of(Slot reg) const {
    const Step* const step = only_writer(root(reg));
    const bool fits = step != nullptr && step->is(Family::shuffle) && step->form->operation->has("bfly") &&
                      constants_.contains(root(step->sources[1]));
    return fits ? step : nullptr;
  }

  std::vector<boost::container::small_vector<Step*, 1>> writers_, readers_;
  std::vector<const Step*> local_stores_;
  std::unordered_map<Slot, std::uint64_t> constants_;
};

void mark_swap_loops(Draft& draft, const Flow& flow) {
  std::vector<Slot> compared;
  std::set<std::pair<Slot, std::uint64_t>> swapped;
  for_each_step(draft, [&](Step& step) {
    if (!is_swap(step)) return;
    step.access.may_overhang = step.access.bytes() <= 4;
    step.access.is_checked_swap = flow.is_read(step.results[0]);
    if (!step.access.is_checked_swap) return;
    compared.push_back(step.sources[1]);
    swapped.insert(flow.place_of(step));
  });
  for (Step* const load : flow.loads_behind(compared))
    load->access.may_overhang |= load->access.elements == 1 && load->access.bytes() <= 4;
  for_each_step(draft, [&](Step& step) {
    if (step.kind == Step::Kind::load && !step.access.strong && swapped.contains(flow.place_of(step)))
      step.access.only_steers_swaps = flow.only_steers_swaps(step);
  });
}

void mark_shuffles(Draft& draft, const Flow& flow) {
  std::vector<Slot> shared;
  for_each_step(draft, [&](Step& step) {
    if (shares_a_value(step)) shared.push_back(step.sources[0]);
    if (step.kind == Step::Kind::store && step.access.elements == 1)
      step.access.butterfly = flow.butterfly_behind(step.sources[1]);
  });
  for (Step* const load : flow.loads_behind(shared)) load->access.is_shuffled = true;
}

}  // namespace

void mark_idioms(Draft& draft) {
  bool has_swaps = false, has_shuffles = false;
  for_each_step(draft, [&](Step& step) {
    has_swaps |= is_swap(step);
    has_shuffles |= shares_a_value(step);
    // An atomic load of a byte is one of the two that hold it.
    if (step.kind == Step::Kind::load && step.access.strong && !step.effects().is_volatile)
      step.access.may_overhang = step.access.bytes() == 2;
  });
  if (!has_swaps && !has_shuffles) return;
  const Flow flow(draft);
  if (has_swaps) mark_swap_loops(draft, flow);
  if (has_shuffles) mark_shuffles(draft, flow);
}

}  // namespace ptxemu::lower
