#include "checkers/replay/journey.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace ptxemu::checkers::replay {
namespace {

constexpr std::uint64_t most_epochs_to_walk_on = 16;  // Beyond that, the trail is quicker.
constexpr std::uint64_t window_growth = 16;
constexpr auto time_to_recover = std::chrono::seconds(1);

}  // namespace

Journey::~Journey() {
  try {
    end_walk();
    trail_.go_to(subject_.epochs.first);
  } catch (...) {  // NOLINT(bugprone-empty-catch): what was not kept cannot be put back.
  }
}

void Journey::end_walk() {
  walk_.reset();
  if (journal_) undo(*std::exchange(journal_, nullptr));
}

void Journey::survey(Moment moment) {
  if (survey_.covers(moment)) return;
  end_walk();
  survey_.extend(moment);
}

void Journey::approach(Moment moment) {
  if (walk_ && walk_->now() <= moment && moment.epoch - walk_->now().epoch <= most_epochs_to_walk_on) return;
  end_walk();
  trail_.go_to(moment.epoch);
  const auto& findings = survey_.findings();
  const bool fails = !findings.empty() && findings.back().is_fatal();
  journal_ = trail_.new_journal();
  walk_.emplace(subject_,
                Epochs{moment.epoch, fails ? findings.back().moment.epoch + 1 : subject_.epochs.end},
                *journal_);
}

void Journey::seek(Moment moment) {
  if (moment.step == 0) {
    end_walk();
    return trail_.go_to(moment.epoch);
  }
  approach(moment);
  walk_->run({.limit = moment});
}

Epochs Journey::epochs_of(const Goal& goal) const {
  if (!goal.blocks || goal.blocks->first > goal.blocks->last) return {};
  if (subject_.is_one_epoch) return subject_.epochs;
  return {std::max(goal.blocks->first, subject_.epochs.first),
          std::min(goal.blocks->last, subject_.epochs.end - 1) + 1};
}

Hit Journey::next_obstacle(const Goal& goal) {
  for (const DatedFinding& each : survey_.findings()) {
    if (each.is_fatal() || (goal.findings && each.moment > now_))
      return {each.moment, {Stop::Reason::finding, subject_.thread_of(each.finding)}};
  }
  return {{subject_.epochs.end}};
}

Hit Journey::find_next(const Goal& goal) {
  const Epochs wanted = epochs_of(goal);
  const Moment from = std::max(now_, Moment{wanted.first}), to{wanted.end};
  std::optional<Hit> hit;
  if (from < to) survey(from);
  if (const Moment limit = std::min(to, next_obstacle(goal).moment); from < limit) {
    approach(from);
    hit = walk_->run({&goal, from, limit});
    if (hit && hit->moment.step == past_all_steps)
      hit.reset();  // A store that faulted, or was the last step.
  }
  if (hit) {
    survey(hit->moment);
  } else if (next_obstacle(goal).stop.reason != Stop::Reason::finding) {
    survey({subject_.epochs.end});
  }
  const Hit obstacle = next_obstacle(goal);
  return hit && hit->moment <= obstacle.moment ? *hit : obstacle;
}

// It looks in ever longer runs of epochs, so that a hit nearby costs little.
Hit Journey::find_last(const Goal& goal) {
  Hit last{{subject_.epochs.first}};
  for (const DatedFinding& each : survey_.findings()) {
    if (goal.findings && each.moment < now_)
      last = {each.moment, {Stop::Reason::finding, subject_.thread_of(each.finding)}};
  }
  const Epochs wanted = epochs_of(goal);
  const std::uint64_t floor = std::max(wanted.first, last.moment.epoch);
  Moment limit = std::min(now_, Moment{wanted.end});
  for (std::uint64_t count = 1; limit > Moment{floor}; count *= window_growth) {
    const std::uint64_t end = limit.epoch + (limit.step != 0 ? 1 : 0);
    const Moment from{end - std::min(count, end - floor)};
    approach(from);
    const std::optional<Hit> hit = walk_->run({&goal, from, limit, true});
    if (hit && hit->moment >= last.moment) return *hit;
    limit = from;
  }
  return last.stop.reason == Stop::Reason::finding ? last : Hit{now_};
}

// A run that was cut short has been undone. It goes to where that was, if it can do so soon.
Hit Journey::recover(const Interrupted& interruption) {
  Stop stop{Stop::Reason::interrupted};
  const bool is_timeout = interruption.where && !subject_.must_stop();
  if (is_timeout) stop.findings.push_back(*interruption.where);
  const auto users = std::exchange(subject_.must_stop, [until = engine::Clock::now() + time_to_recover] {
    return engine::Clock::now() > until;
  });
  std::optional<Hit> hit;
  try {
    if (const std::optional<Finding>& where = interruption.where) {
      const ThreadId thread = subject_.thread_of(*where);
      const Goal goal{.test = [&](const Turn& turn) {
        const bool is_there =
            turn.has(thread) && subject_.statements[turn.statement].place.ptx_line == where->place.ptx_line;
        return is_there ? std::optional(thread.thread) : std::nullopt;
      }};
      const Moment from = std::max(now_, Moment{subject_.epoch_of(thread.block)});
      approach(from);
      hit = walk_->run({&goal, from, {from.epoch + 1}});
    }
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): it stays as far as it has come.
  }
  subject_.must_stop = [] { return false; };
  if (!walk_ || walk_->now().step == 0 || walk_->has_ended())
    seek({std::min(walk_ ? walk_->now().epoch : trail_.epoch(), subject_.epochs.end - 1), 1});
  subject_.must_stop = users;
  stop.thread = hit ? hit->stop.thread : walk_->leader();
  return {walk_->now(), std::move(stop)};
}

Stop Journey::arrive(const Hit& hit) {
  now_ = hit.moment;
  Stop stop = hit.stop;
  for (DatedFinding& each : survey_.findings()) {
    if (each.moment > now_) break;
    if (each.moment == now_) stop.findings.push_back(each.finding);
    if (!std::exchange(each.is_shown, true) && each.moment < now_) stop.passed.push_back(each.finding);
  }
  return stop;
}

template <class Find>
Stop Journey::travel(Find find) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    try {
      const Hit hit = find();
      seek(hit.moment);
      return arrive(hit);
    } catch (const Interrupted& interruption) {
      return arrive(recover(interruption));
    }
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

Stop Journey::forward(const Goal& goal) {
  return travel([&] { return find_next(goal); });
}

Stop Journey::backward(const Goal& goal) {
  return travel([&] { return find_last(goal); });
}

Stop Journey::go_to(Moment moment) {
  Stop stop = travel([&] {
    moment = std::clamp(moment, Moment{subject_.epochs.first}, Moment{subject_.epochs.end});
    survey(moment);
    const Hit obstacle = next_obstacle({.findings = false});
    return moment < obstacle.moment ? Hit{moment, {Stop::Reason::test}} : obstacle;
  });
  if (stop.reason == Stop::Reason::test && walk_) stop.thread = walk_->leader();
  return stop;
}

}  // namespace ptxemu::checkers::replay
