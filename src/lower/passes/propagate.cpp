// Compilers write a move for each constant, parameter and special register. None of them needs a step.
#include <numeric>
#include <unordered_map>
#include <utility>

#include "lower/draft.hpp"

namespace ptxemu::lower {
namespace {

template <class Visit>
void for_each_block(Draft& draft, Visit visit) {
  for (Body& body : draft.bodies) {
    for (Block& block : body.blocks) visit(block);
  }
}

bool is_local(const Draft& draft, Slot reg) { return draft.registers[reg].role == Register::Role::local; }

// A register whose only value is that of an input is the input, wherever it is read.
void alias_inputs(Draft& draft) {
  const auto writes = count_operands(draft, &Step::results);
  std::vector<Slot> alias(draft.registers.size());
  std::iota(alias.begin(), alias.end(), 0);
  for_each_block(draft, [&](const Block& block) {
    for (const Step& step : block.steps) {
      if (step.kind != Step::Kind::move || writes[step.results[0]] != 1 || !is_local(draft, step.results[0]))
        continue;
      const Slot source = alias[step.sources[0]];
      if (draft.registers[source].role == Register::Role::input) alias[step.results[0]] = source;
    }
  });
  for_each_block(draft, [&](Block& block) {
    for (Step& step : block.steps) {
      for (Slot& source : step.sources) source = alias[source];
    }
  });
}

void forward_within_blocks(Draft& draft) {
  std::vector<std::uint32_t> version(draft.registers.size());  // Counts the writes.
  std::unordered_map<Slot, std::pair<Slot, std::uint32_t>> copies;
  for_each_block(draft, [&](Block& block) {
    if (!copies.empty()) copies = {};
    for (Step& step : block.steps) {
      for (Slot& source : step.sources) {
        const auto copy = copies.find(source);
        if (copy != copies.end() && version[copy->second.first] == copy->second.second)
          source = copy->second.first;
      }
      for (const Slot result : step.results) {
        ++version[result];
        copies.erase(result);
      }
      if (step.kind == Step::Kind::move && is_local(draft, step.results[0]) &&
          draft.registers[step.sources[0]].role != Register::Role::transfer) {
        copies[step.results[0]] = {step.sources[0], version[step.sources[0]]};
      }
    }
  });
}

void drop_unused(Draft& draft) {
  auto reads = count_operands(draft, &Step::sources);
  for (const Body& body : draft.bodies) {
    if (body.link) ++reads[*body.link];  // Findings read it, for the call stack.
  }
  const auto is_unused = [&](Slot reg) { return reads[reg] == 0 && is_local(draft, reg); };
  for_each_block(draft, [&](Block& block) {
    std::vector<Step> kept;
    std::uint32_t weight = 0;  // Of dropped steps, which the next one takes over.
    for (Step& step : block.steps) {
      weight += step.weight;
      if (step.kind == Step::Kind::nothing || (step.kind == Step::Kind::move && is_unused(step.results[0])))
        continue;
      if (step.kind == Step::Kind::atomic && std::ranges::all_of(step.results, is_unused))
        step.results.clear();
      step.weight = std::exchange(weight, 0);
      kept.push_back(std::move(step));
    }
    if (weight > 0) (kept.empty() ? kept.emplace_back() : kept.back()).weight += weight;
    block.steps = std::move(kept);
  });
}

}  // namespace

void propagate_copies(Draft& draft) {
  alias_inputs(draft);
  forward_within_blocks(draft);
  drop_unused(draft);
}

}  // namespace ptxemu::lower
