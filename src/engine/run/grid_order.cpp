#include "engine/run/grid_order.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "engine/state/cta.hpp"

namespace ptxemu::engine {
namespace {

using Kind = lower::Step::Kind;

bool uses_heap(const lower::Step& step) {
  return step.kind == Kind::service &&
         (step.service == lower::Service::malloc || step.service == lower::Service::free);
}

// Whether other clusters may touch its bytes with no race.
bool is_shared_on_purpose(const lower::Step& step) {
  const isa::Effects& effects = step.effects();
  if (step.is_access())
    return step.access.strong &&
           (step.access.space == isa::Space::global || step.access.space == isa::Space::generic);
  return effects.may_write(isa::Space::global) &&
         (effects.scope != isa::Scope::plain || step.form->operation->has("reduce"));
}

// Updates that have the same such name give the same outcome in any order.
std::optional<std::string> commuting_name(const lower::Step& step) {
  const isa::Operation& operation = *step.form->operation;
  if (step.kind != Kind::atomic || !step.results.empty() ||
      isa::kind(operation.type()) == isa::TypeKind::floating)
    return std::nullopt;
  for (const char* name : {"add", "and", "or", "xor"}) {
    if (operation.has(name)) return name + std::to_string(step.access.element_bytes);
  }
  return operation.has("min") || operation.has("max") ? std::optional(operation.spelling) : std::nullopt;
}

bool depends_on_order(const lower::Program& program) {
  std::optional<std::string> name;
  bool reads = false;
  for (const lower::Step& step : program.steps) {
    if (uses_heap(step) || step.is(isa::Family::launch_control)) return true;
    if (!is_shared_on_purpose(step)) continue;
    if (step.kind == Kind::load) {
      reads = true;
    } else if (const auto its = commuting_name(step); its && name.value_or(*its) == its) {
      name = its;
    } else {
      return true;
    }
  }
  return reads && name;
}

const Op* run_in_turn(Cta& cta, const Op* op) {
  cta.supervisor->await_turn(cta);
  return op->in_turn(cta, op);
}

}  // namespace

void keep_grid_order(Executable& code) {
  code.is_ordered = depends_on_order(code.program);
  for (Op& op : code.ops) {
    if (code.is_ordered && (uses_heap(*op.step) || is_shared_on_purpose(*op.step)))
      op.in_turn = std::exchange(op.run, run_in_turn);
  }
}

}  // namespace ptxemu::engine
