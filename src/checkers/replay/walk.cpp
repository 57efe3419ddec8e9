#include "checkers/replay/walk.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/state/fault.hpp"
#include "semantics/float_format.hpp"

namespace ptxemu::checkers::replay {
namespace {

// Where the watched bytes begin in the area. None if they lie elsewhere.
std::optional<std::uint64_t> offset_in(const Area& area, const Watched& watched) {
  const auto address = static_cast<std::uint64_t>(watched.address);
  if (area.space == isa::Space::global)
    return area.allocation.holds(address, 1) ? std::optional(address - area.allocation.address)
                                             : std::nullopt;
  if (area.owner->place.index != watched.owner.block ||
      engine::resolve(*area.owner, isa::Space::generic, address).space != area.space)
    return std::nullopt;
  const auto region = engine::find_region(*area.owner, {.address = address, .bytes = 1});
  if (!region) return std::nullopt;
  return region->host + region->copy_offset(watched.owner.thread) + (address - region->address) - area.host;
}

// The type of the numbers that the step gives, each by itself. A move only passes one on, or is a constant
// that may never be chosen.
isa::Type number_type(const lower::Step& step) {
  using isa::Type;
  if (step.origin == nullptr || step.form == nullptr || step.results.empty()) return Type::none;
  if (step.kind == lower::Step::Kind::instruction && step.origin->operation->is(isa::Family::move))
    return Type::none;
  const auto& operands = step.form->operands;
  if (operands.empty() || operands[0].values.empty()) return Type::none;
  return operands[0].values[0].type;
}

bool holds_nan(std::uint64_t bits, isa::Type type) {
  using enum isa::Type;
  const isa::Type half = type == f16x2 ? f16 : type == bf16x2 ? bf16 : type == f32x2 ? f32 : none;
  if (half != none) return holds_nan(bits, half) || holds_nan(bits >> isa::bits(half), half);
  return (type == f16 || type == bf16 || type == f32 || type == f64) &&
         std::isnan(semantics::decode_wide(*semantics::format_of(type),
                                           semantics::extend(bits, isa::bits(type), false)));
}

}  // namespace

class Walk::Walker final : public Resident {
 public:
  Walker(engine::Cta& watched, Walk& walk) : Resident(watched, walk.subject_, walk.steps_), walk_(walk) {
    minds_settled_loads = false;
  }
  ~Walker() override { walk_.residents_.erase(&cta); }
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;

  void begin() override {
    start_following();
    walk_.residents_[&cta] = this;
  }
  void before(const engine::Op& op) override {
    if (const std::optional<Moment> moment = count(op)) {
      next = &op;
      walk_.leader_ = {cta.place.index, cta.active().first_thread()};
      walk_.reach(*moment, {subject.statement_of(*op.step), cta.place.index, cta.active().lanes});
      next = nullptr;
    }
    note_before(op);
  }
  void touch(const Footprint& footprint) override {
    if (footprint.intent != engine::Intent::read && walk_.may_note()) walk_.note_store(*this, footprint);
  }
  void after(const engine::Op& op, const engine::Op* following) override {
    note_after(op);
    if (walk_.may_note() && walk_.search_.goal->nan && following == &op + 1) walk_.note_nan(*this, op);
  }

 private:
  Walk& walk_;
};

class Walk::Guide final : public Observer {
 public:
  explicit Guide(Walk& walk) : walk_(walk) {}
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    return std::make_unique<Walker>(cta, walk_);
  }

 private:
  Walk& walk_;
};

Walk::Walk(Subject& subject, Epochs epochs, memory::Journal& journal)
    : subject_(subject),
      part_(subject, subject.slow, epochs),
      rerun_(subject, part_.launch, journal, std::make_unique<Guide>(*this)),
      now_{epochs.first} {
  part_.launch.may_batch = false;
  execution_.emplace(subject.one_thread, part_.launch);
}

Walk::~Walk() {
  is_abandoned_ = true;
  if (!worker_.joinable()) return;
  if (!has_ended()) hand_over(true);
  worker_.join();
}

void Walk::hand_over(bool to_worker) {
  std::unique_lock lock(mutex_);
  is_workers_turn_ = to_worker;
  if (!worker_.joinable()) worker_ = std::thread(&Walk::work, this);
  turn_changed_.notify_one();
  turn_changed_.wait(lock, [&] { return is_workers_turn_ != to_worker; });
}

// One that is blocked is not given up, so that its CTAs stay as they are.
void Walk::work() {
  try {
    while (execution_->advance() == queue::Progress::working) {
    }
    execution_->finish();
  } catch (...) {
    failure_ = std::current_exception();
  }
  now_.step = past_all_steps;
  const std::lock_guard lock(mutex_);
  is_workers_turn_ = false;
  turn_changed_.notify_one();
}

std::optional<Hit> Walk::run(const Search& search) {
  if (has_ended() || now_ >= search.limit) return std::nullopt;
  search_ = search;
  hit_.reset();
  hand_over(true);
  if (failure_) std::rethrow_exception(failure_);
  if (std::exchange(is_interrupted_, false)) throw Interrupted{};
  if (hit_ && hit_->stop.reason == Stop::Reason::store && !search.wants_last) hit_->moment = now_;
  return hit_;
}

void Walk::reach(Moment moment, const Turn& turn) {
  now_ = moment;
  const Goal* const goal = search_.goal;
  const bool is_wanted = search_.wants_last ? moment < search_.limit : !hit_;
  if (goal != nullptr && goal->test && moment > search_.after && is_wanted) {
    if (const auto thread = goal->test(turn)) hit_ = {moment, {Stop::Reason::test, {turn.block, *thread}}};
  }
  if (moment < search_.limit && (!hit_ || search_.wants_last)) {
    is_interrupted_ = subject_.must_stop();
    if (!is_interrupted_) return;
  }
  hand_over(false);
  if (is_abandoned_) throw engine::Restart{};
}

// Whether what the running step does can be a hit.
bool Walk::may_note() const {
  return search_.goal != nullptr && now_ >= search_.after && (!hit_ || search_.wants_last);
}

void Walk::note_store(const Walker& walker, const Footprint& footprint) {
  const std::vector<Watched>& stores = search_.goal->stores;
  for (std::size_t index = 0; index < stores.size(); ++index) {
    const std::optional<std::uint64_t> first = offset_in(*footprint.area, stores[index]);
    if (!first) continue;
    footprint.threads->for_each([&](std::uint32_t thread) {
      const std::uint64_t at = footprint.offset(thread);
      if (at >= *first + stores[index].bytes || *first >= at + footprint.bytes) return;
      hit_ = {now_,
              {Stop::Reason::store,
               {walker.cta.place.index, thread},
               subject_.statement_of(*footprint.op->step),
               index}};
    });
  }
}

void Walk::note_nan(const Walker& walker, const engine::Op& op) {
  const isa::Type type = number_type(*op.step);
  if (isa::kind(type) != isa::TypeKind::floating) return;
  walker.cta.active().for_each([&](std::uint32_t thread) {
    const auto is_nan = [&](lower::Slot slot) {
      return holds_nan(walker.cta.registers.get(slot, thread), type);
    };
    if (!hit_ && std::ranges::any_of(op.step->results, is_nan))
      hit_ = {now_, {Stop::Reason::nan, {walker.cta.place.index, thread}}};
  });
}

const Resident* Walk::resident(std::uint64_t block) const {
  const auto found =
      std::ranges::find(residents_, block, [](const auto& entry) { return entry.first->place.index; });
  return found != residents_.end() ? found->second : nullptr;
}

}  // namespace ptxemu::checkers::replay
