// Follows bits that nothing wrote through slots and memory, and reports them where they matter. A value that
// is shuffled from a lane that took no part is followed likewise. A taint's origin is the op that loaded or
// shuffled it.
#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_map>

#include "checkers/taint/follower.hpp"
#include "checkers/uninitialized/marks.hpp"
#include "checkers/uninitialized/probe.hpp"
#include "checkers/uninitialized/tensor_gaps.hpp"
#include "engine/run/finding_log.hpp"
#include "engine/state/fault.hpp"
#include "semantics/scalar_types.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Intent;
using engine::Op;
using semantics::matrix::Cell;
using semantics::matrix::TensorMove;
using StepKind = lower::Step::Kind;
using Use = Taint::Use;

constexpr const char* goes_into_memory = "goes into what is stored";

bool is_masked_copy(const lower::Step& step) {
  return step.is(isa::Family::bulk_copy) && step.form->operation->has("cp_mask");
}

// One for each host thread.
struct UninitializedChecker {
  explicit UninitializedChecker(const engine::Launch& launch)
      : rules(launch), trims_tiles(std::ranges::any_of(launch.code.program.steps, is_masked_copy)) {}

  TaintRules rules;
  // It computes whole tiles in shared memory, and copies out only the bytes that count.
  bool trims_tiles;
  std::map<const Op*, std::string>
      first_gaps;                      // Where each op first found unwritten bytes; empty if it strayed.
  std::set<std::uint32_t> swap_seeds;  // Loads of a word that a swap has then set a part of.
};

class CtaUninitialized final : public TaintFollower {
 public:
  CtaUninitialized(engine::Cta& watched, UninitializedChecker& checker)
      : TaintFollower(watched, checker.rules), checker_(checker), marks_(watched) {}

  void begin() override {
    TaintFollower::begin();
    marks_.forget();
    if (!kept_.empty()) kept_.clear();
  }

  void touch(const Footprint& footprint) override {
    const lower::Step& step = *footprint.op->step;
    if (footprint.intent == Intent::write) return write(footprint);
    if (step.kind == StepKind::atomic) return update(footprint);
    if (footprint.intent == Intent::update) return reduce(footprint);
    // What a copy reads counts where it is written.
    if (step.kind == StepKind::instruction && !engine::is_opaque(step))
      return marks_.for_each_gap(footprint, [](auto...) {});
    marks_.for_each_gap(footprint, [&](std::uint32_t thread, std::uint64_t offset) {
      if (step.kind == StepKind::load) return load(footprint, thread, offset);
      const Taint taint = taint_at(footprint, offset, footprint.bytes);
      if (step.kind == StepKind::service) return report(*footprint.op, thread, taint, "is printed");
      spans_.push_back({footprint.area, offset, footprint.bytes});
      if (!read_ || taint.use > read_.use) read_ = taint;
    });
    update_alert();
  }

  void load_astray(const Op& op, std::uint32_t thread) override {
    if (op.step->kind != StepKind::load) return;
    checker_.first_gaps.try_emplace(&op);
    const auto spoil = [&](std::uint32_t its) {
      for (const lower::Slot result : op.step->results)
        taints.set(result, its, {UINT64_MAX, code.index_of(&op), Use::computed});
    };
    // One look at memory serves all threads that share the address.
    if (cta.registers[op.sources[0]].shape == engine::Shape::uniform) {
      cta.active().for_each(spoil);
    } else {
      spoil(thread);
    }
    update_alert();
  }

  void ran_opaque(const Op& op, const engine::Mask& threads, const std::function<void()>& repeat) override {
    const bool has_tainted_source =
        alert && std::ranges::any_of(op.step->sources, [&](lower::Slot slot) { return taints.any(slot); });
    if (!has_tainted_source && !read_) {
      clear_results(op, threads);
    } else if (const Probe probe(cta, op, threads, taints, repeat); !op.step->effects().writes) {
      taint_results(op, threads, probe);
    } else if (probe.data_taint()) {
      store_opaquely(op, probe);
    }
    spans_.clear();
    read_ = {};
    update_alert();
  }

  // All that tensor memory holds counts as a part of a product.
  void moved_tensor(const Op& op, std::uint32_t warp, const TensorMove& move, Cell origin) override {
    const bool loads = op.step->effects().reads.has_value();
    if (loads && !has_gaps(cta.tensor, move, origin)) return;
    for (unsigned index = 0; index < move.registers; ++index) {
      const Cell first = origin + move.of_register(index);
      const lower::Slot slot = loads ? op.step->results[index]
                                     : op.step->sources[op.step->sources.size() - move.registers + index];
      if (!loads && taints.lanes(slot, warp) == 0) continue;
      for (std::uint32_t lane = 0; lane < engine::warp_size; ++lane) {
        const std::uint32_t thread = warp * engine::warp_size + lane;
        const Cell cell = first + move.of_thread(lane);
        if (!loads) {
          set_gaps(cta.tensor, move, cell, taints.get(slot, thread).bits);
        } else if (const std::uint64_t bits = gap_bits(cta.tensor, move, cell); bits != 0) {
          if (std::string& gap = checker_.first_gaps[&op]; gap.empty())
            gap = fmt::format("column {} of lane {} of tensor memory, or at what went into it", cell.column,
                              cell.row);
          taints.set(slot, thread, {bits, code.index_of(&op), Use::product});
          // That of .red.
          if (op.step->results.size() > move.registers)
            taints.set(op.step->results.back(), thread, {UINT32_MAX, code.index_of(&op), Use::product});
        }
      }
    }
    update_alert();
  }

 private:
  Taint from_absent_lane(const Op& shuffle) const override {
    return {UINT32_MAX, code.index_of(&shuffle), Use::computed};
  }

  void use(const Op& op, std::uint32_t thread, std::size_t source, Taint taint, Sink sink) override {
    if (sink == Sink::address) return report(op, thread, taint, "is used as an address");
    if (sink == Sink::barrier) return report(op, thread, taint, "is given to a barrier");
    if (sink == Sink::runtime)
      return report(op, thread, taint,
                    op.step->kind == StepKind::instruction ? "is given to a copy or an mbarrier"
                                                           : "is given to the runtime");
    if (sink == Sink::branch && !checker_.swap_seeds.contains(taint.origin))
      return report(op, thread, taint, "decides a branch");
    if (sink != Sink::atomic) return;
    // To set a byte, a swap gives back the rest of the word as it found it.
    if (!op.step->access.is_checked_swap || !code.ops[taint.origin].step->access.may_overhang ||
        taint.use > Use::masked)
      return report(op, thread, taint, "goes into an atomic");
    if (source == 1) seeded_.insert(thread);
    checker_.swap_seeds.insert(taint.origin);
  }

  void report(const Op& op, std::uint32_t thread, Taint taint, const char* how) {
    const Op& origin = code.ops[taint.origin];
    if (origin.step->is(isa::Family::shuffle)) {
      return engine::fail_unless_allowed(cta, Finding::Kind::barrier, origin, op, [&] {
        Finding finding = engine::make_finding(cta, origin, thread, Finding::Kind::barrier,
                                               "use of a value shuffled from a lane that took no part");
        finding.notes = {"that lane has exited, does not exist or is not in the member mask"};
        finding.related = {{fmt::format("the value {} here", how), engine::place_of(code.program, *op.step)}};
        return finding;
      });
    }
    cta.launch->log->add(cta, Finding::Kind::uninitialized, op, origin, [&] {
      Finding finding = engine::make_finding(cta, op, thread, Finding::Kind::uninitialized,
                                             fmt::format("an uninitialised value {}", how));
      const std::string& gap = checker_.first_gaps[&origin];
      if (&origin == &op) {
        finding.notes = {"nothing has written " + gap};
      } else {
        finding.related = {{gap.empty()
                                ? "it comes from this load, which is out of bounds: that is suppressed only "
                                  "while the value is dropped"
                                : "it comes from this load, which first found nothing written at " + gap,
                            engine::place_of(code.program, *origin.step)}};
      }
      return finding;
    });
  }

  // The origin and the use of the first gap among those bytes.
  Taint taint_at(const Footprint& footprint, std::uint64_t offset, std::uint64_t bytes) {
    const Area& area = *footprint.area;
    std::uint64_t gap = offset;
    while (gap + 1 < offset + bytes && area.written->all(gap, 1)) ++gap;
    if (const auto kept = kept_.find(area.host + gap); kept != kept_.end()) return kept->second;
    if (std::string& first = checker_.first_gaps[footprint.op]; first.empty())
      first = describe(cta, area, gap, footprint.local);
    return {UINT64_MAX, code.index_of(footprint.op)};
  }

  void load(const Footprint& footprint, std::uint32_t thread, std::uint64_t offset) {
    const lower::Step& step = *footprint.op->step;
    const unsigned size = std::min<unsigned>(step.access.element_bytes, footprint.bytes);
    // It is after a part of the word, and the rest may belong to nobody.
    const bool is_for_a_part =
        step.access.may_overhang && step.kind == StepKind::load && footprint.area->space != isa::Space::local;
    if (is_for_a_part && !footprint.area->written->none(offset, footprint.bytes)) return;
    for (const lower::Slot result : step.results) {
      if (const std::uint64_t bits = footprint.area->written->unwritten_bits(offset, size); bits != 0) {
        Taint taint = taint_at(footprint, offset, size);
        taint.bits = semantics::extend(bits, 8 * size, step.access.sign_extends);
        taints.set(result, thread, taint);
      }
      offset += size;
    }
  }

  void update(const Footprint& footprint) {
    const Op& op = *footprint.op;
    marks_.for_each_gap(footprint, [&](std::uint32_t thread, std::uint64_t offset) {
      memory::Written& written = *footprint.area->written;
      const unsigned size = std::min(footprint.bytes, 8U);
      const std::uint64_t gaps = written.unwritten_bits(offset, size),
                          word = Taint{UINT64_MAX}.within(size).bits;
      const std::uint64_t b = cta.registers.get(op.sources[1], thread);
      const bool clears = op.operation().has("and"), sets = op.operation().has("or");
      // Cooperative groups clear a word of shared memory a bit at a time.
      const bool begins_by_bits =
          clears && std::has_single_bit(~b & word) && footprint.area->space == isa::Space::shared;
      if (op.operation().has("exch") || begins_by_bits || ((clears || sets) && gaps != word)) {
        load(footprint, thread, offset);
        if (clears || sets) return leave_unwritten(*footprint.area, offset, size, gaps & (clears ? b : ~b));
      } else if (!op.step->access.is_checked_swap || size > 4 ||
                 (gaps == word && !seeded_.contains(thread))) {
        report(op, thread, taint_at(footprint, offset, footprint.bytes), "is updated by an atomic");
      }
      written.set(offset, footprint.bytes);
    });
    if (!seeded_.empty()) footprint.threads->for_each([&](std::uint32_t thread) { seeded_.erase(thread); });
    update_alert();
  }

  // An update by a copy, or of a surface.
  void reduce(const Footprint& footprint) {
    const auto report_gaps = [&](const Footprint& of, const char* how) {
      marks_.for_each_gap(of, [&](std::uint32_t thread, std::uint64_t offset) {
        report(*of.op, thread, taint_at(of, offset, of.bytes), how);
      });
    };
    if (footprint.source != nullptr) report_gaps(*footprint.source, "goes into an atomic");
    report_gaps(footprint, "is updated by an atomic");
    marks_.mark(footprint);
  }

  void write(const Footprint& footprint) {
    if (footprint.source != nullptr) return copy(footprint, *footprint.source);
    marks_.mark(footprint);
    if (!kept_.empty() && footprint.area->space != isa::Space::global) forget_kept(footprint);
    // The ends that such a copy does not read are indeterminate.
    if (footprint.is_lone && footprint.op->step->is(isa::Family::bulk_copy) &&
        footprint.op->operation().has("ignore_oob")) {
      for (std::uint64_t offset = footprint.first; offset < footprint.end; ++offset)
        leave_unwritten(*footprint.area, offset, 1, UINT8_MAX);
      return;
    }
    if (!alert) return;
    if (footprint.op->step->kind == StepKind::store) return store(footprint);
    if (engine::is_opaque(*footprint.op->step))
      spans_.push_back({footprint.area, footprint.first, footprint.bytes});
  }

  void copy(const Footprint& to, const Footprint& from) {
    bool is_reported = false;
    if (!kept_.empty() && to.area->space == isa::Space::global) {
      const auto kept = kept_.lower_bound(from.area->host + from.first);
      is_reported = kept != kept_.end() && kept->first < from.area->host + from.end;
      if (is_reported) report(*to.op, to.threads->first_thread(), kept->second, goes_into_memory);
    } else if (!kept_.empty()) {
      forget_kept(to);
    }
    const memory::Written* const source = is_reported ? nullptr : from.area->written;
    if (source == nullptr || source->all(from.first, to.bytes) ||
        !marks_.prepare_to_unset(*to.area, to.first, to.bytes))
      return marks_.mark(to);
    to.area->written->copy(to.first, source, from.first, to.bytes);
  }

  void forget_kept(const Footprint& footprint) {
    footprint.for_each_run([&](std::uint32_t /*thread*/, std::uint32_t count, std::uint64_t offset) {
      const std::byte* const first = footprint.area->host + offset;
      kept_.erase(kept_.lower_bound(first), kept_.lower_bound(first + std::size_t{count} * footprint.bytes));
    });
  }

  void leave_unwritten(Area& area, std::uint64_t offset, unsigned size, std::uint64_t bits) {
    if (bits != 0 && marks_.prepare_to_unset(area, offset, size))
      return area.written->set_all_but(offset, size, bits);
    area.written->set(offset, size);
  }

  // Leaves those bits of `size` bytes unwritten. False if storing them is a finding. Local memory counts as
  // registers, which it is without -G.
  bool carry(Area& area, std::uint64_t offset, unsigned size, Taint taint) {
    const bool is_part = taint.use == Use::half && taint.bits != Taint{UINT64_MAX}.within(size).bits;
    const bool is_kept = area.space == isa::Space::local ||
                         (area.space == isa::Space::shared &&
                          (taint.use == Use::product || (checker_.trims_tiles && taint.use != Use::moved)));
    if (taint.use != Use::moved && !is_part && !is_kept) return false;
    if (area.written == nullptr) return true;
    leave_unwritten(area, offset, size, taint.bits);
    for (unsigned byte = 0; is_kept && byte < size; ++byte) {
      if ((taint.bits >> 8 * byte & 0xff) != 0) kept_[area.host + offset + byte] = taint;
    }
    return true;
  }

  // The word goes back to where it came from.
  bool sets_a_bit_field(const Op& store, Taint taint) const {
    const Op& load = code.ops[taint.origin];
    return taint.use == Use::masked && load.sources[0] == store.sources[0] &&
           load.step->access.offset == store.step->access.offset;
  }

  void store(const Footprint& footprint) {
    const Op& op = *footprint.op;
    const unsigned size = op.step->access.element_bytes;
    for (unsigned element = 0; element < op.step->access.elements; ++element) {
      if (!taints.any(op.step->sources[1 + element])) continue;
      footprint.threads->for_each([&](std::uint32_t thread) {
        Taint taint = stored_taint(op, element, thread);
        if (sets_a_bit_field(op, taint) ||
            (taint.use == Use::masked && footprint.area->space == isa::Space::local))
          taint.use = Use::moved;
        if (taint &&
            !carry(*footprint.area, footprint.offset(thread) + std::uint64_t{element} * size, size, taint))
          report(op, thread, taint, goes_into_memory);
      });
    }
  }

  void store_opaquely(const Op& op, const Probe& probe) {
    Taint taint = probe.data_taint();
    if (op.step->effects().reads)
      return report(op, probe.first_tainted_thread(), taint, "goes into an atomic");
    taint.bits = 0xff;
    if (taint.use == Use::half) taint.use = Use::moved;
    const std::vector<bool> undefined = probe.undefined_bytes(spans_);
    for (auto is_undefined = undefined.begin(); const auto& [area, offset, bytes] : spans_) {
      for (std::uint64_t at = offset; at < offset + bytes; ++at) {
        if (*is_undefined++ && !carry(*area, at, 1, taint))
          return report(op, probe.first_tainted_thread(), taint, goes_into_memory);
      }
    }
  }

  void taint_results(const Op& op, const engine::Mask& threads, const Probe& probe) {
    const lower::Step& step = *op.step;
    Taint cause =
        probe.data_taint() && (!read_ || probe.data_taint().use > read_.use) ? probe.data_taint() : read_;
    const bool multiplies = step.is(isa::Family::product) || step.is(isa::Family::warpgroup_product);
    if (multiplies) cause.use = Use::product;
    // A product spoils whole elements, and a texel is converted unless its bits come as they are.
    const unsigned unit = multiplies ? isa::bits(op.operation().type()) : 8;
    const std::vector<std::uint64_t> undefined = probe.undefined_results(spans_);
    auto changed = undefined.begin();
    for (const lower::Slot result : step.results) {
      threads.for_each([&](std::uint32_t thread) {
        Taint taint{in_whole_units(*changed, unit), cause.origin, cause.use};
        if (step.is(isa::Family::texture_fetch) && *changed != (taint.bits & 0x3c3c'3c3c) && taint)
          taint = {UINT32_MAX, cause.origin, Use::computed};
        taints.set(result, thread, taint);
        ++changed;
      });
    }
  }

  UninitializedChecker& checker_;
  Marks marks_;
  // Unwritten bytes whose story goes on: in local memory, and those of a product or a tile on its way through
  // shared memory.
  std::map<const std::byte*, Taint> kept_;
  std::set<std::uint32_t> seeded_;  // Threads whose swap is about to compare with what they found unwritten.
  // Of the opaque op that runs: the ranges that it writes, or those with gaps that it reads, and their taint.
  std::vector<Span> spans_;
  Taint read_;
};

struct UninitializedCheckers final : Observer {
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    return std::make_unique<CtaUninitialized>(
        cta, of_threads.try_emplace(cta.supervisor, *cta.launch).first->second);
  }

  std::map<const engine::Supervisor*, UninitializedChecker> of_threads;
};

}  // namespace

std::unique_ptr<Observer> uninitialized_checker() { return std::make_unique<UninitializedCheckers>(); }

}  // namespace ptxemu::checkers
