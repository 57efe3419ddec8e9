#include "engine/executable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/async/async.hpp"
#include "engine/batch.hpp"
#include "engine/binding.hpp"
#include "engine/matrix/matrix.hpp"
#include "engine/texture/binders.hpp"

namespace ptxemu::engine {
namespace {

Handler* bind_step(Op& op, Binding& binding) {
  using Kind = lower::Step::Kind;
  switch (op.step->kind) {
    case Kind::instruction:
      for (Binder* family : {bind_barrier, bind_warp, bind_misc, bind_texture_fetch, bind_texture_query,
                             bind_surface, bind_arithmetic}) {
        if (Handler* handler = family(op, binding)) return handler;
      }
      for (Binder* family :
           {bind_matrix_move, bind_wmma_move, bind_mma, bind_scalar_mma, bind_wgmma, bind_mbarrier,
            bind_cluster, bind_groups, bind_copy, bind_bulk, bind_tensor_copy, bind_tensor_map}) {
        Handler* const handler = family(op, binding);
        binding.code.is_asynchronous |= handler != nullptr;
        if (handler != nullptr) return handler;
      }
      return nullptr;
    case Kind::move:
      return bind_move(op, binding);
    case Kind::load:
    case Kind::store:
      return bind_transfer(op, binding);
    case Kind::atomic:
      return bind_atomic(op, binding);
    case Kind::save:
    case Kind::restore:
    case Kind::reserve:
      return bind_stack(op, binding);
    case Kind::clock:
    case Kind::service:
      return bind_service(op, binding);
    default:
      return bind_control(op, binding);
  }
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
  Binding binding{.code = *this, .dialect = {module.version, module.target, device}};
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const lower::Step& step = program.steps[index];
    Op& op = ops[index];
    op.step = &step;
    op.weight = step.weight;
    if (!step.results.empty()) op.result = step.results[0];
    std::copy_n(step.sources.begin(), std::min(step.sources.size(), op.sources.size()), op.sources.begin());
    if (!step.targets.empty()) op.target = &ops[step.targets[0]];
    if (step.live >= 0) op.live = program.live[step.live].data();
    has_loops |= step.kind == lower::Step::Kind::loop;
    op.run = bind_step(op, binding);
    if (op.run == nullptr) missing.push_back({step.origin, "the instruction " + op.operation().spelling});
  }
  for (const lower::Input& input : program.inputs) {
    if (input.kind != lower::Input::Kind::special) continue;
    if (const auto special = find_special(module.specials[input.bits])) {
      specials.push_back({input.slot, *special});
    } else {
      missing.push_back({input.origin, "the special register " + module.specials[input.bits]});
    }
  }
  unimplemented = to_diagnostics(module, std::move(missing));
  runs_in_batches = can_run_in_batches(*this);
}

}  // namespace ptxemu::engine
