#include "checkers/replay/survey.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "checkers/replay/timekeeper.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::checkers::replay {
namespace {

// An epoch may never end, so it is checked only for twice the steps that are asked for, and these.
constexpr std::uint64_t steps_ahead = 20'000;
constexpr const char* cut_message = "the survey ends here";

bool is_at_same_place(const Finding& one, const Finding& other) {
  return one.kind == other.kind && one.block == other.block && one.place.ptx_line == other.place.ptx_line;
}

}  // namespace

// What a run notes of the steps of some epochs.
struct Survey::Dates {
  struct Latest {
    Moment moment;
    std::uint32_t line = 0;
  };

  std::set<std::uint64_t> epochs;
  std::optional<Moment> cut;  // Where to end the run.

  std::mutex mutex{};
  std::map<std::uint64_t, Latest> latest{};  // By block.
  std::vector<DatedFinding> made{};
};

class Survey::Dater final : public Observer {
 public:
  Dater(const Subject& subject, Dates& dates, const engine::Launch& launch)
      : subject_(subject), dates_(dates) {
    launch.log->listener = [this](const Finding& finding) {
      const std::lock_guard lock(dates_.mutex);
      if (const auto its = dates_.latest.find(subject_.thread_of(finding).block); its != dates_.latest.end())
        dates_.made.push_back({finding, its->second.moment});
    };
  }

  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    return std::make_unique<OfCta>(cta, *this);
  }

 private:
  class OfCta final : public Timekeeper {
   public:
    OfCta(engine::Cta& watched, Dater& dater)
        : Timekeeper(watched, dater.subject_, dater.steps_), dates_(dater.dates_) {
      minds_settled_loads = false;
    }

    void begin() override {
      alert = false;
      if (dates_.epochs.contains(subject.epoch_of(cta.place.index))) start_counting();
    }
    void before(const engine::Op& op) override {
      const std::optional<Moment> moment = count(op);
      if (!moment) return;
      // Not as a timeout, after which the checkers would leave their doubts unsettled.
      if (dates_.cut && *moment > *dates_.cut)
        throw engine::Fault{{Finding::Kind::deadlock, Status::launch_timeout, cut_message}};
      const std::lock_guard lock(dates_.mutex);
      dates_.latest[cta.place.index] = {*moment, op.step->origin->line};
    }

   private:
    Dates& dates_;
  };

  const Subject& subject_;
  Dates& dates_;
  std::uint64_t steps_ = 0;
};

LaunchResult Survey::run(CheckedKernel& kernel, Epochs epochs, memory::Journal& journal, Dates* dates) {
  Part part(subject_, kernel, epochs);
  part.launch.timeout = subject_.launch.timeout;
  part.config.progress = [&](std::uint64_t, std::uint64_t) { return !subject_.must_stop(); };
  Checking checking{subject_.engine_to_check(), subject_.checking.checks, subject_.checking.suppressions,
                    journal};
  checking.pools = subject_.checking.pools;
  if (dates != nullptr)
    checking.guest = [&](const engine::Launch& launch) {
      return std::make_unique<Dater>(subject_, *dates, launch);
    };
  LaunchResult result;
  {
    CheckedRun checked(checking, &kernel, part.launch);
    for (queue::Progress progress{};
         (progress = checked.advance(queue::unlimited)) != queue::Progress::finished;) {
      if (progress == queue::Progress::blocked) checked.give_up();
    }
    result = std::move(checked.result);
  }
  if (result.findings.empty() || result.findings.back().kind != Finding::Kind::timeout) return result;
  undo(journal);
  throw Interrupted{std::move(result.findings.back())};
}

void Survey::run_and_undo(Epochs epochs, Dates& dates) {
  trail_.go_to(epochs.first);
  const auto journal = trail_.new_journal();
  run(subject_.slow, epochs, *journal, &dates);
  undo(*journal);
}

void Survey::extend(Moment moment) {
  const Epochs epochs{subject_.epochs.first, moment.epoch + (moment.step != 0 ? 1 : 0)};
  Dates dates{{moment.epoch}};
  if (moment.step != 0 && moment.step != past_all_steps)
    dates.cut = {moment.epoch, 2 * moment.step + steps_ahead};

  trail_.go_to(epochs.first);
  auto journal = trail_.new_journal();
  LaunchResult result = dates.cut ? run(subject_.slow, epochs, *journal, &dates)
                                  : run(subject_.quick, epochs, *journal, nullptr);
  if (result.status == Status::success) {
    trail_.extend(epochs.end, std::move(journal));
  } else {
    if (Finding& last = result.findings.back(); is_about_an_address(last))
      explain(subject_.one_thread, subject_.slow, subject_.launch, subject_.checking.suppressions, last);
    undo(*journal);
  }
  const bool is_cut = !result.findings.empty() && result.findings.back().message == cut_message;
  if (is_cut) result.findings.pop_back();

  findings_ = date(result.findings, dates.cut);
  reach_ = is_cut ? dates.cut.value_or(moment) : Moment{epochs.end};
  if (!is_cut && (epochs.end == subject_.epochs.end || result.status != Status::success))
    result_ = std::move(result);
}

std::vector<DatedFinding> Survey::date(const std::vector<Finding>& findings, std::optional<Moment> cut) {
  const auto find = [](const std::vector<DatedFinding>& among, const Finding& finding) {
    const auto found = std::ranges::find_if(
        among, [&](const DatedFinding& each) { return is_at_same_place(each.finding, finding); });
    return found != among.end() ? &*found : nullptr;
  };
  Dates dates{.cut = cut};
  for (const Finding& finding : findings) {
    if (finding.status == Status::success && find(findings_, finding) == nullptr)
      dates.epochs.insert(subject_.epoch_of(subject_.thread_of(finding).block));
  }
  if (!dates.epochs.empty()) run_and_undo({subject_.epochs.first, *dates.epochs.rbegin() + 1}, dates);

  std::vector<DatedFinding> dated;
  for (const Finding& finding : findings) {
    DatedFinding& its =
        dated.emplace_back(finding, Moment{subject_.epoch_of(subject_.thread_of(finding).block), 1});
    const DatedFinding* known = find(findings_, finding);
    if (known == nullptr) known = find(dates.made, finding);
    if (its.is_fatal()) {
      its.moment = date_fatal(finding);
    } else if (known != nullptr) {
      its.moment = known->moment;
      its.is_shown = known->is_shown;
    }
  }
  // Blocks that take turns go on for a while after one has failed.
  if (!dated.empty() && dated.back().is_fatal()) {
    for (DatedFinding& each : dated) each.moment = std::min(each.moment, dated.back().moment);
  }
  std::ranges::stable_sort(dated, {}, &DatedFinding::moment);
  return dated;
}

Moment Survey::date_fatal(const Finding& finding) {
  const std::uint64_t block = subject_.thread_of(finding).block, epoch = subject_.epoch_of(block);
  Dates dates{{epoch}};
  run_and_undo({epoch, epoch + 1}, dates);
  const auto& [moment, line] = dates.latest[block];
  const bool is_of_last_step =
      finding.kind != Finding::Kind::deadlock && std::cmp_equal(line, finding.place.ptx_line);
  return is_of_last_step ? moment : Moment{epoch, past_all_steps};
}

}  // namespace ptxemu::checkers::replay
