// Explains a bad address by running its CTA once more, and following the thread.
//
// The launch has changed memory, so the second run may not do what the first did. Its history counts only if
// the same thread fails at the same instruction and address, and what it read from memory that the launch can
// have changed counts as doubtful. All that the second run writes is put back.
#include <algorithm>
#include <cstring>
#include <ranges>

#include "checkers/checkers.hpp"
#include "checkers/history.hpp"
#include "engine/fault.hpp"

namespace ptxemu::checkers {
namespace {

constexpr double most_seconds_to_explain = 5;
constexpr std::size_t most_overwrites = std::size_t{1} << 21;

[[noreturn]] void give_up_explaining() { throw engine::Fault{{.kind = Finding::Kind::timeout}}; }

class Rerun final : public Checker {
 public:
  Rerun(const lower::Program& program, const Finding& of) : finding(of), history(program) {}
  ~Rerun() override {
    for (const Overwrite& old : std::views::reverse(overwrites_))
      std::memcpy(old.host, old.bytes.data(), old.count);
  }

  std::unique_ptr<CtaChecker> watch(engine::Cta& cta) override;
  void finish(LaunchResult& result) override {
    if (result.findings.empty() || last_access == nullptr) return;
    const Finding& again = result.findings[0];
    if (again.kind == finding.kind && again.block == finding.block && again.thread == finding.thread &&
        again.place.ptx_line == finding.place.ptx_line && again.message == finding.message &&
        again.notes == finding.notes) {
      explanation = history.explain(last_access->sources[0]);
    }
  }

  void keep(std::byte* host, std::uint32_t count) {
    if (overwrites_.size() == most_overwrites) give_up_explaining();
    Overwrite& old = overwrites_.emplace_back(Overwrite{host, count});
    std::memcpy(old.bytes.data(), host, count);
  }

  const Finding& finding;
  History history;
  bool has_read_changed_memory = false;
  const lower::Step* last_access = nullptr;  // Unless the thread has got past it.
  std::vector<Finding::Step> explanation;

 private:
  struct Overwrite {
    std::byte* host;
    std::uint32_t count;
    std::array<std::byte, 32> bytes{};
  };

  std::vector<Overwrite> overwrites_;
};

class CtaRerun final : public Follower {
 public:
  CtaRerun(engine::Cta& watched, Rerun& rerun)
      : Follower(watched, rerun.finding.block, rerun.finding.thread), rerun_(rerun) {}

  void begin() override {
    Follower::begin();
    alert = true;
  }
  void before(const engine::Op& op) override {
    const lower::Step& step = *op.step;
    const bool changes_heap =
        step.kind == lower::Step::Kind::service && step.service != lower::Service::vprintf;
    if (changes_heap || may_write_global_unseen(step)) give_up_explaining();
    Follower::before(op);
  }
  void touch(const Footprint& footprint) override {
    const Area& area = *footprint.area;
    const bool is_global = area.space == isa::Space::global;
    if (is_global && footprint.intent != engine::Intent::write)
      rerun_.has_read_changed_memory |= !area.read_only;
    if (is_among(*footprint.threads))
      is_doubtful_ = is_global ? !area.read_only : rerun_.has_read_changed_memory;
    if (!is_global || footprint.intent == engine::Intent::read) return;
    footprint.threads->for_each(
        [&](std::uint32_t thread) { rerun_.keep(area.host + footprint.offset(thread), footprint.bytes); });
  }
  void access(const engine::Op& /*op*/, std::uint32_t /*thread*/, const Span& span, engine::Intent /*intent*/,
              const std::optional<engine::Phase>& /*until*/) override {
    rerun_.has_read_changed_memory |= span.area->space == isa::Space::global && !span.area->read_only;
  }

 private:
  void began(const Executed& executed) override {
    using Kind = lower::Step::Kind;
    const lower::Step& step = *executed.step;
    const bool is_access = step.kind == Kind::load || step.kind == Kind::store || step.kind == Kind::atomic;
    if (is_access) rerun_.last_access = &step;
    // Only the accesses and a team's operations bring in values from elsewhere.
    is_doubtful_ = step.kind == Kind::clock || (step.may_wait && rerun_.has_read_changed_memory);
  }
  void completed(const Executed& executed) override {
    rerun_.last_access = nullptr;
    rerun_.history.add(executed, is_doubtful_);
  }

  Rerun& rerun_;
  bool is_doubtful_ = false;
};

std::unique_ptr<CtaChecker> Rerun::watch(engine::Cta& cta) { return std::make_unique<CtaRerun>(cta, *this); }

}  // namespace

bool is_about_an_address(const Finding& finding) {
  return finding.kind == Finding::Kind::out_of_bounds || finding.kind == Finding::Kind::misaligned ||
         finding.kind == Finding::Kind::use_after_free;
}

void explain(engine::Engine& engine, const WatchedKernel& kernel, const engine::Launch& launch,
             Finding& finding) {
  const std::uint64_t block = engine::index_of(finding.block, launch.config.grid);
  LaunchConfig config = launch.config;
  config.blocks = {block, block};
  config.progress = nullptr;
  const engine::Launch again{.code = kernel.code,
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
                             .timeout = most_seconds_to_explain,
                             .schedule = launch.schedule};

  auto owned = std::make_unique<Rerun>(kernel.code.program, finding);
  const Rerun& rerun = *owned;
  const std::unique_ptr<Checker> checker = std::move(owned);
  run_watched(engine, kernel, again, {&checker, 1}, nullptr);
  finding.history = rerun.explanation;
}

}  // namespace ptxemu::checkers
