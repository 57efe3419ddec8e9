#include "checkers/watch.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "checkers/areas.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Op;

struct Watch final : engine::Observer {
  Watch(const WatchedKernel& of, const engine::Launch& launch, std::span<const std::unique_ptr<Checker>> by,
        WrittenMemory* written)
      : kernel(of), checkers(by), areas(launch, of.provenance, written) {}

  std::unique_ptr<engine::CtaObserver> observe_ctas() override;

  const WatchedKernel& kernel;
  std::span<const std::unique_ptr<Checker>> checkers;
  GlobalAreas areas;
};

// Passes each event of a CTA on to all checkers.
class CtaWatch final : public engine::CtaObserver, CtaAreas::Visitor {
 public:
  explicit CtaWatch(Watch& watch)
      : areas(watch.areas),
        watch_(watch),
        ops_(watch.kernel.code.ops.data()),
        handlers_(watch.kernel.handlers.data()) {}

  static CtaWatch& of(const engine::Cta& cta) { return static_cast<CtaWatch&>(*cta.observer); }

  static const Op* run_if_alert(engine::Cta& cta, const Op* op) {
    CtaWatch& self = of(cta);
    return self.alert_ ? run(cta, op) : self.handler(op)(cta, op);
  }
  static const Op* run(engine::Cta& cta, const Op* op) {
    CtaWatch& self = of(cta);
    self.tell(&CtaChecker::before, *op);
    return self.conclude(*op, self.handler(op)(cta, op));
  }
  static const Op* run_access(engine::Cta& cta, const Op* op) {
    CtaWatch& self = of(cta);
    if (!self.alert_) {
      if (!self.minds_settled_loads_ && self.areas.last_loaded_settled_memory(*op))
        return self.load_unseen(cta, op);
      self.areas.visit(*op, self);
      self.update_alert();
      return self.handler(op)(cta, op);
    }
    self.tell(&CtaChecker::before, *op);
    self.areas.visit(*op, self);
    return self.conclude(*op, self.handler(op)(cta, op));
  }
  static const Op* run_heap_call(engine::Cta& cta, const Op* op) {
    std::vector<std::pair<std::uint32_t, std::uint64_t>> calls;
    cta.active().for_each(
        [&](std::uint32_t thread) { calls.emplace_back(thread, cta.registers.get(op->sources[0], thread)); });
    const Op* const next = run(cta, op);
    GlobalAreas& heap = of(cta).watch_.areas;
    for (const auto& [thread, argument] : calls) {
      if (op->step->service == lower::Service::free) {
        heap.remove_malloc_block(argument);
      } else if (const std::uint64_t block = cta.registers.get(op->result, thread); block != 0) {
        heap.add_malloc_block(block, argument);
      }
    }
    return next;
  }

  void begin(engine::Cta& cta) override {
    areas.begin(cta);
    if (checkers_.empty()) {
      for (const auto& checker : watch_.checkers)
        minds_settled_loads_ |= checkers_.emplace_back(checker->watch(cta))->minds_settled_loads;
    }
    tell(&CtaChecker::begin);
    update_alert();
  }

  void access(const Op& op, std::uint32_t thread, const engine::Request& request,
              std::optional<engine::Phase> until) override {
    tell_access(op, thread, request, request.intent, until);
  }
  void copy(const Op& op, std::uint32_t thread, const engine::Request& to, const engine::Request& from,
            std::optional<engine::Phase> until) override {
    const Span source = tell_access(op, thread, from, engine::Intent::read, until);
    const Span destination = tell_access(op, thread, to, engine::Intent::write, until);
    if (source.area != nullptr && destination.area != nullptr) tell(&CtaChecker::copy, destination, source);
  }
  void release(std::uint32_t warp, std::uint32_t lanes, engine::Phase into) override {
    tell(&CtaChecker::release, warp, lanes, into);
  }
  void acquire(std::uint32_t warp, std::uint32_t lanes, engine::Phase from) override {
    tell(&CtaChecker::acquire, warp, lanes, from);
  }
  void forward(engine::Phase from, engine::Phase into) override { tell(&CtaChecker::forward, from, into); }
  void arrive_at_barrier(std::uint32_t name, std::uint32_t warp) override {
    tell(&CtaChecker::arrive_at_barrier, name, warp);
  }
  void leave_barrier(std::uint32_t name, const engine::Mask& threads) override {
    tell(&CtaChecker::leave_barrier, name, threads);
  }
  void meet(const engine::Team& team) override {
    tell(&CtaChecker::meet, team);
    update_alert();
  }

  CtaAreas areas;

 private:
  template <class Event, class... Arguments>
  void tell(Event event, const Arguments&... arguments) {
    for (const auto& checker : checkers_) (*checker.*event)(arguments...);
  }
  Span tell_access(const Op& op, std::uint32_t thread, engine::Request request, engine::Intent intent,
                   const std::optional<engine::Phase>& until) {
    request.intent = intent;
    const Span span = areas.find(thread, request);
    if (span.area != nullptr) tell(&CtaChecker::access, op, thread, span, intent, until);
    return span;
  }
  void touch(const Footprint& footprint) override {
    if (footprint.intent != engine::Intent::read) footprint.area->read_only = false;
    for (const auto& checker : checkers_) checker->touch(footprint);
  }

  engine::Handler* handler(const Op* op) const { return handlers_[op - ops_]; }
  // The checkers hear of it, afterwards, only if it has left the region that it had cached.
  const Op* load_unseen(engine::Cta& cta, const Op* op) {
    const std::uint32_t lookups = cta.lookups;
    const Op* const next = handler(op)(cta, op);
    if (cta.lookups != lookups) {
      areas.visit(*op, *this);
      update_alert();
    }
    return next;
  }
  const Op* conclude(const Op& op, const Op* next) {
    tell(&CtaChecker::after, op, next);
    update_alert();
    return next;
  }
  void update_alert() {
    alert_ = false;
    for (const auto& checker : checkers_) alert_ |= checker->alert;
    if (alert_ && !watch_.kernel.watches_every_op) watch_.kernel.watch_every_op();
  }

  Watch& watch_;
  const Op* ops_;
  engine::Handler* const* handlers_;
  boost::container::small_vector<std::unique_ptr<CtaChecker>, 4> checkers_;
  bool alert_ = false;
  bool minds_settled_loads_ = false;
};

std::unique_ptr<engine::CtaObserver> Watch::observe_ctas() { return std::make_unique<CtaWatch>(*this); }

// Null for a step that matters only to an alert checker.
engine::Handler* watching_handler(const lower::Step& step) {
  using Kind = lower::Step::Kind;
  if (step.kind == Kind::load || step.kind == Kind::store || step.kind == Kind::atomic)
    return CtaWatch::run_access;
  if (step.kind == Kind::service &&
      (step.service == lower::Service::malloc || step.service == lower::Service::free))
    return CtaWatch::run_heap_call;
  if (step.kind != Kind::instruction) return nullptr;
  const std::string& opcode = step.form->operation->opcode;
  const bool orders = opcode == "bar" || opcode == "barrier" || opcode == "fence" || opcode == "membar";
  return orders ? CtaWatch::run : nullptr;
}

}  // namespace

CtaAreas& areas_of(const engine::Cta& cta) { return CtaWatch::of(cta).areas; }

WatchedKernel::WatchedKernel(lower::Program program, int device, engine::Mode mode)
    : code(std::move(program), device, mode), provenance(code.program) {
  for (Op& op : code.ops) {
    handlers.push_back(op.run);
    if (engine::Handler* const watching = watching_handler(*op.step)) op.run = watching;
  }
}

void WatchedKernel::watch_every_op() const {
  for (Op& op : code.ops) {
    if (op.run == handlers[code.index_of(&op)]) op.run = CtaWatch::run_if_alert;
  }
  watches_every_op = true;
}

LaunchResult run_watched(engine::Engine& engine, const WatchedKernel& kernel, engine::Launch launch,
                         std::span<const std::unique_ptr<Checker>> checkers, WrittenMemory* written) {
  Watch watch(kernel, launch, checkers, written);
  launch.observer = &watch;
  LaunchResult result = engine.run(launch);
  for (const auto& checker : checkers) checker->finish(result);
  return result;
}

}  // namespace ptxemu::checkers
