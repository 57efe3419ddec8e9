#include "checkers/checked_launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include "engine/state/batch.hpp"
#include "engine/state/device_runtime.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::checkers {
namespace {

// A kernel that waits for the host may never end in a second run.
constexpr double most_times_as_long = 100, least_seconds_to_rerun = 10;
constexpr unsigned most_restarts = 10;  // Then everything is left to the race checker.

bool is_race(const Finding& finding) { return finding.kind == Finding::Kind::race; }

void note_doubt(LaunchResult& result) {
  for (Finding& finding : result.findings) {
    if (is_race(finding))
      finding.notes.emplace_back(
          "the launch could not be run again, to tell whether this is a harmless idiom");
  }
}

void take_all_care(Lessons& lessons) {
  lessons.of_any_global = lessons.of_shared = Scrutiny::exact;
  lessons.needs_single_ctas = lessons.needs_one_thread = true;
}

}  // namespace

CheckedKernel::CheckedKernel(lower::Program program, int device, engine::Mode mode)
    : code(std::move(program), device, mode),
      screened(code.program),
      has_frames(std::ranges::any_of(code.program.routines, &lower::Routine::has_frame)),
      hands_over(may_hand_over_volatile_data(code.program)) {}

engine::Launch launch_again(const engine::Launch& launch, const engine::Executable& code,
                            const LaunchConfig& config) {
  return {.code = code,
          .config = config,
          .gpu = launch.gpu,
          .memory = launch.memory,
          .parameters = launch.parameters,
          .constants = launch.constants,
          .placement = launch.placement,
          .cluster = launch.cluster,
          .explicit_cluster = launch.explicit_cluster,
          .resident_ctas = launch.resident_ctas,
          .stack_bytes = launch.stack_bytes,
          .serial = launch.serial,
          .workspace = launch.workspace,
          .schedule = launch.schedule};
}

CheckedRun::CheckedRun(const Checking& checking, CheckedKernel* kernel, const engine::Launch& launch)
    : checking_(checking),
      kernel_(kernel),
      launch_(launch),
      own_schedule_(launch.schedule),
      own_timeout_(launch.timeout) {
  if (kernel != nullptr) recording_.emplace(checking.journal);
  begin_attempt();
}

void CheckedRun::add_observers(Attempt& attempt) {
  const LaunchConfig& config = launch_.config;
  const Checks checks = checking_.checks;
  const Lessons& lessons = attempt.lessons;
  auto& all = attempt.observers;
  all.reserve(5);
  const auto add = [&](auto observer) {
    auto* const its = observer.get();
    all.push_back(std::move(observer));
    return its;
  };
  if (checking_.guest) all.push_back(checking_.guest(launch_));
  // It comes first, so that no checker hears of an access that races with another thread's.
  if (checks.race)
    attempt.screen = add(
        std::make_unique<Screen>(launch_, kernel_->screened, lessons, kernel_->lessons, checking_.journal));
  if (checking_.recording && launch_.code.cache_entries != 0)
    attempt.recorder = add(std::make_unique<Recorder>(launch_, *checking_.recording));
  if (config.coverage) all.push_back(coverage_counter(launch_));
  if (config.statistics) all.push_back(statistics_counter(launch_));
  if (config.trace && !first_ && restarts_ == 0 && schedules_tried_ == checking_.schedules)
    all.push_back(tracer(launch_));
  if (config.watch) all.push_back(last_writer_finder(launch_));
  if (checks.any() && launch_.memory.has_padded_rows()) all.push_back(padding_checker());
  if (checks.any() && checking_.pools && !checking_.pools->empty())
    all.push_back(pool_checker(*checking_.pools));
  if (checks.any() && kernel_->has_frames) all.push_back(frame_checker(launch_));
  if (checks.uninitialized) all.push_back(uninitialized_checker());
  if (checks.race && kernel_->hands_over) all.push_back(handover_checker(launch_));
  if (checks.race && (lessons.of_shared == Scrutiny::exact || lessons.has_exact_global())) {
    LoadUses& uses = attempt.uses.emplace(lessons.doubts.loads, launch_.code.ops.size());
    all.push_back(race_checker(lessons.of_shared == Scrutiny::exact, kernel_->lessons.doubts,
                               known_uses_ ? &*known_uses_ : nullptr));
    if (!lessons.doubts.loads.empty() && !known_uses_) all.push_back(load_follower(launch_, uses));
  }
  const auto prepare = [&attempt](Area& area, const engine::Op& op, engine::Intent intent) {
    area.read_only = intent == engine::Intent::read;
    if (attempt.screen != nullptr) attempt.screen->prepare(area, op, intent);
    if (attempt.recorder != nullptr) attempt.recorder->prepare(area, op, intent);
  };
  attempt.areas.emplace(launch_, checking_.journal, prepare).include_constants =
      checking_.recording && checking_.recording->is_exact;
  launch_.watch = &attempt.watch.emplace(all, *attempt.areas);
}

void CheckedRun::begin_attempt() {
  Attempt& attempt = attempt_.emplace(checking_.suppressions);
  const LaunchConfig& config = launch_.config;
  launch_.log = &attempt.log;
  if (launch_.runtime != nullptr) launch_.runtime->reset();
  launch_.schedule = own_schedule_;
  if (schedules_tried_ < checking_.schedules)
    launch_.schedule = own_schedule_.value_or(0) + 1 + schedules_tried_;
  launch_.threads = checking_.engine.threads_for(launch_);
  if (kernel_ != nullptr) {
    if (restarts_ == most_restarts || config.trace || launch_.code.mode.plain)
      take_all_care(kernel_->lessons);
    const Lessons& lessons = attempt.lessons = kernel_->lessons;
    if (lessons.needs_one_thread || lessons.has_exact_global() || config.watch) launch_.threads = 1;
    launch_.may_batch = !lessons.needs_single_ctas && lessons.of_shared != Scrutiny::exact &&
                        !lessons.has_exact_global() && !config.watch && !config.coverage &&
                        !config.statistics && !kernel_->hands_over && !checking_.guest;
    attempt.is_hurried = launch_.threads > 1 || engine::batch_size(launch_) > 1;
    if (attempt.is_hurried) {
      attempt.log.ask_for_care = [this] {
        if (checking_.journal.can_undo()) throw engine::Restart{};
      };
    }
    add_observers(attempt);
  }
  attempt.execution.emplace(checking_.engine, launch_);
}

bool CheckedRun::conclude_attempt() {
  Attempt& attempt = *attempt_;
  bool must_restart = false;
  try {
    result = attempt.execution->finish();
  } catch (const engine::Restart&) {
    must_restart = true;
  }
  for (const auto& observer : attempt.observers) observer->finish(result);
  attempt.execution.reset();
  attempt.log.finish(result);
  if (kernel_ == nullptr) return true;

  Lessons& lessons = kernel_->lessons;
  const bool has_learnt = static_cast<const ScreenLessons&>(lessons) != attempt.lessons;
  // How far other threads had come shows in the counts, and an observer's fault leaves a batch in the middle
  // of an op.
  const bool has_failed = result.status != Status::success && result.status != Status::launch_timeout;
  must_restart |= attempt.is_hurried && has_failed &&
                  (launch_.config.coverage || launch_.config.statistics ||
                   result.findings.back().kind == Finding::Kind::barrier);
  if ((!must_restart && !has_learnt) || (!must_restart && !checking_.journal.can_undo()))
    return settle_doubts() && conclude_schedule();
  if (!checking_.journal.can_undo()) throw std::bad_alloc();
  if (!has_learnt) lessons.needs_one_thread = lessons.needs_single_ctas = true;
  ++restarts_;
  first_.reset();
  known_uses_.reset();
  return false;
}

bool CheckedRun::settle_doubts() {
  Attempt& attempt = *attempt_;
  if (first_ && result.counters.thread_instructions != first_->counters.thread_instructions) {
    result = std::move(*first_);
    note_doubt(result);
    return true;
  }
  if (kernel_->lessons.doubts != attempt.lessons.doubts) {
    known_uses_.reset();
  } else if (!known_uses_ && attempt.uses && std::ranges::any_of(result.findings, is_race) &&
             attempt.uses->may_have_dropped_any()) {
    known_uses_ = std::move(attempt.uses);
  } else {
    return true;
  }
  const bool is_cut_short = !result.findings.empty() && result.findings.back().kind == Finding::Kind::timeout;
  if (is_cut_short || !checking_.journal.can_undo()) {
    note_doubt(result);
    return true;
  }
  kernel_->lessons.needs_one_thread = true;
  if (!first_) {
    launch_.timeout = least_seconds_to_rerun + most_times_as_long * result.counters.time.count();
    first_ = std::move(result);
  }
  return false;
}

// The last attempt, whose results stay, has the device's own order.
bool CheckedRun::conclude_schedule() {
  if (schedules_tried_ == checking_.schedules) return true;
  const auto counts = [&](const Finding& finding) { return !checking_.suppressions.covers(finding); };
  if (std::ranges::any_of(result.findings, counts) || !checking_.journal.can_undo()) {
    for (Finding& finding : result.findings)
      finding.notes.push_back(
          fmt::format("to see it again, give --schedule {}", launch_.schedule.value_or(0)));
    return true;
  }
  ++schedules_tried_;
  first_.reset();
  known_uses_.reset();
  launch_.timeout = own_timeout_;
  return false;
}

queue::Progress CheckedRun::advance(queue::Budget budget) {
  const queue::Progress progress = attempt_->execution->advance(budget);
  if (progress != queue::Progress::finished) return progress;
  if (conclude_attempt()) {
    if (checking_.checks.race && kernel_ != nullptr) result.warnings = std::exchange(kernel_->warnings, {});
    return progress;
  }
  begin_again();
  return queue::Progress::working;
}

void CheckedRun::begin_again() {
  attempt_.reset();
  checking_.journal.undo();
  begin_attempt();
}

bool CheckedRun::commit() {
  if (!recording_) return true;
  const Lessons& lessons = attempt_->lessons;
  const bool is_careful = lessons.of_any_global == Scrutiny::exact && lessons.of_shared == Scrutiny::exact &&
                          lessons.doubts.needs_fine_order && schedules_tried_ == checking_.schedules;
  if (!is_careful && checking_.journal.can_undo()) {
    attempt_.reset();
    take_all_care(kernel_->lessons);
    kernel_->lessons.doubts.needs_fine_order = true;
    schedules_tried_ = checking_.schedules;
    first_.reset();
    known_uses_.reset();
    launch_.timeout = own_timeout_;
    begin_again();
    return false;
  }
  checking_.journal.seal();
  recording_.reset();
  return true;
}

std::vector<Segment> CheckedRun::take_segments() {
  return attempt_->recorder != nullptr ? attempt_->recorder->take_segments() : std::vector<Segment>();
}

}  // namespace ptxemu::checkers
