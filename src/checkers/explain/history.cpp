#include "checkers/explain/history.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "checkers/explain/narration.hpp"

namespace ptxemu::checkers {
namespace {

constexpr std::size_t most_records = 65536;
constexpr std::size_t most_steps_shown = 8;

// Whether its result and all of its other sources determine any one source.
bool can_be_undone(const Executed& executed) {
  const lower::Step& step = *executed.step;
  if (step.kind != lower::Step::Kind::instruction) return step.kind == lower::Step::Kind::move;
  const isa::Operation& operation = *step.form->operation;
  if (operation.has("wide")) return executed.sources[0].bits != 0 && executed.sources[1].bits != 0;
  if (!operation.modifiers.empty() || isa::kind(operation.type()) == isa::TypeKind::floating) return false;
  if (operation.opcode == "cvt") return isa::bits(operation.type()) > isa::bits(operation.type(1));
  // An index that has lost none of its bits.
  if (operation.opcode == "shl") return operation.type() == isa::Type::b64 && executed.sources[1].bits < 32;
  return operation.opcode == "add" || operation.opcode == "sub";
}

// Moves, parameters and the plumbing of instructions only pass a value on.
bool is_worth_showing(const lower::Step& step) {
  if (step.origin == nullptr) return false;
  if (step.kind == lower::Step::Kind::service) return true;
  return step.form == step.origin &&
         !(step.kind == lower::Step::Kind::load && step.form->operation->has("param"));
}

}  // namespace

void History::add(const Executed& executed, bool is_doubtful) {
  if (executed.results.empty()) return;
  Record record{executed};
  for (const lower::Slot source : executed.step->sources) {
    record.makers.push_back(makers_[source]);
    is_doubtful |= makers_[source].is_doubtful;
  }
  if (records_.size() == most_records) {
    records_.pop_front();
    ++forgotten_;
  }
  records_.push_back(std::move(record));
  // What a recursive call restores was made before the call, by a step that is not known here.
  const bool is_restored = executed.step->kind == lower::Step::Kind::restore;
  for (const lower::Slot result : executed.step->results)
    makers_[result] = {is_restored ? 0 : forgotten_ + records_.size(), is_doubtful || is_restored};
}

std::vector<Finding::Step> History::explain(lower::Slot slot) const {
  std::map<std::uint64_t, Finding::Step> shown;
  std::set<const lower::Step*> visited;  // Of a loop, only the last trip is shown.
  for (std::deque<std::uint64_t> wanted{makers_[slot].number};
       !wanted.empty() && shown.size() < most_steps_shown; wanted.pop_front()) {
    if (wanted.front() <= forgotten_) continue;
    const auto& [executed, makers] = records_[wanted.front() - forgotten_ - 1];
    const lower::Step& step = *executed.step;
    if (!visited.insert(&step).second) continue;

    const auto doubts = std::ranges::count_if(makers, &Maker::is_doubtful);
    const bool is_fetched =
        step.kind != lower::Step::Kind::instruction && step.kind != lower::Step::Kind::move;
    if (is_fetched ? step.results.size() > 1 && makers_[slot].is_doubtful
                   : doubts > 1 || (doubts == 1 && !can_be_undone(executed))) {
      continue;
    }
    Narration narration = narrate(program_, executed, doubts == 0);
    if (is_fetched && step.kind != lower::Step::Kind::service)
      narration.step.remark =
          executed.results[0].pointee != nullptr ? "a loaded pointer" : "loaded from memory";
    if (is_worth_showing(step)) shown.emplace(wanted.front(), std::move(narration.step));
    // What went into an overflow is shown with it, and is not to blame.
    if (is_fetched || narration.overflows) continue;
    for (const Maker& maker : makers) wanted.push_back(maker.number);
  }
  std::vector<Finding::Step> steps;
  steps.reserve(shown.size());
  for (auto& entry : shown) steps.push_back(std::move(entry.second));
  return steps;
}

}  // namespace ptxemu::checkers
