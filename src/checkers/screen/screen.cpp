#include "checkers/screen/screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "checkers/race/rules.hpp"
#include "checkers/screen/claims.hpp"
#include "checkers/screen/fenced_maps.hpp"
#include "checkers/screen/ledger.hpp"
#include "engine/ops/team.hpp"
#include "engine/run/finding_log.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Intent;
using engine::Op;
using isa::Space;

constexpr std::uint64_t unnamed_key = UINT64_MAX, heap_key = UINT64_MAX - 1;
constexpr std::size_t most_gathered_pages = 4096;
// Where accesses are scattered, each thread that gathers keeps two bits for each byte.
constexpr unsigned most_threads_that_keep_all = 6;
constexpr std::uint64_t most_gathered_scatter = 2 << 20;  // With more.
constexpr std::size_t most_copies_under_way = 1024;

struct Screened final : Area::History {
  Scrutiny next_scrutiny() const { return scrutiny == Scrutiny::once ? Scrutiny::by_cta : Scrutiny::exact; }

  Scrutiny scrutiny = Scrutiny::one_role;
  Role role = Role::read;  // The one.
  std::uint64_t key = 0;
  std::optional<SharedClaims> claims;
};

Role plain_role(Intent intent) { return intent == Intent::read ? Role::read : Role::write; }

Role role_among_ctas(const lower::Step& step, Intent intent) {
  return scope_of(step, intent) == Scope::device ? Role::strong : plain_role(intent);
}

// The logarithm of the fewest bytes that the kernel writes at once, in that space.
unsigned granule_shift(const lower::Program& program, Space space) {
  unsigned bytes = 16;
  for (const lower::Step& step : program.steps) {
    if (step.is_access() && step.kind != lower::Step::Kind::load &&
        (step.access.space == space || step.access.space == Space::generic)) {
      bytes = std::min(bytes, step.access.bytes());
    } else if (!step.is_access() && step.effects().may_write(space)) {
      const bool by_bytes = step.is(isa::Family::surface) || step.form->operation->has("cp_mask") ||
                            step.form->operation->has("ignore_oob");
      bytes = std::min(bytes, step.is(isa::Family::copy)
                                  ? static_cast<unsigned>(step.form->operands[2].values[0].bits)
                              : by_bytes ? 1
                                         : 4);
    }
  }
  return std::countr_zero(bytes);
}

}  // namespace

class CtaScreen final : public CtaObserver {
 public:
  CtaScreen(engine::Cta& watched, Screen& screen)
      : CtaObserver(watched), screen_(screen), is_batch_(watched.geometry->ctas > 1) {
    minds_settled_loads = false;
  }

  // A CTA that has failed has made claims too.
  ~CtaScreen() override {
    try {
      for (const auto& [area, owned] : owned_) hand_in_rest(*owned);
    } catch (const std::bad_alloc&) {
      const std::lock_guard lock(screen_.mutex_);
      screen_.taught_.of_any_global = Scrutiny::exact;
    }
  }

  void begin() override {
    end();
    const bool starts_again = floors_.now > Floors::most_time / 2 || !under_way_.empty();
    under_way_.clear();
    maps_.clear();
    if (starts_again) floors_.now = 0;
    tick();
    floors_.of_cta.fill(floors_.now);
    global_floors_ = floors_;
    if (shared_) shared_->start_interval();
    if (!starts_again) return;
    if (shared_) shared_->forget_tags();
    for (const auto& [area, owned] : owned_) owned->ledger.forget_tags();
  }

  void end() override {
    for (Owned* const owned : touched_) {
      hand_in(*owned, owned->gathered.add(owned->claims));
      owned->ledger.start_interval();
    }
    touched_.clear();
  }

  void touch(const Footprint& footprint) override {
    Area& area = *footprint.area;
    if (area.space == Space::global) return touch_global(footprint);
    if (area.space == Space::local || screen_.known_.of_shared == Scrutiny::exact) return;
    if (area.owner != &cta) return suspect(area, *footprint.op, Scrutiny::exact);
    if (!shared_)
      shared_.emplace(cta, floors_, screen_.kernel_.shared_granule_shift, area.bytes,
                      screen_.known_.forgets_nothing);
    if (footprint.until) return begin_copy(footprint);
    heed(shared_->note(footprint, role_in_cta(footprint)), footprint);
  }

  void touch_tensor(const Footprint& footprint) override { leave_shared_to_checker(*footprint.op); }
  void use_mbarrier(const engine::MbarrierUse& use) override { leave_shared_to_checker(*use.op); }

  void after(const Op& op, const Op* next) override {
    if (op.step->is(isa::Family::barrier) && next == &op + 1) pass_barrier(cta.active());
    if (op.step->is(isa::Family::copy_group)) complete_copies();
    if (acquires_a_map(*op.step))
      cta.active().for_each(
          [&](std::uint32_t thread) { maps_.acquire(thread, cta.registers.get(op.sources[0], thread)); });
  }
  void leave_barrier(std::uint32_t /*name*/, const engine::Mask& threads, bool is_whole_cta) override {
    if (is_whole_cta) pass_barrier(threads);
  }
  void sync_warps(std::uint32_t warps) override {
    std::uint32_t whole = 0;
    engine::for_each_bit(warps, [&](std::uint32_t warp) {
      whole |= std::uint32_t{cta.schedule.live().lanes[warp] == cta.geometry->all.lanes[warp]} << warp;
    });
    sync_whole_warps(whole);
  }
  void meet(const engine::Team& team) override {
    const std::uint32_t all = cta.geometry->all.lanes[team.warp];
    if (team.op.step->is(isa::Family::warp_barrier) && (team.parts()[0].key & all) == all)
      sync_whole_warps(1U << team.warp);
  }

 private:
  // A global area that has claims.
  struct Owned {
    const Area* area;
    Ledger ledger;
    OwnClaims claims{area->bytes};  // Of this CTA.
    OwnClaims gathered{
        area->bytes};  // Of earlier ones, or all that need no ledger. A lock for each would cost too much.
    const Op* last = nullptr;
    bool is_scattered = false;
    bool has_handed_in = false;
  };
  // The target of a cp.async.
  struct Copy {
    engine::Spread spread;
    std::uint64_t group = 0;
    engine::Mask threads;
    std::vector<std::uint32_t> offsets;
  };

  static Screened& screened(const Area& area) { return static_cast<Screened&>(*area.screened); }

  Role role_in_cta(const Footprint& footprint) const {
    const lower::Step& step = *footprint.op->step;
    return scope_of(step, footprint.intent) != Scope::plain && !runs_apart(footprint, *cta.launch)
               ? Role::strong
               : plain_role(footprint.intent);
  }

  // False once the clock has run out, and then nothing more counts as ordered.
  bool tick() {
    if (floors_.now == Floors::most_time) return false;
    global_floors_.now = ++floors_.now;
    return true;
  }

  void sync_whole_warps(std::uint32_t warps) {
    if (!tick()) return;
    engine::for_each_bit(warps, [&](std::uint32_t warp) {
      floors_.of_warp[warp] = global_floors_.of_warp[warp] = floors_.now;
    });
  }

  // In global memory, a tag may be of another CTA of the batch, so there a barrier counts for nothing.
  void pass_barrier(const engine::Mask& threads) {
    if (!tick()) return;
    if (threads.threads != cta.schedule.live().threads) {
      engine::for_each_bit(threads.warps, [&](std::uint32_t warp) { floors_.of_cta[warp] = floors_.now; });
      return;
    }
    floors_.of_cta.fill(floors_.now);
    Hull under_way;
    for (const Copy& copy : under_way_) under_way.add(copy.spread.first, copy.spread.end);
    if (shared_) shared_->start_interval(under_way);
    if (is_batch_ || touched_.empty()) return;
    global_floors_.of_cta = floors_.of_cta;
    for (Owned* const owned : touched_) owned->ledger.start_interval();
  }

  void begin_copy(const Footprint& footprint) {
    if (!footprint.op->step->is(isa::Family::copy) || under_way_.size() == most_copies_under_way)
      return suspect(*footprint.area, *footprint.op, Scrutiny::exact);
    heed(shared_->begin_write(footprint), footprint);
    Copy& copy = under_way_.emplace_back(footprint, footprint.until.value_or(engine::Phase{}).number,
                                         *footprint.threads);
    if (footprint.shape == engine::Spread::Shape::lanes)
      copy.offsets.assign(footprint.offsets, footprint.offsets + std::bit_width(copy.threads.warps) *
                                                                     std::size_t{engine::warp_size});
  }

  void complete_copies() {
    std::erase_if(under_way_, [&](Copy& copy) {
      bool is_over = true;
      copy.threads.for_each(
          [&](std::uint32_t thread) { is_over &= cta.async.groups[thread].awaited_copies > copy.group; });
      copy.spread.threads = &copy.threads;
      copy.spread.offsets = copy.offsets.data();
      if (is_over && shared_) shared_->complete(copy.spread);
      return is_over;
    });
  }

  void touch_global(const Footprint& footprint) {
    const Area& area = *footprint.area;
    const lower::Step& step = *footprint.op->step;
    // The host may answer, and would not do so again.
    if (step.access.strong && cta.launch->code.may_poll && area.allocation.is_on_host() &&
        screen_.known_.of_any_global != Scrutiny::exact) {
      return learn(*footprint.op, area, [](Lessons& lessons) {
        lessons.of_any_global = lessons.of_shared = Scrutiny::exact;
        lessons.doubts.needs_fine_order = true;
      });
    }
    Screened& state = screened(area);
    if (state.scrutiny == Scrutiny::exact) return;
    if (state.key == heap_key) return suspect(area, *footprint.op, Scrutiny::exact);
    const Role role = role_among_ctas(step, footprint.intent);
    if (state.scrutiny == Scrutiny::one_role) {
      if (role == state.role) return;
      return suspect(area, *footprint.op, Scrutiny::by_cta);
    }
    if (footprint.until && state.scrutiny != Scrutiny::once)
      return suspect(area, *footprint.op, Scrutiny::exact);
    Owned& owned = owned_for(area);
    owned.last = footprint.op;
    owned.is_scattered |= footprint.shape == engine::Spread::Shape::lanes;
    if (state.scrutiny == Scrutiny::once) {
      const bool is_scattered = footprint.shape == engine::Spread::Shape::lanes && !keeps_all_ &&
                                area.bytes > most_gathered_scatter;
      owned.has_handed_in |= is_scattered;
      return hand_in(owned, is_scattered && state.claims ? state.claims->add(footprint, role)
                                                         : owned.gathered.add(footprint, role));
    }
    if (role != Role::read) maps_.note_write(footprint);
    if (owned.claims.add(footprint, role) && demand_of(footprint) != Demand::nothing &&
        !maps_.allows(footprint))
      return heed(Ledger::Verdict::suspect, footprint);
    // Within a batch, a scope that is narrower than the device is not wide enough.
    heed(owned.ledger.note(footprint, is_batch_ ? role : role_in_cta(footprint)), footprint);
  }

  void hand_in(Owned& owned, bool conflicts) {
    Screened& state = screened(*owned.area);
    if (owned.gathered.pages() > most_gathered_pages && !(keeps_all_ && owned.is_scattered) && state.claims) {
      conflicts |= state.claims->add(owned.gathered);
      owned.has_handed_in = true;
    }
    if (conflicts) suspect(*owned.area, *owned.last, state.next_scrutiny());
  }

  void hand_in_rest(Owned& owned) {
    Screened& state = screened(*owned.area);
    const bool conflicts = owned.gathered.add(owned.claims);
    const bool is_alone = screen_.is_over_ && screen_.watchers_ == 1 && !owned.has_handed_in;
    if (!conflicts && (is_alone || !state.claims || !state.claims->add(owned.gathered))) return;
    const std::lock_guard lock(screen_.mutex_);
    Scrutiny& lesson = screen_.taught_.of_global[state.key];
    lesson = std::max(lesson, state.next_scrutiny());
  }

  Owned& owned_for(const Area& area) {
    if (const auto known = std::ranges::find(touched_, &area, &Owned::area); known != touched_.end())
      return **known;
    auto owned = owned_.find(&area);
    if (owned == owned_.end()) {
      Ledger ledger(cta, global_floors_, screen_.kernel_.global_granule_shift, 0,
                    screen_.known_.forgets_nothing);
      owned = owned_.emplace(&area, std::make_unique<Owned>(&area, std::move(ledger))).first;
    }
    return *touched_.emplace_back(owned->second.get());
  }

  void heed(Ledger::Verdict verdict, const Footprint& footprint) {
    if (verdict == Ledger::Verdict::clean) [[likely]]
      return;
    const Area& area = *footprint.area;
    if (verdict == Ledger::Verdict::unsure)
      return learn(*footprint.op, area, [](Lessons& lessons) { lessons.forgets_nothing = true; });
    if (is_batch_ && area.space == Space::global)
      return learn(*footprint.op, area, [](Lessons& lessons) { lessons.needs_single_ctas = true; });
    suspect(area, *footprint.op, Scrutiny::exact);
  }

  void leave_shared_to_checker(const Op& op) {
    if (screen_.known_.of_shared != Scrutiny::exact) suspect(cta.watch->areas.shared(), op, Scrutiny::exact);
  }

  void suspect(const Area& area, const Op& op, Scrutiny needed) {
    learn(op, area, [&](Lessons& lessons) {
      Scrutiny& its = area.space == Space::shared ? lessons.of_shared : lessons.of_global[screened(area).key];
      its = std::max(its, needed);
    });
  }

  [[gnu::noinline]] void learn(const Op& op, const Area& area, const std::function<void(Lessons&)>& teach) {
    {
      const std::lock_guard lock(screen_.mutex_);
      teach(screen_.taught_);
    }
    if (screen_.journal_.can_undo()) throw engine::Restart{};
    cta.launch->log->add(cta, Finding::Kind::race, op, op, [&] {
      Finding finding =
          engine::make_finding(cta, op, 0, Finding::Kind::race,
                               fmt::format("there may be a race in {} memory", isa::name(area.space)));
      finding.notes = {"it is in " + describe(cta, area, 0) + " or after",
                       "the launch could not be undone and run again, to tell for sure"};
      return finding;
    });
  }

  Screen& screen_;
  bool is_batch_;
  bool keeps_all_ = cta.launch->threads <= most_threads_that_keep_all;
  Floors floors_, global_floors_;
  FencedMaps maps_{floors_};
  std::optional<Ledger> shared_;
  std::vector<Copy> under_way_;
  std::map<const Area*, std::unique_ptr<Owned>> owned_;
  std::vector<Owned*> touched_;  // By this CTA.
};

ScreenedKernel::ScreenedKernel(const lower::Program& program)
    : provenance(program),
      shared_granule_shift(granule_shift(program, Space::shared)),
      global_granule_shift(granule_shift(program, Space::global)) {}

Screen::Screen(const engine::Launch& launch, const ScreenedKernel& kernel, const Lessons& known,
               Lessons& taught, const memory::Journal& journal)
    : launch_(launch),
      kernel_(kernel),
      known_(known),
      taught_(taught),
      journal_(journal),
      writable_(kernel.provenance.written_by(launch)) {}

std::uint64_t Screen::key_of(const memory::Allocation& allocation) const {
  if (allocation.kind == memory::Allocation::Kind::heap) return heap_key;
  const std::size_t word = launch_.module().address_bits / 8;
  for (std::size_t at = 0; at + word <= launch_.parameters.size(); at += word) {
    std::uint64_t pointer = 0;
    std::memcpy(&pointer, &launch_.parameters[at], word);
    if (allocation.holds(pointer, 0)) return at;
  }
  return allocation.kind == memory::Allocation::Kind::variable && !allocation.name.empty() &&
                 allocation.address != launch_.workspace
             ? allocation.address
             : unnamed_key;
}

void Screen::prepare(Area& area, const Op& first, Intent intent) const {
  auto state = std::make_unique<Screened>();
  state->key = key_of(area.allocation);
  state->role = role_among_ctas(*first.step, intent);
  const bool is_listed = writable_ && std::ranges::count(*writable_, area.allocation.address) != 0;
  if (state->role == Role::write) state->scrutiny = Scrutiny::once;
  if (state->role == Role::read && is_listed) state->scrutiny = Scrutiny::by_cta;
  if (!writable_ || is_listed || state->role != Role::read)
    state->scrutiny = std::max(state->scrutiny, known_.of_any_global);
  if (const auto lesson = known_.of_global.find(state->key); lesson != known_.of_global.end())
    state->scrutiny = std::max({state->scrutiny, lesson->second, known_.of_any_global});
  area.is_exact = state->scrutiny == Scrutiny::exact;
  area.read_only = state->scrutiny == Scrutiny::one_role && state->role == Role::read;
  if (state->scrutiny == Scrutiny::once || state->scrutiny == Scrutiny::by_cta)
    state->claims.emplace(area.bytes, launch_.threads > 1);
  area.screened = std::move(state);
}

std::unique_ptr<CtaObserver> Screen::watch(engine::Cta& cta) {
  ++watchers_;
  return std::make_unique<CtaScreen>(cta, *this);
}

}  // namespace ptxemu::checkers
