#include "engine/ops/async/mbarrier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/ops/async/async.hpp"
#include "engine/ops/async/transfer.hpp"
#include "engine/run/hangs.hpp"
#include "engine/state/fault.hpp"
#include "engine/state/lane_values.hpp"
#include "engine/watch/watch.hpp"
#include "report/text.hpp"

namespace ptxemu::engine {
namespace {

using semantics::Mbarrier;
using Reach = MbarrierAt::Reach;

std::optional<Mbarrier> mbarrier_in(const std::byte* host) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, host, sizeof bits);
  return Mbarrier::of(bits);
}

// Calls `visit` with each active thread, its mbarrier, and its second source or else 1.
template <class Visit>
void for_each_mbarrier(Cta& cta, const Op& op, Reach reach, Visit visit) {
  const isa::Space space = op.operation().space();
  const bool has_operand = op.step->sources.size() > 1;
  const LaneValues addresses(cta, op.sources[0]), operands(cta, op.sources[has_operand ? 1 : 0]);
  cta.active().for_each([&](std::uint32_t thread) {
    visit(thread, MbarrierAt(cta, op, thread, space, addresses[thread], reach),
          has_operand ? operands[thread] : 1);
  });
}

// The same for each set of a warp's active lanes that agree in both: `visit(warp, lanes, mbarrier, operand)`.
template <class Visit>
void for_each_party(Cta& cta, const Op& op, Reach reach, Visit visit) {
  const bool has_operand = op.step->sources.size() > 1;
  const Slot operand_slot = op.sources[has_operand ? 1 : 0];
  const LaneValues addresses(cta, op.sources[0]), operands(cta, operand_slot);
  const bool is_uniform = cta.registers[op.sources[0]].shape == Shape::uniform &&
                          cta.registers[operand_slot].shape == Shape::uniform;
  for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
    for (std::uint32_t left = cta.active().lanes[warp]; left != 0;) {
      const std::uint32_t thread = warp * warp_size + lowest_bit(left);
      const std::uint64_t address = addresses[thread], operand = operands[thread];
      std::uint32_t alike = left;
      for_each_bit(is_uniform ? 0 : left, [&](std::uint32_t lane) {
        const std::uint32_t other = warp * warp_size + lane;
        if (addresses[other] != address || operands[other] != operand) alike &= ~(1U << lane);
      });
      left &= ~alike;
      visit(warp, alike, MbarrierAt(cta, op, thread, op.operation().space(), address, reach, alike),
            has_operand ? operand : 1);
    }
  });
}

const Op* initialise_mbarrier(Cta& cta, const Op* op) {
  for_each_mbarrier(
      cta, *op, Reach::own_cta,
      [](std::uint32_t, const MbarrierAt& barrier, std::uint64_t count) { barrier.initialise(count); });
  return op + 1;
}

const Op* invalidate_mbarrier(Cta& cta, const Op* op) {
  for_each_mbarrier(cta, *op, Reach::own_cta,
                    [](std::uint32_t, const MbarrierAt& barrier, std::uint64_t) { barrier.invalidate(); });
  return op + 1;
}

struct ArrivalForm {
  bool arrives = false, drops = false, must_not_complete = false;
  int bytes_sign = 0;  // If it is not 0, the operand counts bytes and not arrivals.
};

const Op* change_mbarrier(Cta& cta, const Op* op) {
  const ArrivalForm& form = op->kept<ArrivalForm>();
  const auto change = [&](std::uint32_t warp, std::uint32_t lanes, const MbarrierAt& barrier,
                          std::uint64_t operand) {
    const auto arrivals = static_cast<std::uint32_t>(!form.arrives ? 0 : form.bytes_sign != 0 ? 1 : operand);
    std::uint32_t in_phase = 0;  // Those that count towards one phase release together.
    for_each_bit(lanes, [&](std::uint32_t lane) {
      const std::uint32_t thread = warp * warp_size + lane;
      const Mbarrier before = barrier.value();
      const bool ends_phase = barrier.apply(
          {arrivals, form.drops ? arrivals : 0, form.bytes_sign * static_cast<std::int64_t>(operand)});
      if (form.must_not_complete && ends_phase) {
        fail(cta, *op, thread, Finding::Kind::barrier,
             "an arrival with .noComplete ends the mbarrier's phase");
      }
      if (form.arrives) cta.registers.set(op->result, thread, before.bits());
      if (!form.arrives && form.bytes_sign > 0) return;
      in_phase |= 1U << lane;
      if (ends_phase || lanes >> lane == 1) barrier.release(std::exchange(in_phase, 0), ends_phase);
    });
  };
  for_each_party(cta, *op, Reach::cluster, change);
  return op + 1;
}

// The copies are over already. Without .noinc, the arrival is one that the instruction has just asked for.
const Op* arrive_after_copies(Cta& cta, const Op* op) {
  for_each_mbarrier(
      cta, *op, Reach::own_cta, [&](std::uint32_t thread, const MbarrierAt& barrier, std::uint64_t) {
        if (cta.watch)
          cta.watch->tell(&CtaObserver::forward, open_group(cta, thread, &AsyncState::Groups::copies),
                          barrier.phase());
        barrier.signal({.arrivals = op->constant});
      });
  return op + 1;
}

void note_poll(Cta& cta, const Op* op, const MbarrierAt& barrier, std::uint32_t warp, std::uint32_t lanes) {
  auto& polls = cta.async.polls;
  if (polls.empty() || polls.back().op != op || polls.back().barrier != barrier.host()) {
    polls.push_back({op, barrier.host(), {}});
  }
  polls.back().threads.add(warp, lanes);
  // Nothing can change until others have run, so the loop yields at the end of this trip.
  cta.poll();
  cta.pace.budget = 0;
}

void forget_polls(Cta& cta) {
  for (AsyncState::Poll& poll : cta.async.polls) {
    for_each_bit(poll.threads.warps & cta.active().warps, [&](std::uint32_t warp) {
      poll.threads.remove(warp, poll.threads.lanes[warp] & cta.active().lanes[warp]);
    });
  }
  std::erase_if(cta.async.polls, [](const AsyncState::Poll& poll) { return poll.threads.empty(); });
}

// try_wait gives up at once, as it may. The op's constant is 1 if it names a parity and not a state.
const Op* test_mbarrier(Cta& cta, const Op* op) {
  forget_polls(cta);
  auto* const answers = reinterpret_cast<std::uint32_t*>(cta.registers.modify(op->result));
  const auto test = [&](std::uint32_t warp, std::uint32_t lanes, const MbarrierAt& barrier,
                        std::uint64_t phase) {
    if (!barrier.value().is_over(op->constant != 0 ? (phase & 1) != 0 : Mbarrier::fields_of(phase).parity)) {
      answers[warp] &= ~lanes;
      return note_poll(cta, op, barrier, warp, lanes);
    }
    answers[warp] |= lanes;
    if (cta.watch && barrier.has_ended_a_phase()) {
      cta.watch->tell(op->step->effects().acquires ? &CtaObserver::acquire : &CtaObserver::acquire_relaxed,
                      warp, lanes, Phase{barrier.host(), barrier.phase().number - 1});
    }
  };
  for_each_party(cta, *op, Reach::own_cta, test);
  return op + 1;
}

const Op* count_pending(Cta& cta, const Op* op) {
  cta.active().for_each([&](std::uint32_t thread) {
    cta.registers.set(op->result, thread,
                      Mbarrier::fields_of(cta.registers.get(op->sources[0], thread)).pending);
  });
  return op + 1;
}

std::string name_of_mbarrier(const Cta& cta, const std::byte* host) {
  const auto offset = static_cast<std::uint64_t>(host - cta.storage.shared.data());
  for (const lower::Extent& extent : cta.launch->code.program.storage.shared) {
    if (extent.variable == nullptr || offset - extent.offset >= extent_bytes(cta, isa::Space::shared, extent))
      continue;
    const std::string name = fmt::format("the mbarrier at `{}`", demangle(extent.variable->name));
    return offset == extent.offset ? name : fmt::format("{} + {}", name, offset - extent.offset);
  }
  return "an mbarrier";
}

std::string state_of_mbarrier(const Cta& cta, const std::byte* host) {
  const auto barrier = mbarrier_in(host);
  const auto count = cta.async.phases.find(host);
  if (!barrier || count == cta.async.phases.end()) return "which has been overwritten";
  const std::int64_t wrapped = barrier->pending > barrier->expected ? Mbarrier::largest_count + 1 : 0;
  const std::int64_t pending = barrier->pending - wrapped;
  return fmt::format("in phase {} with {} of {} and {} bytes pending{}",
                     count->second.ended - count->second.ended_before_init, pending,
                     counted(barrier->expected, "arrival"), barrier->bytes,
                     pending < 0 || barrier->bytes < 0 ? ": more came than it expected" : "");
}

}  // namespace

MbarrierAt::MbarrierAt(Cta& cta, const Op& op, std::uint32_t thread, isa::Space space, std::uint64_t address,
                       Reach reach, std::uint32_t others)
    : cta_(cta), op_(op), thread_(thread) {
  const Bytes found = locate_shared(cta, op, thread, {space, address, 8, 8, Intent::update});
  host_ = found.host;
  owner_ =
      cta.place.cluster[resolve(cta, found.request.space, found.request.address).owner->place.rank].get();
  if (reach == Reach::own_cta && owner_ != &cta) {
    fail(cta, op, thread, Finding::Kind::out_of_bounds, "use of another block's mbarrier",
         {fmt::format("it belongs to block {}, and other blocks can only arrive at it or count its bytes",
                      to_text(owner_->place.position))});
  }
  if (!cta.watch) return;
  cta.watch->tell(&CtaObserver::use_mbarrier,
                  MbarrierUse{&op, cta.launch->code.index_of(&op), thread / warp_size,
                              others | 1U << thread % warp_size, &owner_->watch->areas.shared(), host_});
}

void MbarrierAt::store(std::uint64_t bits) const {
  cta_.pace.progressed |= std::memcmp(host_, &bits, sizeof bits) != 0;
  std::memcpy(host_, &bits, sizeof bits);
}

void MbarrierAt::initialise(std::uint64_t arrivals) const {
  if (arrivals == 0 || arrivals > Mbarrier::largest_count) {
    fail(cta_, op_, thread_, Finding::Kind::barrier,
         fmt::format("an mbarrier cannot expect {} arrivals", arrivals),
         {fmt::format("its count must be from 1 to {}", with_commas(Mbarrier::largest_count))});
  }
  store(Mbarrier(arrivals).bits());
  count().ended_before_init = count().ended;
}

void MbarrierAt::invalidate() const { store(0); }

Mbarrier MbarrierAt::value() const {
  const auto barrier = mbarrier_in(host_);
  if (!barrier) {
    fail(cta_, op_, thread_, Finding::Kind::barrier, "use of an mbarrier that is not initialised",
         {fmt::format(
             "{} of block {} has had no mbarrier.init yet, or has since been invalidated or overwritten",
             name_of_mbarrier(*owner_, host_), to_text(owner_->place.position))});
  }
  return *barrier;
}

bool MbarrierAt::apply(const Mbarrier::Change& change) const {
  Mbarrier barrier = value();
  const bool ends_phase = barrier.apply(change);
  if (ends_phase) ++count().ended;
  store(barrier.bits());
  return ends_phase;
}

void MbarrierAt::release(std::uint32_t lanes, bool has_ended) const {
  if (!cta_.watch) return;
  const Phase into{host_, count().ended - (has_ended ? 1 : 0)};
  if (op_.step->is(isa::Family::mbarrier) && !op_.step->effects().releases) {
    cta_.watch->tell(&CtaObserver::release_relaxed, thread_ / warp_size, lanes, into,
                     owner_ == &cta_ ? isa::Scope::cta : isa::Scope::cluster);
  } else {
    cta_.watch->tell(&CtaObserver::release, thread_ / warp_size, lanes, into);
  }
}

std::uint32_t describe_mbarrier_waits(const Cta& cta, const Mask& threads,
                                      std::vector<Finding::Related>& table) {
  std::uint32_t described = 0;
  for (const AsyncState::Poll& poll : cta.async.polls) {
    Mask waiting;
    for_each_bit(poll.threads.warps, [&](std::uint32_t warp) {
      waiting.add(warp, poll.threads.lanes[warp] & threads.lanes[warp]);
    });
    if (waiting.empty()) continue;
    described += waiting.threads;
    table.push_back({fmt::format("{}: waiting for {}, {}", describe_threads(cta, waiting),
                                 name_of_mbarrier(cta, poll.barrier), state_of_mbarrier(cta, poll.barrier)),
                     place_of(cta.launch->code.program, *poll.op->step)});
  }
  return described;
}

Handler* bind_copy_arrival(Op& op, Binding& binding) {
  binding.touches_memory(op);
  op.constant = op.operation().has("noinc") ? 1 : 0;
  return arrive_after_copies;
}

Handler* bind_mbarrier(Op& op, Binding& binding) {
  const isa::Operation& operation = op.operation();

  if (operation.has("pending_count")) return count_pending;
  binding.touches_memory(op);
  if (operation.has("init")) return initialise_mbarrier;
  if (operation.has("inval")) return invalidate_mbarrier;
  if (operation.effects.waits) {
    op.constant = operation.has("parity") ? 1 : 0;
    binding.polls();
    return test_mbarrier;
  }
  op.keep(ArrivalForm{.arrives = operation.has("arrive") || operation.has("arrive_drop"),
                      .drops = operation.has("arrive_drop"),
                      .must_not_complete = operation.has("noComplete"),
                      .bytes_sign = int{operation.has("expect_tx")} - int{operation.has("complete_tx")}});
  return change_mbarrier;
}

}  // namespace ptxemu::engine
