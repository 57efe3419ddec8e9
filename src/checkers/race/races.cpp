// Finds races: each access is compared with the stamps that earlier ones left on its bytes.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "checkers/checkers.hpp"
#include "checkers/race/doubts.hpp"
#include "checkers/race/judge.hpp"
#include "checkers/race/load_uses.hpp"
#include "checkers/race/mbarrier_lives.hpp"
#include "checkers/screen/backlog.hpp"
#include "engine/ops/async/async.hpp"
#include "engine/ops/team.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Intent;
using engine::Op;
using engine::warp_size;
using isa::Family;

bool is_relaxed_barrier(const lower::Step& step) {
  return (step.is(Family::mbarrier) || step.is(Family::cluster_barrier)) &&
         (step.form->operation->has("relaxed") || step.form->operation->has("complete_tx"));
}

// Whether it can order some threads of a CTA and not the others.
bool orders_a_part(const lower::Step& step) {
  if (step.is(Family::barrier)) return step.sources.size() > step.results.size() + 1;  // It has a count.
  return step.effects().acquires || step.effects().releases || step.effects().asynchronous ||
         is_relaxed_barrier(step);
}

bool exchanges_values(const lower::Step& step) {
  return step.effects().collective && !step.results.empty() && !engine::is_opaque(step);
}

// One for each host thread. Several run only if no global memory is left to them.
struct RaceChecker {
  RaceChecker(const engine::Launch& launch, bool with_shared, RaceDoubts& doubts, const LoadUses* known)
      : races{.doubts = doubts}, checks_shared(with_shared), uses(known) {
    races.cluster_size = launch.cluster.count();
    races.warps_are_threads = has_warps_for_threads(launch);
    races.order.is_fine = doubts.needs_fine_order;
    races.has_parted.resize(launch.code.ops.size());
    for (const lower::Step& step : launch.code.program.steps) {
      races.order.publishes |= step.effects().releases && (step.is_access() || step.is(Family::fence));
      races.order.has_relaxed_barriers |= is_relaxed_barrier(step);
      races.orders_parts |= orders_a_part(step) || doubts.needs_fine_order;
      races.has_finer_order |= exchanges_values(step) || step.access.strong;
      races.has_async_path |= step.effects().path == isa::Path::async;
      has_small_accesses |= step.is_access() && step.access.element_bytes < 4;
    }
  }

  LaunchRaces races;
  bool checks_shared;
  const LoadUses* uses;
  std::uint64_t followed_loads = 0;  // So far.
  bool has_small_accesses = false;
  std::shared_ptr<ClusterOrder> newest_cluster;
  MbarrierLives mbarriers;
  // For each CTA that runs: the last access to its shared memory by each thread or queue of the others.
  std::map<std::uint64_t, std::map<std::tuple<std::uint64_t, std::uint16_t, std::uint16_t>, Stamp>> visitors;
};

class CtaRaces final : public CtaObserver {
 public:
  CtaRaces(engine::Cta& watched, RaceChecker& checker)
      : CtaObserver(watched),
        checker_(checker),
        races_(checker.races),
        order_(watched, races_.order),
        judge_(watched, races_, order_) {
    minds_settled_loads = false;
    minds_details = true;
  }

  void begin() override {
    std::shared_ptr<ClusterOrder>& cluster = checker_.newest_cluster;
    if (cta.place.rank == 0 && (races_.orders_parts || !cluster)) cluster = std::make_shared<ClusterOrder>();
    order_.begin(cta.place.cluster_index * races_.cluster_size + cta.place.rank, cluster);
    if (races_.orders_parts) races_.running[order_.number()] = &order_;
    defers_ = races_.cluster_size == 1 && !races_.has_async_path;
    start_interval();
  }

  void end() override {
    if (races_.orders_parts) races_.running.erase(order_.number());
    const auto visitors = checker_.visitors.extract(order_.number());
    if (!visitors) return;
    const Knowledge known = order_.known_to_any();
    for (const auto& [who, access] : visitors.mapped()) {
      if (!Order::holds(known, access))
        report_absence(*cta.place.cluster[access.cta % races_.cluster_size], access, cta, Absence::exited);
    }
  }

  void before(const Op& op) override {
    if (op.step->is(Family::cluster_barrier) ||
        (op.step->is(Family::product_group) && op.step->effects().acquires))
      order_.settle(cta.active().warps);
  }
  void ran_opaque(const Op& op, const engine::Mask& threads,
                  const std::function<void()>& /*repeat*/) override {
    if (races_.has_async_path && op.step->is(Family::product)) order_.settle(threads.warps);
    if (!op.step->is(Family::warpgroup_product)) return;
    engine::for_each_bit(threads.warps & loading_warps_, [&](std::uint32_t warp) {
      order_.end_loads_with(warp, engine::open_product_group(cta, warp));
    });
    loading_warps_ &= ~threads.warps;
  }

  void after(const Op& op, const Op* next) override {
    const isa::Effects& effects = op.step->effects();
    if (effects.family == Family::barrier && next == &op + 1) {
      order_.sync_cta();
      start_interval();
    } else if (effects.family == Family::fence) {
      engine::for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
        order_.fence(warp, cta.active().lanes[warp], effects.scope, effects.acquires, effects.releases);
      });
    } else if (effects.family == Family::proxy_fence &&
               (races_.has_async_path || races_.order.has_relaxed_barriers)) {
      fence_proxy(op);
    }
  }

  void touch(const Footprint& footprint) override {
    if (footprint.area->read_only || footprint.area->space == isa::Space::local) return;
    if (publishes_a_map(footprint)) {
      note(footprint, footprint);
      const std::uint32_t warp = footprint.threads->first_thread() / warp_size;
      return order_.fence_proxy(warp, cta.geometry->all.lanes[warp], Sense::fenced_maps);
    }
    note_parting(footprint);
    const bool is_followed =
        checker_.uses != nullptr && checker_.uses->follows(cta.launch->code.index_of(footprint.op));
    if (!is_followed && !races_.warps_are_threads) return note(footprint, footprint);
    engine::Mask users = is_followed ? users_of(footprint) : *footprint.threads;
    if (races_.warps_are_threads) {
      users = without_repeats(cta, footprint, users);
      note_trip(footprint, users);
    }
    Footprint used = footprint;
    used.threads = &users;
    note(footprint, used);
  }

  void touch_tensor(const Footprint& footprint) override {
    Stamp stamp = stamp_for(footprint);
    if (footprint.until) order_.enqueue(stamp, *footprint.until);
    judge_.begin_access(&footprint);
    judge_.record(*footprint.area, footprint.first, footprint.bytes, stamp,
                  footprint.threads->first_thread());
  }

  bool can_spare_reads(std::uint32_t thread, std::uint32_t other) override {
    return order_.knows_as_much(thread, other);
  }

  bool can_spare_lanes(std::uint32_t warp) override {
    return !races_.order.is_fine && !races_.warps_are_threads && order_.know_alike(warp);
  }
  void join_phases(engine::Phase joint, const engine::PerLane<engine::Phase>& own) override {
    order_.join_queues(joint, own);
  }

  void use_mbarrier(const engine::MbarrierUse& use) override {
    checker_.mbarriers.note(use, order_, cta.launch->config.block.count(), races_.cluster_size, judge_);
  }

  void release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into) override {
    order_.release(warp, lanes, into);
  }
  void acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) override {
    order_.acquire(warp, lanes, from);
  }
  void release_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase into, Scope scope) override {
    order_.release_relaxed(warp, lanes, into, scope);
  }
  void acquire_relaxed(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) override {
    order_.acquire_relaxed(warp, lanes, from);
  }
  void forward(engine::Phase from, engine::Phase into) override { order_.forward(from, into); }
  void arrive_at_barrier(std::uint32_t name, std::uint32_t warp) override { order_.arrive(name, warp); }
  void leave_barrier(std::uint32_t name, const engine::Mask& threads, bool is_whole_cta) override {
    order_.leave(name, threads, is_whole_cta);
    if (is_whole_cta) start_interval();
  }
  void sync_warps(std::uint32_t warps) override {
    engine::for_each_bit(
        warps, [&](std::uint32_t warp) { order_.sync_lanes(warp, cta.schedule.live().lanes[warp]); });
  }
  void meet(const engine::Team& team) override {
    if (team.op.step->is(Family::warp_barrier))
      order_.sync_lanes(team.warp, team.parts()[0].key & cta.geometry->all.lanes[team.warp]);
    if (races_.order.is_fine && exchanges_values(*team.op.step))
      order_.exchange_values(team.warp, team.lanes);
  }

 private:
  void note_parting(const Footprint& footprint) {
    const std::uint32_t index = cta.launch->code.index_of(footprint.op);
    if (!races_.has_parted[index])
      races_.has_parted[index] = warps_made_alike(cta, footprint) != footprint.threads->warps;
  }

  // The lanes of GCC's warps take the trips of a `simd` loop together, 32 at a time.
  void note_trip(const Footprint& footprint, const engine::Mask& unlike) {
    const std::uint32_t index = cta.launch->code.index_of(footprint.op);
    engine::for_each_bit(unlike.warps, [&](std::uint32_t warp) {
      if (unlike.lanes[warp] != 1 && std::exchange(next_in_trip_[warp], index + 1) > index)
        order_.sync_lanes(warp, cta.geometry->all.lanes[warp]);
    });
  }

  engine::Mask users_of(const Footprint& load) {
    engine::Mask users;
    load.threads->for_each([&](std::uint32_t thread) {
      if (checker_.uses->is_used(cta.launch->code.index_of(load.op), checker_.followed_loads++))
        users.add(thread / warp_size, 1U << thread % warp_size);
    });
    return users;
  }

  void fence_proxy(const Op& op) {
    const auto fence = [&](Sense sense) {
      engine::for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
        order_.fence_proxy(warp, cta.active().lanes[warp], sense);
      });
    };
    const isa::Operation& operation = op.operation();
    if (acquires_a_map(*op.step)) {
      cta.active().for_each([&](std::uint32_t thread) {
        order_.acquire_map(thread, cta.registers.get(op.sources[0], thread));
      });
    } else if (operation.has("mbarrier_init")) {
      engine::for_each_bit(cta.active().warps,
                           [&](std::uint32_t warp) { order_.fence_inits(warp, cta.active().lanes[warp]); });
    } else if (operation.has("tensormap::generic")) {
      fence(Sense::fenced_maps);
    } else if (operation.has("async::generic")) {
      fence(Sense::fenced_shared);
    } else if (operation.has("async")) {
      if (operation.space() != isa::Space::global) fence(Sense::fenced_shared);
      if (operation.space() != isa::Space::shared) fence(Sense::fenced_global);
    }
  }

  Stamp stamp_for(const Footprint& footprint) const {
    const Scope scope = scope_of(*footprint.op->step, footprint.intent);
    return {.cta = order_.number(),
            .time = order_.time(),
            .op = cta.launch->code.index_of(footprint.op),
            .manner = Manner::of(footprint.intent != Intent::read, scope, runs_apart(footprint, *cta.launch)),
            .width = footprint.is_lone ? Stamp::whole_cell
                                       : static_cast<std::uint8_t>(std::countr_zero(footprint.bytes))};
  }

  // False if it may conflict with what is there.
  bool defer(const engine::Spread& spread, const Stamp& stamp) {
    // Within one CTA, every scope is wide enough.
    const Role role = stamp.manner.scope() != Scope::plain && !stamp.manner.is_volatile_shared()
                          ? Role::strong
                      : stamp.manner.writes() ? Role::write
                                              : Role::read;
    if (backlog_.is_full() || backlog_.may_conflict(spread, role) || Backlog::may_overlap(spread, role))
      return false;
    backlog_.add(spread, role, deferred_.size(), stamp.time);
    deferred_.push_back(stamp);
    return true;
  }

  // `counted` has those of the threads whose access can race.
  void note(const Footprint& footprint, const Footprint& counted) {
    const lower::Step& step = *footprint.op->step;
    const bool synchronises = step.access.strong && (races_.order.publishes || races_.order.is_fine);
    const bool is_shared = footprint.area->space == isa::Space::shared;
    const bool is_checked = is_shared ? checker_.checks_shared : footprint.area->is_exact;
    if (!is_checked && !synchronises) return;
    Stamp stamp = stamp_for(footprint);
    if (footprint.until) order_.enqueue(stamp, *footprint.until);
    const bool is_narrowed =
        is_checked && step.effects().compares && footprint.bytes <= 4 && checker_.has_small_accesses;
    if (is_shared && is_checked) {
      if (footprint.intent == Intent::read && !footprint.until) loading_warps_ |= footprint.threads->warps;
      const bool is_clear = footprint.end <= stamped_first_ || footprint.first >= stamped_end_;
      const bool is_plain = !synchronises && !is_narrowed && !footprint.is_lone && !counted.threads->empty();
      if (defers_ && is_clear && is_plain && defer(counted, stamp)) return;
      catch_up();
      note_stamped(footprint.first, footprint.end);
      if (footprint.until) defers_ = false;  // It may outlast a barrier.
      if (footprint.area->owner != &cta) visit_peer(footprint, stamp);
    }
    judge_.begin_access(&footprint);
    if (!synchronises && !is_narrowed) return judge_.record(*footprint.area, counted, stamp);
    footprint.threads->for_each([&](std::uint32_t thread) {
      const std::uint64_t offset = footprint.offset(thread);
      const Scope widest = footprint.area->space == isa::Space::shared ? Scope::cluster : Scope::device;
      StrongAccess access{footprint.area->host + offset, footprint.bytes,
                          std::min(step.effects().scope, widest), step.effects().acquires};
      // `red` reads nothing.
      if (synchronises && step.origin->operands[0].use == validate::Operand::Use::written)
        order_.read(thread, access);
      stamp.time = order_.time();
      if (is_narrowed) {
        record_changed_bytes(footprint, stamp, thread);
      } else if (is_checked && (counted.threads->lanes[thread / warp_size] >> thread % warp_size & 1) != 0) {
        judge_.record(*footprint.area, offset, footprint.bytes, stamp, thread);
      }
      access.orders = step.effects().releases;
      if (synchronises && footprint.intent != Intent::read) order_.write(thread, access);
    });
  }

  // A swap of a word may stand for an atomic on a part of it, and then leaves the rest to others.
  void record_changed_bytes(const Footprint& footprint, Stamp stamp, std::uint32_t thread) {
    const Op& op = *footprint.op;
    const auto changed = static_cast<std::uint32_t>(cta.registers.get(op.sources[1], thread) ^
                                                    cta.registers.get(op.sources[2], thread));
    const std::uint32_t first = std::countr_zero(changed) / 8,
                        end = std::min<std::uint32_t>((std::bit_width(changed) + 7) / 8, footprint.bytes);
    stamp.width = Stamp::whole_cell;
    if (first < end)
      judge_.record(*footprint.area, footprint.offset(thread) + first, end - first, stamp, thread);
  }

  void visit_peer(const Footprint& footprint, const Stamp& stamp) {
    const engine::Cta& peer = *footprint.area->owner;
    const std::uint64_t number = order_.number() - cta.place.rank + peer.place.rank;
    auto& visitors = checker_.visitors[number];
    footprint.threads->for_each([&](std::uint32_t thread) {
      if (!order_.knows_start_of(number, thread))
        report_absence(cta, stamp.of(thread), peer, Absence::not_started);
      visitors[{stamp.cta, thread, stamp.queue}] = stamp.of(thread);
    });
  }

  static void report_absence(const engine::Cta& visitor, const Stamp& access, const engine::Cta& peer,
                             Absence absence) {
    const Op& op = visitor.launch->code.ops[access.op];
    visitor.launch->log->add(visitor, Finding::Kind::race, op, op,
                             [&] { return describe_absent_peer(visitor, access, peer, absence); });
  }

  void start_interval() {
    backlog_.clear();
    deferred_.clear();
    stamped_first_ = UINT64_MAX;
    stamped_end_ = 0;
  }

  void note_stamped(std::uint64_t first, std::uint64_t end) {
    stamped_first_ = std::min(stamped_first_, first);
    stamped_end_ = std::max(stamped_end_, end);
  }

  void catch_up() {
    backlog_.drain([&](const Backlog::Entry& entry) {
      note_stamped(entry.spread.first, entry.spread.end);
      judge_.begin_access(nullptr);
      judge_.record(cta.watch->areas.shared(), entry.spread, deferred_[entry.note]);
    });
    deferred_.clear();
  }

  RaceChecker& checker_;
  LaunchRaces& races_;
  Order order_;
  Judge judge_;
  Backlog backlog_;
  std::vector<Stamp> deferred_;  // Of its entries.
  bool defers_ = false;
  std::uint32_t loading_warps_ = 0;  // Those that have loaded shared memory since their last wgmma.
  // The op after each warp's last access in a `simd` loop.
  std::array<std::uint32_t, engine::max_warps> next_in_trip_{};
  // The part of shared memory that has got stamps since the last barrier.
  std::uint64_t stamped_first_ = 0;
  std::uint64_t stamped_end_ = 0;
};

struct RaceCheckers final : Observer {
  RaceCheckers(bool with_shared, RaceDoubts& into, const LoadUses* known)
      : checks_shared(with_shared), doubts(into), uses(known) {}

  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    RaceChecker& own =
        of_threads.try_emplace(cta.supervisor, *cta.launch, checks_shared, doubts, uses).first->second;
    return std::make_unique<CtaRaces>(cta, own);
  }

  bool checks_shared;
  RaceDoubts& doubts;
  const LoadUses* uses;
  std::map<const engine::Supervisor*, RaceChecker> of_threads;
};

}  // namespace

std::unique_ptr<Observer> race_checker(bool checks_shared, RaceDoubts& doubts, const LoadUses* uses) {
  return std::make_unique<RaceCheckers>(checks_shared, doubts, uses);
}

}  // namespace ptxemu::checkers
