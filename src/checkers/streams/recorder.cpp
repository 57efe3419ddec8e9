#include "checkers/streams/recorder.hpp"

#include <algorithm>
#include <ranges>

#include "checkers/race/rules.hpp"
#include "checkers/streams/timeline.hpp"
#include "engine/state/device_runtime.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Intent;

Reach reach_of(Scope scope, const isa::Effects& effects) {
  if (scope != Scope::device) return Reach::launch;
  return effects.is_system_wide ? Reach::system : Reach::device;
}

UseManner manner_of(const engine::Executable& code, const lower::Step& step, Intent intent) {
  const Reach reach = reach_of(scope_of(step, intent), step.effects());
  const bool is_flag =
      reach != Reach::launch && (intent == Intent::write || (intent == Intent::read && code.may_poll));
  return {.reads = intent == Intent::read || (intent == Intent::update && !step.results.empty()),
          .writes = intent != Intent::read,
          // What only steers swaps is as safe as they are.
          .reach = step.access.only_steers_swaps ? Reach::system : reach,
          .kind = is_flag ? UseManner::Kind::flag : UseManner::Kind::ordinary};
}

Site site_of(const lower::Program& program, const lower::Step& step) {
  return {&program.module->functions[program.routines[step.routine].function], step.origin};
}

Use* find_like(std::multimap<std::uint64_t, Use>& uses, std::uint64_t allocation, UseManner manner,
               bool is_early) {
  const auto [first, end] = uses.equal_range(allocation);
  const auto found = std::find_if(first, end, [&](const auto& known) {
    return known.second.manner == manner && known.second.is_early == is_early;
  });
  return found != end ? &found->second : nullptr;
}

Site& site_in(Use& use, const Site& like) {
  const auto found = std::ranges::find(use.sites, like.instruction, &Site::instruction);
  return found != use.sites.end() ? *found : use.sites.emplace_back(like);
}

void widen(Site& site, std::uint64_t first, std::uint64_t end) {
  site.first = std::min(site.first, first);
  site.end = std::max(site.end, end);
}

}  // namespace

Conduct conduct_of(const engine::Executable& code) {
  Conduct conduct;
  for (const lower::Step& step : code.program.steps) {
    const isa::Effects& effects = step.effects();
    if (step.is(isa::Family::grid_dependency))
      (step.form->operation->has("wait") ? conduct.awaits_grids : conduct.triggers) = true;
    if (!step.is_access() && !step.is(isa::Family::fence)) continue;
    const Reach reach = reach_of(effects.scope, effects);
    if (effects.acquires) conduct.acquires = std::max(conduct.acquires, reach);
    if (effects.releases) conduct.releases = std::max(conduct.releases, reach);
    conduct.may_be_answered |=
        code.may_poll && step.access.strong && !step.results.empty() &&
        (step.access.space == isa::Space::global || step.access.space == isa::Space::generic);
  }
  return conduct;
}

class CtaRecorder final : public CtaObserver {
 public:
  CtaRecorder(engine::Cta& watched, Recorder& recorder)
      : CtaObserver(watched), recorder_(recorder), part_(recorder.parts_[watched.supervisor->number]) {
    minds_settled_loads = false;
    part_.routes.resize(std::size_t{watched.launch->code.cache_entries} *
                        (recorder.recording_.starts_early ? 2 : 1));
  }

  void begin() override { is_early_ = recorder_.recording_.starts_early; }

  // Other warps commonly wait for the one that has waited.
  void after(const engine::Op& op, const engine::Op* /*next*/) override {
    if (op.step->is(isa::Family::grid_dependency) && op.operation().has("wait")) is_early_ = false;
    if (cta.launch->runtime != nullptr && cta.launch->runtime->requests() != recorder_.requests_)
      recorder_.cut();
  }

  void touch(const Footprint& footprint) override {
    const Area& area = *footprint.area;
    const bool reads = footprint.intent == Intent::read;
    if (area.space != isa::Space::global || (reads && !area.is_followed) ||
        area.allocation.kind == memory::Allocation::Kind::heap)
      return;
    Recorder::Route& route =
        part_
            .routes[footprint.op->cache + (reads ? 0 : 1) + (is_early_ ? cta.launch->code.cache_entries : 0)];
    if (route.area != &area)
      route = recorder_.route_for(part_, area, *footprint.op, footprint.intent, is_early_);
    widen(route.use->sites[route.site], footprint.first, footprint.end);
    memory::ByteSet& bytes = route.use->bytes;
    if (!area.is_followed)
      return bytes.add(std::min(bytes.first(), footprint.first), std::max(bytes.end(), footprint.end));
    if (bytes.has_range(footprint.first, footprint.end)) return;
    footprint.for_each_piece<false>(
        [&](std::uint64_t first, std::uint64_t end) { bytes.add(first, end); },
        [&](std::uint64_t line, std::uint64_t which) { bytes.add_line(line, which); });
  }

 private:
  Recorder& recorder_;
  Recorder::Part& part_;
  bool is_early_ = false;
};

Recorder::Recorder(const engine::Launch& launch, const Recording& recording)
    : launch_(launch), recording_(recording), parts_(launch.threads) {}

void Recorder::prepare(Area& area, const engine::Op& first, Intent intent) {
  const memory::Allocation& allocation = area.allocation;
  if (allocation.kind == memory::Allocation::Kind::heap) return;
  recording_.timeline.open(allocation);
  area.is_followed = recording_.is_exact || allocation.is_on_host();
  if (area.is_followed || intent != Intent::read) return;
  rough_reads_.push_back({.allocation = allocation.address,
                          .manner = manner_of(launch_.code, *first.step, intent),
                          .is_rough = true,
                          .bytes = {0, allocation.bytes},
                          .sites = {site_of(launch_.code.program, *first.step)}});
}

std::unique_ptr<CtaObserver> Recorder::watch(engine::Cta& cta) {
  return std::make_unique<CtaRecorder>(cta, *this);
}

Recorder::Route Recorder::route_for(Part& part, const Area& area, const engine::Op& op, Intent intent,
                                    bool is_early) const {
  const std::uint64_t address = area.allocation.address;
  const UseManner manner = manner_of(launch_.code, *op.step, intent);
  Use* use = find_like(part.uses, address, manner, is_early);
  if (use == nullptr)
    use = &part.uses.emplace(address, Use{address, manner, is_early, !area.is_followed})->second;
  const Site* const site = &site_in(*use, site_of(launch_.code.program, *op.step));
  return {&area, use, static_cast<std::size_t>(site - use->sites.data())};
}

void Recorder::cut() {
  auto& all = parts_[0].uses;
  for (Part& part : parts_) {
    std::ranges::fill(part.routes, Route{});
    while (&part.uses != &all && !part.uses.empty()) {
      auto node = part.uses.extract(part.uses.begin());
      const Use& theirs = node.mapped();
      if (Use* const own = find_like(all, theirs.allocation, theirs.manner, theirs.is_early)) {
        own->bytes.add(theirs.bytes);
        for (const Site& site : theirs.sites) widen(site_in(*own, site), site.first, site.end);
      } else {
        all.insert(std::move(node));
      }
    }
  }
  requests_ = launch_.runtime != nullptr ? launch_.runtime->requests() : 0;
  if (all.empty() && rough_reads_.empty() && requests_ == 0) return;
  Segment& segment = segments_.emplace_back(Segment{std::exchange(rough_reads_, {}), requests_});
  segment.uses.reserve(segment.uses.size() + all.size());
  std::ranges::move(std::views::values(all), std::back_inserter(segment.uses));
  all.clear();
  // Host threads meet them in any order.
  std::ranges::sort(segment.uses, {}, [](const Use& use) {
    return std::tuple(use.allocation, use.is_early, use.manner.writes, use.manner.reads, use.manner.reach);
  });
}

std::vector<Segment> Recorder::take_segments() {
  cut();
  return std::exchange(segments_, {});
}

}  // namespace ptxemu::checkers
