// Explains a bad address by running its CTA once more, and following the thread.
//
// The history counts only if the same thread fails at the same instruction and address, and what it read from
// memory that the launch can have changed counts as doubtful.
#include "checkers/checked_launch.hpp"
#include "checkers/checkers.hpp"
#include "checkers/explain/history.hpp"
#include "engine/run/finding_log.hpp"

namespace ptxemu::checkers {
namespace {

constexpr double most_seconds_to_explain = 5;

struct Explainer final : Observer {
  Explainer(const lower::Program& program, Finding& of, const memory::Journal& in)
      : finding(of), journal(in), history(program) {}

  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override;
  void finish(LaunchResult& result) override {
    if (result.findings.empty() || last_access == nullptr) return;
    const Finding& again = result.findings[0];
    if (again.kind == finding.kind && again.block == finding.block && again.thread == finding.thread &&
        again.place.ptx_line == finding.place.ptx_line && again.message == finding.message &&
        again.notes == finding.notes) {
      finding.history = history.explain(last_access->sources[0]);
    }
  }

  Finding& finding;
  const memory::Journal& journal;

  bool has_read_changed_memory = false;
  History history;
  const lower::Step* last_access = nullptr;  // Unless the thread has got past it.
};

class CtaExplainer final : public Follower {
 public:
  CtaExplainer(engine::Cta& watched, Explainer& explainer)
      : Follower(watched, explainer.finding.block, explainer.finding.thread), explainer_(explainer) {}

  void touch(const Footprint& footprint) override {
    const Area& area = *footprint.area;
    // The second run must not go on to write what could not be put back.
    if (!explainer_.journal.is_complete()) throw engine::Fault{{.kind = Finding::Kind::timeout}};
    explainer_.has_read_changed_memory |= area.space == isa::Space::global && !area.read_only &&
                                          footprint.intent != engine::Intent::write &&
                                          (!footprint.op->step->results.empty() || footprint.is_lone);
    if (!is_among(*footprint.threads)) return;
    is_doubtful_ = area.space == isa::Space::global ? !area.read_only : explainer_.has_read_changed_memory;
  }

 private:
  void began(const Executed& executed) override {
    using Kind = lower::Step::Kind;
    const lower::Step& step = *executed.step;
    if (step.is_access()) explainer_.last_access = &step;
    // Only the accesses and a team's operations bring in values from elsewhere.
    is_doubtful_ = step.kind == Kind::clock || (step.may_wait() && explainer_.has_read_changed_memory);
  }
  void completed(const Executed& executed) override {
    explainer_.last_access = nullptr;
    explainer_.history.add(executed, is_doubtful_);
  }

  Explainer& explainer_;
  bool is_doubtful_ = false;
};

std::unique_ptr<CtaObserver> Explainer::watch(engine::Cta& cta) {
  return std::make_unique<CtaExplainer>(cta, *this);
}

}  // namespace

bool is_about_an_address(const Finding& finding) {
  return finding.status != Status::success &&
         (finding.kind == Finding::Kind::out_of_bounds || finding.kind == Finding::Kind::misaligned ||
          finding.kind == Finding::Kind::use_after_free);
}

void explain(engine::Engine& engine, const CheckedKernel& kernel, const engine::Launch& launch,
             const host::Suppressions& suppressions, Finding& finding) {
  const std::uint64_t block = engine::index_of(finding.block, launch.config.grid);
  LaunchConfig config = launch.config;
  config.blocks = {block, block};
  config.progress = nullptr;
  engine::FindingLog unread(suppressions);
  engine::Launch again = launch_again(launch, kernel.code, config);
  again.timeout = most_seconds_to_explain;
  again.log = &unread;
  again.may_batch = false;
  memory::Journal journal(launch.memory.heap(), 1);
  const memory::Journal::Recording recording(journal);
  const std::unique_ptr<Observer> explainer =
      std::make_unique<Explainer>(kernel.code.program, finding, journal);
  const auto writable = kernel.screened.provenance.written_by(launch);
  engine::GlobalAreas areas(again, journal, [&](Area& area, const engine::Op&, engine::Intent) {
    area.read_only = writable && area.allocation.kind != memory::Allocation::Kind::heap &&
                     std::ranges::count(*writable, area.allocation.address) == 0;
  });
  const engine::Watch watch{{&explainer, 1}, areas};
  again.watch = &watch;
  engine::Execution run(engine, again);
  while (run.advance() == queue::Progress::working) {
  }
  LaunchResult result = run.finish();
  explainer->finish(result);
  journal.undo();
}

}  // namespace ptxemu::checkers
