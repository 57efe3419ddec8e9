#include "engine/run/worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <thread>
#include "engine/run/hangs.hpp"
#include "engine/state/batch.hpp"
#include "engine/state/fault.hpp"
#include "host/floating_point.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

using Outcome = Cluster::Outcome;

constexpr auto time_before_recruiting = std::chrono::microseconds(40);
constexpr auto time_per_share = std::chrono::microseconds(200);
// For each CTA. Shorter ones would spend more on passing the turn than they gain.
constexpr auto least_time_for_turns = std::chrono::microseconds(4);
constexpr std::uint64_t largest_share = 4096;
constexpr std::uint64_t passes_per_admission = 64;  // While resident clusters are getting on.
constexpr std::uint64_t passes_per_search = 64;     // For a deadlock, while they are not.
// After a fault, earlier clusters may be waiting for the one that failed.
constexpr std::uint64_t passes_after_fault = 1024;

// The cluster is no longer needed.
struct Abandoned {};

}  // namespace

Worker::Worker(const Launch& launch, const Geometry& geometry, Grid& grid, unsigned its_number,
               std::unique_ptr<Cluster>& spare)
    : launch_(launch), geometry_(geometry), grid_(grid), spare_(spare) {
  number = its_number;
}

Worker::~Worker() {
  if (idle_.empty()) return;
  spare_ = std::move(idle_.back());
  spare_->stop_watching();
}

void Worker::advance(queue::Budget budget, std::function<void()> recruit) noexcept {
  const host::DefaultFloatingPoint floating_point;
  ops_left = budget;
  recruit_ = std::move(recruit);
  report_ = Report{};
  try {
    if (launch_.code.may_poll) {
      run_waiting_clusters();
    } else {
      run_independent_clusters();
    }
  } catch (...) {
    grid_.abort(std::current_exception());
    resident_.clear();
  }
  recruit_ = nullptr;
}

Worker::Report Worker::take_report() {
  if (!report_) advance();
  return {!resident_.empty(), std::exchange(report_, {}).value_or(Report{}).is_stuck};
}

void Worker::checkpoint(Cta& cta, const Op* op) { look_up(Clock::now(), cta, op); }

void Worker::await_turn(const Cta& cta) {
  while (!has_turn_ && !grid_.is_earliest(number)) {
    if (grid_.is_cut_off(cta.place.cluster_index)) throw Abandoned{};
    std::this_thread::yield();
  }
  has_turn_ = true;
}

std::optional<std::uint64_t> Worker::cancel_cluster() {
  const Share share = grid_.take(1, number);
  if (share.first == share.end) return std::nullopt;
  ctas_done_ += launch_.cluster.count();
  return grid_.cluster_at(share.first);
}

void Worker::look_up(Clock::time_point now, Cta& cta, const Op* op) {
  if (grid_.is_cut_off(cta.place.cluster_index)) throw Abandoned{};
  const auto taken = now - grid_.start();
  if (recruit_ && taken > time_before_recruiting &&
      (!launch_.code.is_ordered || taken > grid_.done() * least_time_for_turns))
    std::exchange(recruit_, {})();
  if (auto reason = grid_.interruption(now)) {
    keep_cta_of(cta, op != nullptr ? cta.active() : cta.schedule.live());
    grid_.interrupt(*running_, describe_hang(cta, Finding::Kind::timeout, std::move(*reason), op));
    throw Abandoned{};
  }
}

std::unique_ptr<Cluster> Worker::fresh_cluster() {
  if (!idle_.empty()) {
    auto cluster = std::move(idle_.back());
    idle_.pop_back();
    return cluster;
  }
  auto cluster = spare_ ? std::move(spare_) : std::make_unique<Cluster>();
  cluster->configure(launch_, geometry_, *this);
  return cluster;
}

Outcome Worker::turn(Cluster& cluster, Outcome (Cluster::*how)()) {
  running_ = &cluster;
  try {
    if (std::exchange(must_look_up_, false)) look_up(Clock::now(), cluster.first_unfinished(), nullptr);
    const Outcome outcome = (cluster.*how)();
    if (outcome != Outcome::finished) return outcome;
    ctas_done_ += cluster.ctas().size() * cluster.ctas()[0]->place.batched;
    grid_.keep_output(cluster);
  } catch (Fault& fault) {
    grid_.fail(cluster, std::move(fault.finding));
  } catch (const Abandoned&) {
    grid_.keep_output(cluster);
  }
  for (const auto& cta : cluster.ctas()) executed_ += cta->pace.executed;
  return Outcome::finished;
}

void Worker::flush_counts() { grid_.count(std::exchange(ctas_done_, 0), std::exchange(executed_, 0)); }

// A batch belongs to the share that holds its first CTA.
bool Worker::run_share() {
  const std::uint64_t ctas = geometry_.ctas, row = batched_row(launch_.config);
  while (true) {
    if (!resident_.empty()) {
      Outcome outcome = Outcome::working;
      while (outcome == Outcome::working || outcome == Outcome::quiet) outcome = turn(*resident_[0]);
      if (outcome == Outcome::paused) return false;
      idle_.push_back(std::move(resident_[0]));
      resident_.clear();
    }
    if (share_.first >= share_.end) return true;
    const std::uint64_t x = ctas == 1            ? 0
                            : share_.first < row ? share_.first
                                                 : share_.first % row,
                        nth = x & (ctas - 1);
    const std::uint64_t cluster = grid_.cluster_at(share_.first);
    if (nth == 0 && !grid_.is_cut_off(cluster)) resident_.emplace_back(fresh_cluster())->begin(cluster);
    share_.first += std::min(ctas - nth, row - x);
  }
}

void Worker::run_independent_clusters() {
  report_->is_stuck = false;
  const std::uint64_t least = geometry_.ctas;
  std::uint64_t size = least;
  const auto take_share = [&] {
    has_turn_ = launch_.threads == 1;
    share_ = grid_.take(size, number);
  };
  if (resident_.empty()) take_share();
  for (Clock::time_point began = grid_.start(); run_share(); take_share()) {
    flush_counts();
    if (!grid_.has_more()) return grid_.retire(number);
    must_look_up_ = true;
    const Clock::time_point now = Clock::now();
    size = now - std::exchange(began, now) < time_per_share ? size * 2 : size / 2;
    size = std::clamp<std::uint64_t>(std::min(size, grid_.untaken() / (4 * launch_.threads)), least,
                                     largest_share);
    if (launch_.code.is_ordered && launch_.threads > 1 && !recruit_) size = 1;
  }
}

bool Worker::start_another() {
  if (grid_.untaken() == 0 || !grid_.admit()) return false;
  const Share share = grid_.take(1, number);
  if (share.first == share.end) {
    grid_.leave();
    return false;
  }
  resident_.push_back(fresh_cluster());
  resident_.back()->begin(grid_.cluster_at(share.first));
  return true;
}

Outcome Worker::pass(Outcome (Cluster::*how)()) {
  must_look_up_ = turn_ == 0;
  while (turn_ < resident_.size()) {
    const Outcome outcome = turn(*resident_[turn_], how);
    report_->is_stuck &= outcome == Outcome::quiet;
    if (outcome == Outcome::paused) return outcome;
    best_ = std::min(best_, outcome);
    if (outcome == Outcome::finished) {
      idle_.push_back(std::move(resident_[turn_]));
      grid_.leave();
    }
    ++turn_;
  }
  turn_ = 0;
  std::erase(resident_, nullptr);
  flush_counts();
  return std::exchange(best_, Outcome::quiet);
}

// The search takes nothing from the budget.
bool Worker::is_stuck() {
  ops_left = queue::unlimited;
  return pass(&Cluster::run_and_look_for_a_cycle) == Outcome::quiet && !start_another();
}

// Each worker comes here, and the first cluster in grid order wins.
void Worker::give_up() {
  if (resident_.empty()) return;
  Finding finding = describe_hang(resident_[0]->first_unfinished(), Finding::Kind::deadlock, "deadlock");
  finding.notes.emplace_back("every resident thread waits, or polls memory that no longer changes");
  if (grid_.untaken() != 0) {
    finding.notes.push_back(fmt::format(
        "the GPU holds {} of this kernel at once, and {} cannot start until one ends",
        counted(launch_.resident_ctas, "block"), with_commas(grid_.untaken() * launch_.cluster.count())));
  }
  grid_.fail(*resident_[0], std::move(finding));
  resident_.clear();
}

// A cluster that waits is put aside, and others start, as far as the GPU has room for them.
void Worker::run_waiting_clusters() {
  has_turn_ = true;
  while (!resident_.empty() || start_another()) {
    const Outcome outcome = pass(&Cluster::run);
    if (outcome == Outcome::paused) return;
    passes_ = outcome == Outcome::finished ? 0 : passes_ + 1;
    quiet_passes_ = outcome == Outcome::quiet ? quiet_passes_ + 1 : 0;
    if (grid_.has_failed() && ++failed_passes_ > passes_after_fault) return resident_.clear();
    if (outcome == Outcome::working && passes_ % passes_per_admission == 0 && !start_another()) return;
    if (outcome != Outcome::quiet) continue;
    bool started = false;
    for (std::size_t more = resident_.size() / 2 + 1; more > 0 && start_another(); --more) started = true;
    if (started || quiet_passes_ % passes_per_search != 0) continue;
    const bool cannot_go_on = is_stuck();
    report_->is_stuck &= cannot_go_on;
    if (cannot_go_on && grid_.has_failed()) resident_.clear();
    return;
  }
}

}  // namespace ptxemu::engine
