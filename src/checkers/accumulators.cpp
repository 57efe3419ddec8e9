// Finds, without running a kernel, where it uses the registers of a wgmma too early. ptxas mends that by
// waiting for the product, so the results are right and the kernel is slow.
#include <fmt/core.h>

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <map>
#include <optional>
#include <set>

#include "checkers/checkers.hpp"
#include "engine/state/fault.hpp"
#include "report/text.hpp"

namespace ptxemu::checkers {
namespace {

using isa::Family;
using lower::Slot;
using lower::Step;

constexpr std::uint64_t oldest_age = 16;

// What may hold on some path to a step. Compilers put moves anywhere, and ptxas removes them, so a move only
// passes its source's state on.
struct State {
  // True if that changes it.
  bool join(const State& other) {
    const State before = *this;
    for (const auto& [slot, age] : other.in_flight) {
      std::uint64_t& own = in_flight.try_emplace(slot, age).first->second;
      own = std::min(own, age);
    }
    unfenced |= other.unfenced;
    lacks_first_fence |= other.lacks_first_fence;
    return *this != before;
  }
  bool operator==(const State&) const = default;

  std::map<Slot, std::uint64_t> in_flight;  // Accumulators, and the commits since their product.
  boost::dynamic_bitset<> unfenced;         // Computed since the last wgmma.fence.
  bool lacks_first_fence = true;
};

class AccumulatorFlow {
 public:
  explicit AccumulatorFlow(const lower::Program& program) : program_(program) {
    for (const Step& step : program.steps) joins_.insert(step.targets.begin(), step.targets.end());
    reach(program.routines.back().entry, {.unfenced = boost::dynamic_bitset<>(program.banks.size())});
    while (!pending_.empty()) {
      const std::uint32_t first = pending_.extract(pending_.begin()).value();
      run_block(first, blocks_[first]);
    }
  }

  // The first step of each kind.
  const Step *early_read = nullptr, *unfenced_product = nullptr;

 private:
  void reach(std::uint32_t step, const State& state) {
    const auto [block, is_new] = blocks_.try_emplace(step, state);
    if (is_new || block->second.join(state)) pending_.insert(step);
  }

  void run_block(std::uint32_t first, State state) {
    for (std::uint32_t index = first; index < program_.steps.size(); ++index) {
      if (index != first && joins_.contains(index)) return reach(index, state);
      const Step& step = program_.steps[index];
      // What the callee does is not followed.
      if (lower::is_call(step)) {
        state = {.unfenced = state.unfenced.reset(), .lacks_first_fence = false};
        continue;
      }
      apply(step, state);
      for (const std::uint32_t target : step.targets) reach(target, state);
      if (step.kind == Step::Kind::exit || (!step.targets.empty() && step.kind != Step::Kind::branch)) return;
    }
  }

  static void note(const Step*& first, const Step& step) {
    if (first == nullptr || &step < first) first = &step;
  }

  void apply(const Step& step, State& state) {
    if (step.is(Family::product_group)) return apply_group(step, state);
    const bool multiplies = step.is(Family::warpgroup_product),
               moves = step.kind == Step::Kind::move || step.is(Family::move);
    const std::vector<bool> is_data = multiplies ? engine::data_sources(step) : std::vector<bool>();
    std::optional<std::uint64_t> age;
    bool is_unfenced = false;
    for (std::size_t index = 0; index < step.sources.size(); ++index) {
      const auto flying = state.in_flight.find(step.sources[index]);
      if (flying != state.in_flight.end() && !(multiplies && index < step.results.size()))
        age = flying->second;
      is_unfenced |= state.unfenced[step.sources[index]] && (!multiplies || is_data[index]);
    }
    if (age && !moves) note(early_read, step);
    if (multiplies && (is_unfenced || state.lacks_first_fence)) note(unfenced_product, step);
    for (const Slot result : step.results) {
      state.unfenced[result] = moves ? is_unfenced : !multiplies;
      if (multiplies || (moves && age)) {
        state.in_flight[result] = multiplies ? 0 : *age;
      } else {
        state.in_flight.erase(result);
      }
    }
  }

  static void apply_group(const Step& step, State& state) {
    if (step.form->operation->has("fence")) {
      state.unfenced.reset();
      state.lacks_first_fence = false;
    } else if (step.effects().acquires) {
      const std::uint64_t left = std::min(step.form->operands[0].values[0].bits, oldest_age - 1);
      std::erase_if(state.in_flight, [&](const auto& accumulator) { return accumulator.second > left; });
    } else {
      for (auto& [slot, age] : state.in_flight) age = std::min(age + 1, oldest_age);
    }
  }

  const lower::Program& program_;
  std::set<std::uint32_t> joins_, pending_;
  std::map<std::uint32_t, State> blocks_;
};

}  // namespace

std::string accumulator_warnings(const lower::Program& program) {
  if (std::ranges::none_of(program.steps,
                           [](const Step& step) { return step.is(Family::warpgroup_product); }))
    return {};
  const AccumulatorFlow flow(program);
  const auto warning = [&](const Step* step, std::string_view what) {
    if (step == nullptr) return std::string();
    return fmt::format(
        "warning: {} in {}\n{}  PTX leaves that undefined; ptxas mends it, at a cost in speed\n", what,
        printable(function_name(program.kernel().name)), to_text(engine::place_of(program, *step)));
  };
  return warning(flow.early_read, "an accumulator may be read before its wgmma.wait_group") +
         warning(flow.unfenced_product, "a product may lack the wgmma.fence for its registers");
}

}  // namespace ptxemu::checkers
