// Explains a bad address by running its CTA once more, and following the thread.
//
// The history counts only if the same thread fails at the same instruction and address, and what it read from
// memory that the launch can have changed counts as doubtful.
#include "checkers/checkers.hpp"
#include "checkers/explain/history.hpp"
#include "checkers/rerun.hpp"

namespace ptxemu::checkers {
namespace {

struct Explainer final : Checker {
  Explainer(const lower::Program& program, Finding& of, const Rerun& in)
      : finding(of), rerun(in), history(program) {}

  std::unique_ptr<CtaChecker> watch(engine::Cta& cta) override;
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
  const Rerun& rerun;
  History history;
  const lower::Step* last_access = nullptr;  // Unless the thread has got past it.
};

class CtaExplainer final : public Follower {
 public:
  CtaExplainer(engine::Cta& watched, Explainer& explainer)
      : Follower(watched, explainer.finding.block, explainer.finding.thread), explainer_(explainer) {}

  void touch(const Footprint& footprint) override {
    if (!is_among(*footprint.threads)) return;
    const Area& area = *footprint.area;
    is_doubtful_ =
        area.space == isa::Space::global ? !area.read_only : explainer_.rerun.has_read_changed_memory;
  }

 private:
  void began(const Executed& executed) override {
    using Kind = lower::Step::Kind;
    const lower::Step& step = *executed.step;
    const bool is_access = step.kind == Kind::load || step.kind == Kind::store || step.kind == Kind::atomic;
    if (is_access) explainer_.last_access = &step;
    // Only the accesses and a team's operations bring in values from elsewhere.
    is_doubtful_ = step.kind == Kind::clock || (step.may_wait && explainer_.rerun.has_read_changed_memory);
  }
  void completed(const Executed& executed) override {
    explainer_.last_access = nullptr;
    explainer_.history.add(executed, is_doubtful_);
  }

  Explainer& explainer_;
  bool is_doubtful_ = false;
};

std::unique_ptr<CtaChecker> Explainer::watch(engine::Cta& cta) {
  return std::make_unique<CtaExplainer>(cta, *this);
}

}  // namespace

bool is_about_an_address(const Finding& finding) {
  return finding.kind == Finding::Kind::out_of_bounds || finding.kind == Finding::Kind::misaligned ||
         finding.kind == Finding::Kind::use_after_free;
}

void explain(engine::Engine& engine, const WatchedKernel& kernel, const engine::Launch& launch,
             Finding& finding) {
  Rerun rerun{.block = engine::index_of(finding.block, launch.config.grid)};
  run_again(engine, kernel, launch, rerun, std::make_unique<Explainer>(kernel.code.program, finding, rerun));
}

}  // namespace ptxemu::checkers
