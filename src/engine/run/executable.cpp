#include "engine/run/executable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "engine/ops/binding.hpp"
#include "engine/run/grid_order.hpp"
#include "engine/watch/watch.hpp"

namespace ptxemu::engine {
namespace {

// Those in a loop, and those of every function that is called.
std::vector<bool> steps_that_may_repeat(const lower::Program& program) {
  std::vector<bool> may_repeat(program.steps.size());
  std::size_t loop_start = may_repeat.size();
  for (std::size_t index = may_repeat.size(); index-- > 0;) {
    const lower::Step& step = program.steps[index];
    if (step.kind == lower::Step::Kind::loop) loop_start = std::min<std::size_t>(loop_start, step.targets[0]);
    may_repeat[index] = index >= loop_start || index < program.routines.back().entry;
  }
  return may_repeat;
}

bool is_always_told(const lower::Program& program, const lower::Step& step) {
  using Kind = lower::Step::Kind;
  const auto has_frame = [&](std::uint32_t entry) {
    return program.routines[program.steps[entry].routine].has_frame;
  };
  if (step.kind == Kind::ret) return program.routines[step.routine].has_frame;
  if (step.kind == Kind::service)
    return step.service == lower::Service::free || step.service == lower::Service::runtime;
  return (lower::is_call(step) && std::ranges::any_of(step.targets, has_frame)) ||
         step.is(isa::Family::barrier) || step.is(isa::Family::fence) || step.is(isa::Family::proxy_fence) ||
         step.is(isa::Family::cluster_barrier) || step.is(isa::Family::grid_dependency) ||
         ((step.is(isa::Family::copy_group) || step.is(isa::Family::product_group)) &&
          step.effects().acquires);
}

// One for each thing, at its first place.
std::vector<Diagnostic> to_diagnostics(const validate::Module& module,
                                       std::vector<lower::Unsupported> things) {
  const auto line = [](const lower::Unsupported& thing) {
    return thing.instruction != nullptr ? thing.instruction->line : 0;
  };
  std::ranges::stable_sort(things, {}, line);
  std::vector<Diagnostic> diagnostics;
  std::set<std::string_view> named;
  for (const lower::Unsupported& thing : things) {
    if (!named.insert(thing.what).second) continue;
    diagnostics.push_back({.message = fmt::format("{} is not implemented", thing.what),
                           .file = module.name,
                           .line = static_cast<int>(line(thing)),
                           .text = thing.instruction != nullptr ? std::string(thing.instruction->text) : "",
                           .cause = "The PTX is valid, but ptxemu cannot run it."});
  }
  return diagnostics;
}

}  // namespace

Executable::Executable(lower::Program lowered, int device, Mode how)
    : program(std::move(lowered)), mode(how), ops(program.steps.size()) {
  const validate::Module& module = *program.module;
  std::vector<lower::Unsupported> missing = program.unsupported;
  Binding binding{.code = *this,
                  .dialect = {module.version, module.target, device},
                  .may_repeat = steps_that_may_repeat(program)};
  for (const lower::Input& input : program.inputs) {
    if (input.kind == lower::Input::Kind::constant) binding.constants[input.slot] = input.bits;
  }
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const lower::Step& step = program.steps[index];
    Op& op = ops[index];
    op.step = &step;
    op.weight = step.weight;
    if (!step.results.empty()) op.result = step.results[0];
    std::copy_n(step.sources.begin(), std::min(step.sources.size(), op.sources.size()), op.sources.begin());
    if (!step.targets.empty()) op.target = &ops[step.targets[0]];
    if (step.live >= 0) op.live = program.live[step.live].data();
    op.run = bind_step(op, binding);
    op.is_always_told = is_always_told(program, step);
    if (is_opaque(step)) {
      const std::vector<bool> is_data = data_sources(step);
      for (std::size_t source = 0; source < is_data.size(); ++source) {
        if (!is_data[source] && std::ranges::count(step.results, step.sources[source]) > 0)
          clobbered[&op].push_back(step.sources[source]);
      }
    }
    if (op.run == nullptr) missing.push_back({step.origin, "the instruction " + op.operation().spelling});
  }
  for (const lower::Input& input : program.inputs) {
    if (input.kind != lower::Input::Kind::special) continue;
    if (const auto special = find_special(module.specials[input.bits])) {
      specials.push_back({input.slot, *special});
      if (special->varies == Special::Varies::by_cta) binding.needs_own_cta();
    } else {
      missing.push_back({input.origin, "the special register " + module.specials[input.bits]});
    }
  }
  unimplemented = to_diagnostics(module, std::move(missing));
  if (!mode.any_order) keep_grid_order(*this);
  if (mode.plain || may_poll || is_ordered) binding.needs_own_cta();
}

}  // namespace ptxemu::engine
