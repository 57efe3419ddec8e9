#include "checkers/replay/subject.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/state/fault.hpp"

namespace ptxemu::checkers::replay {
namespace {

bool ctas_take_turns(const engine::Launch& launch) {
  const auto takes_over = [](const lower::Step& step) { return step.is(isa::Family::launch_control); };
  return launch.code.may_poll || launch.schedule || launch.explicit_cluster ||
         std::ranges::any_of(launch.code.program.steps, takes_over);
}

Epochs blocks_of(const LaunchConfig& config) {
  return config.blocks ? Epochs{config.blocks->first, config.blocks->last + 1}
                       : Epochs{0, config.grid.count()};
}

// Plain loads and stores of different CTAs have met, even if that was no finding.
bool has_met_conflicts(const Lessons& lessons) {
  return lessons.needs_one_thread || lessons.has_exact_global();
}

}  // namespace

Subject::Subject(const Checking& how, CheckedKernel& optimised, lower::Inspectable lowered,
                 const engine::Launch& of, std::function<bool()> is_interrupted)
    : checking(how),
      quick(optimised),
      slow(std::move(lowered.program), of.gpu.sm, of.code.mode),
      registers(std::move(lowered.registers)),
      launch(of),
      is_one_epoch(ctas_take_turns(of)),
      epochs(is_one_epoch ? Epochs{0, 1} : blocks_of(of.config)),
      must_stop(std::move(is_interrupted)) {
  const validate::Module& module = *program().module;
  for (const lower::Routine& routine : program().routines) {
    const validate::Function& function = module.functions[routine.function];
    first_statements.push_back(statements.size());
    for (const validate::Instruction& instruction : function.body) {
      statements.push_back({engine::place_of(module, function, instruction), routine.function,
                            static_cast<std::size_t>(instruction.text.data() - module.text->data())});
    }
  }
}

// The plumbing of a loop stands for its first instruction, and that of a function for its first or its last.
std::uint32_t Subject::statement_of(const lower::Step& step) const {
  const auto& steps = program().steps;
  const auto& body = program().module->functions[program().routines[step.routine].function].body;
  const lower::Step* next = &step;
  for (std::size_t hops = 0; next->origin == nullptr; ++hops) {
    using Kind = lower::Step::Kind;
    if (next->kind == Kind::ret || next->kind == Kind::exit || hops == steps.size())
      return std::max<std::size_t>(first_statements[step.routine] + body.size(), 1) - 1;
    next = next->kind == Kind::loop || next->kind == Kind::jump ? &steps[next->targets[0]] : next + 1;
  }
  return first_statements[step.routine] + (next->origin - body.data());
}

ThreadId Subject::thread_of(const Finding& finding) const {
  return {engine::index_of(finding.block, launch.config.grid),
          static_cast<std::uint32_t>(engine::index_of(finding.thread, launch.config.block))};
}

engine::Engine& Subject::engine_to_check() {
  return checking.checks.race && !is_one_epoch && !launch.code.mode.any_order ? checking.engine : one_thread;
}

engine::Engine& Subject::engine_to_repeat() {
  return has_met_conflicts(quick.lessons) || has_met_conflicts(slow.lessons) ? one_thread : engine_to_check();
}

Part::Part(const Subject& subject, const CheckedKernel& kernel, Epochs epochs)
    : config(subject.launch.config), launch(launch_again(subject.launch, kernel.code, config)) {
  if (epochs.first != subject.epochs.first || epochs.end != subject.epochs.end)
    config.blocks = {epochs.first, epochs.end - 1};
}

Rerun::Rerun(const Subject& subject, engine::Launch& launch, memory::Journal& journal,
             std::unique_ptr<Observer> observer)
    : recording_(journal),
      unread_(subject.checking.suppressions),
      observer_(std::move(observer)),
      areas_(launch, journal,
             [](Area& area, const engine::Op&, engine::Intent intent) {
               area.read_only = intent == engine::Intent::read;
             }),
      watch_{{&observer_, observer_ ? 1U : 0U}, areas_} {
  launch.log = &unread_;
  launch.watch = &watch_;
}

void undo(memory::Journal& journal) {
  if (!journal.can_undo()) {
    throw Error(
        Status::out_of_memory,
        fmt::format("the launch has overwritten more memory than can be put back, which is at most {} GiB",
                    memory::Journal::most_kept_bytes >> 30));
  }
  journal.undo();
  const memory::Journal::Recording lets_go_of_the_heap(journal);
}

}  // namespace ptxemu::checkers::replay
