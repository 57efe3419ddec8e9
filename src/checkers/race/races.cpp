// Finds races: each access is compared with the stamps that earlier ones left on its bytes.
#include <algorithm>
#include <bit>
#include <cstring>

#include "checkers/checkers.hpp"
#include "checkers/race/backlog.hpp"
#include "checkers/race/order.hpp"
#include "checkers/race/rules.hpp"
#include "engine/team.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Intent;
using engine::Op;

// How many unordered accesses of one manner a cell keeps. Where only whole CTAs synchronise, two that lie as
// far apart as possible show every race that the others would.
constexpr unsigned witnesses_among_ctas = 2;
constexpr unsigned witnesses_among_warps = 8;

bool is_cta_barrier(const lower::Step& step) {
  if (step.kind != lower::Step::Kind::instruction) return false;
  const isa::Operation& operation = *step.form->operation;
  return (operation.opcode == "bar" || operation.opcode == "barrier") && !operation.has("warp") &&
         !operation.has("cluster");
}

// Whether it can order some threads of a CTA and not the others.
bool orders_a_part(const lower::Step& step) {
  if (step.kind != lower::Step::Kind::instruction) return false;
  const isa::Operation& operation = *step.form->operation;
  if (is_cta_barrier(step)) return step.sources.size() > (operation.has("red") ? 2 : 1);
  return operation.opcode == "bar" || operation.opcode == "barrier" || operation.opcode == "mbarrier" ||
         operation.opcode == "cp" || operation.opcode == "wgmma";
}

struct RaceChecker final : Checker {
  struct Role {
    Strength strength;
    bool is_cta_barrier = false;
  };

  RaceChecker(const engine::Launch& launch, FindingLog& into)
      : log(into), cluster_size(launch.cluster.count()) {
    for (const lower::Step& step : launch.code.program.steps) {
      roles.push_back({Strength(step), is_cta_barrier(step)});
      publishes |= roles.back().strength.releases;
      if (publishes || orders_a_part(step)) witnesses = witnesses_among_warps;
    }
  }
  std::unique_ptr<CtaChecker> watch(engine::Cta& cta) override;

  FindingLog& log;
  std::uint32_t cluster_size;
  std::vector<Role> roles;  // Of each op.
  bool publishes = false;   // Whether a strong access can carry any order.
  unsigned witnesses = witnesses_among_ctas;
  Releases releases;
  std::shared_ptr<ClusterOrder> newest_cluster;
};

class CtaRaces final : public CtaChecker {
 public:
  CtaRaces(engine::Cta& watched, RaceChecker& checker)
      : CtaChecker(watched), checker_(checker), order_(watched, checker.releases) {
    minds_settled_loads = false;
  }

  void begin() override {
    std::shared_ptr<ClusterOrder>& cluster = checker_.newest_cluster;
    const bool is_reusable = checker_.witnesses == witnesses_among_ctas && cluster;
    if (cta.rank == 0 && !is_reusable) cluster = std::make_shared<ClusterOrder>();
    first_of_cluster_ = static_cast<std::uint32_t>(cta.cluster_index * checker_.cluster_size);
    order_.begin(first_of_cluster_ + cta.rank, cluster);
    defers_ = checker_.cluster_size == 1;
    start_interval();
  }

  void after(const Op& op, const Op* next) override {
    const auto& [strength, is_cta_barrier] = role(op);
    if (is_cta_barrier && next == &op + 1) {
      order_.sync_cta();
      start_interval();
    } else if (strength.is_fence) {
      engine::for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
        order_.fence(warp, cta.active().lanes[warp], strength.scope, strength.acquires, strength.releases);
      });
    }
  }

  void touch(const Footprint& footprint) override {
    Area& area = *footprint.area;
    if (area.read_only || area.space == isa::Space::local) return;
    const Strength& strength = role(*footprint.op).strength;
    const bool is_shared = area.space == isa::Space::shared;
    Stamp stamp = stamp_for(*footprint.op, Manner::of(footprint.intent != Intent::read, strength.scope,
                                                      strength.is_volatile && is_shared));
    stamp.width = std::countr_zero(footprint.bytes);
    const bool synchronises = strength.scope != Scope::plain && checker_.publishes;
    if (is_shared) {
      const bool is_clear = footprint.end <= stamped_first_ || footprint.first >= stamped_end_;
      if (defers_ && is_clear && !synchronises && backlog_.add(footprint, stamp)) return;
      catch_up();
      note_stamped(footprint.first, footprint.end);
    }
    storing_ = footprint.intent == Intent::write ? &footprint : nullptr;
    if (synchronises) {
      footprint.threads->for_each(
          [&](std::uint32_t thread) { synchronise(footprint, strength, stamp, thread); });
    } else {
      record(footprint, stamp);
    }
    storing_ = nullptr;
  }

  void access(const Op& op, std::uint32_t thread, const Span& span, Intent intent,
              const std::optional<engine::Phase>& until) override {
    if (span.area->read_only || span.area->space == isa::Space::local) return;
    Stamp stamp = stamp_for(
        op, Manner::of(intent != Intent::read, intent == Intent::update ? Scope::device : Scope::plain));
    stamp.thread = thread;
    if (until) order_.enqueue(stamp, *until);
    if (span.area->space == isa::Space::shared) {
      catch_up();
      note_stamped(span.offset, span.offset + span.bytes);
      if (until) defers_ = false;  // It may outlast a barrier.
    }
    record(span, stamp, thread);
  }

  void release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into) override {
    order_.release(warp, lanes, into);
  }
  void acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) override {
    order_.acquire(warp, lanes, from);
  }
  void forward(engine::Phase from, engine::Phase into) override { order_.forward(from, into); }
  void arrive_at_barrier(std::uint32_t name, std::uint32_t warp) override { order_.arrive(name, warp); }
  void leave_barrier(std::uint32_t name, const engine::Mask& threads) override {
    if (order_.leave(name, threads)) start_interval();
  }
  void meet(const engine::Team& team) override {
    if (team.op.operation().opcode == "bar") order_.sync_lanes(team.warp, team.lanes);
  }

 private:
  const RaceChecker::Role& role(const Op& op) const { return checker_.roles[cta.launch->code.index_of(&op)]; }
  Stamp stamp_for(const Op& op, Manner manner) const {
    return {.cta = order_.number(),
            .time = order_.time(),
            .op = cta.launch->code.index_of(&op),
            .manner = manner};
  }

  void start_interval() {
    backlog_.clear();
    stamped_first_ = UINT64_MAX;
    stamped_end_ = 0;
  }
  void note_stamped(std::uint64_t first, std::uint64_t end) {
    stamped_first_ = std::min(stamped_first_, first);
    stamped_end_ = std::max(stamped_end_, end);
  }
  void catch_up() {
    backlog_.drain([&](const Footprint& footprint, const Stamp& stamp) {
      note_stamped(footprint.first, footprint.end);
      record(footprint, stamp);
    });
  }

  void synchronise(const Footprint& footprint, const Strength& strength, Stamp stamp, std::uint32_t thread) {
    Area& area = *footprint.area;
    const std::uint64_t offset = footprint.offset(thread);
    const Scope scope =
        std::min(strength.scope, area.space == isa::Space::shared ? Scope::cluster : Scope::device);
    if (footprint.intent != Intent::write && footprint.op->operation().opcode != "red")
      order_.read(thread, {area.host + offset, footprint.bytes, scope, strength.acquires});
    stamp.time = order_.time();
    record({&area, offset, footprint.bytes}, stamp, thread);
    if (footprint.intent != Intent::read)
      order_.write(thread, {area.host + offset, footprint.bytes, scope, strength.releases});
  }

  [[gnu::flatten]] void record(const Footprint& footprint, const Stamp& stamp) {
    footprint.for_each_run([&](std::uint32_t thread, std::uint32_t count, std::uint64_t offset) {
      record({footprint.area, offset, std::uint64_t{count} * footprint.bytes}, stamp, thread);
    });
  }

  // The thread travels beside the stamp: to change a part of one and then copy it stalls the host.
  void record(const Span& span, const Stamp& stamp, std::uint32_t first_thread) {
    Area& area = *span.area;
    if (!area.accesses) [[unlikely]]
      add_shadow(area);
    area.accesses->for_each_cell(
        span.offset, span.bytes, [&](Cell& cell, std::uint64_t at, std::uint64_t size) {
          const std::uint32_t thread = first_thread + stamp.threads_before(at - span.offset);
          if (cell.next != nullptr || !(is_stale(area, cell.stamp) || takes_over(stamp, thread, cell.stamp)))
            return compare(area, cell, stamp.of(thread), at, size);
          cell.stamp = stamp;
          cell.stamp.thread = thread;
        });
  }
  [[gnu::noinline]] static void add_shadow(Area& area) {
    area.accesses = std::make_unique<Shadow>(area.bytes);
  }

  // Whether nothing can race with it any more. Shared memory's shadow serves one cluster after another.
  bool is_stale(const Area& area, const Stamp& stamp) const {
    if (stamp.time == 0) return true;
    return area.space == isa::Space::shared && (stamp.cta - first_of_cluster_ >= checker_.cluster_size ||
                                                (checker_.cluster_size == 1 && order_.precedes_all(stamp)));
  }
  // Whether all that would conflict with the earlier access conflicts with the later one too.
  static bool is_as_touchy(const Stamp& later, const Stamp& earlier) {
    return later.manner == earlier.manner || later.manner == Manner::of(true);
  }
  static bool takes_over(const Stamp& later, std::uint32_t thread, const Stamp& earlier) {
    return earlier.thread == thread && earlier.cta == later.cta && earlier.width == later.width &&
           earlier.queue == 0 && is_as_touchy(later, earlier);
  }

  // Reports the races between the two, and says whether the earlier precedes the later in all of the cell.
  bool judge(const Area& area, const Stamp& earlier, const Stamp& later, std::uint64_t at,
             std::uint64_t size) {
    if (order_.precedes_all(earlier)) return true;
    const bool conflicts = conflict(earlier, later, checker_.cluster_size);
    const std::uint64_t stride = std::min(size, std::uint64_t{1} << std::min(earlier.width, later.width));
    bool is_ordered = true;
    for (std::uint64_t part = 0; part < size; part += stride) {
      const Stamp one = earlier.at(part), other = later.at(part);
      if (order_.precedes(one, other.thread)) continue;
      if (!conflicts) return false;
      is_ordered = false;
      if (writes_the_same(area, one, other, at + part, stride)) continue;
      const std::vector<Op>& ops = cta.launch->code.ops;
      checker_.log.add(Finding::Kind::race, ops[other.op], ops[one.op], [&] {
        return describe_race(cta,
                             {one, other, area, at + part, order_.lacks_only_acquire(one, other.thread)});
      });
    }
    return is_ordered;
  }

  // The stamps that the new one makes needless go. If too many of its manner remain, so does the nearest.
  [[gnu::noinline]] void compare(Area& area, Cell& head, const Stamp& stamp, std::uint64_t at,
                                 std::uint64_t size) {
    Cell *vacant = nullptr, *nearest = nullptr;
    unsigned alike = 0, alike_in_warp = 0;
    const auto closeness = [&](const Stamp& other) {
      return share_warp(other, stamp) ? 2 : other.cta == stamp.cta ? 1 : 0;
    };
    for (Cell *cell = &head, *previous = nullptr; cell != nullptr; previous = cell, cell = cell->next) {
      const Stamp& other = cell->stamp;
      if (is_stale(area, other) || (judge(area, other, stamp, at, size) && is_as_touchy(stamp, other))) {
        if (vacant == nullptr) {
          vacant = cell;
        } else {
          area.accesses->remove_next(*previous);
          cell = previous;
        }
      } else if (other.manner == stamp.manner) {
        ++alike;
        alike_in_warp += closeness(other) == 2 ? 1 : 0;
        if (nearest == nullptr || closeness(other) >= closeness(nearest->stamp)) nearest = cell;
      }
    }
    if (vacant == nullptr && (alike >= checker_.witnesses || alike_in_warp >= 2)) vacant = nearest;
    if (vacant != nullptr) {
      vacant->stamp = stamp;
    } else {
      area.accesses->append(head, stamp);
    }
  }

  // One byte of what the store that is about to run writes for that thread.
  std::byte stored_byte(std::uint32_t thread, std::uint64_t offset) const {
    const lower::Step& step = *storing_->op->step;
    const std::uint64_t index = offset - storing_->offset(thread), element_bytes = step.access.element_bytes;
    return static_cast<std::byte>(cta.registers.get(step.sources[1 + index / element_bytes], thread) >>
                                  8 * (index % element_bytes));
  }

  // Stores of the same value do not race. What other instructions write is not known here, so one of those
  // gets the benefit of the doubt against itself.
  bool writes_the_same(const Area& area, const Stamp& earlier, const Stamp& later, std::uint64_t at,
                       std::uint64_t size) const {
    const lower::Step::Kind kind = cta.launch->code.ops[earlier.op].step->kind;
    if (kind == lower::Step::Kind::instruction)
      return earlier.op == later.op && earlier.manner == later.manner;
    if (storing_ == nullptr || kind != lower::Step::Kind::store) return false;
    const bool is_in_same_step =
        earlier.cta == later.cta && earlier.op == later.op && earlier.thread < later.thread &&
        (storing_->threads->lanes[earlier.thread / engine::warp_size] >> earlier.thread % engine::warp_size &
         1) != 0 &&
        storing_->offset(earlier.thread) == storing_->offset(later.thread);
    for (std::uint64_t offset = at; offset < at + size; ++offset) {
      const std::byte there = is_in_same_step ? stored_byte(earlier.thread, offset) : area.host[offset];
      if (there != stored_byte(later.thread, offset)) return false;
    }
    return true;
  }

  RaceChecker& checker_;
  Order order_;
  std::uint32_t first_of_cluster_ = 0;
  const Footprint* storing_ = nullptr;

  Backlog backlog_;
  bool defers_ = false;
  // The part of shared memory that has got stamps since the last barrier.
  std::uint64_t stamped_first_ = 0;
  std::uint64_t stamped_end_ = 0;
};

std::unique_ptr<CtaChecker> RaceChecker::watch(engine::Cta& cta) {
  return std::make_unique<CtaRaces>(cta, *this);
}

}  // namespace

std::unique_ptr<Checker> race_checker(const engine::Launch& launch, FindingLog& log) {
  return std::make_unique<RaceChecker>(launch, log);
}

}  // namespace ptxemu::checkers
