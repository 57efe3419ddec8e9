// Follows bytes that nothing wrote through slots and memory, and reports them where they matter. A value that
// is shuffled from a lane that took no part is followed likewise.
#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <map>
#include <ranges>

#include "checkers/checkers.hpp"
#include "checkers/uninitialized/taint.hpp"
#include "engine/fault.hpp"
#include "engine/team.hpp"
#include "semantics/warp.hpp"

namespace ptxemu::checkers {
namespace {

using engine::for_each_bit;
using engine::Op;
using engine::warp_size;
using StepKind = lower::Step::Kind;

// A load that spans no more than this is first tested as one range.
constexpr std::uint64_t most_bytes_at_once = 16384;

auto* source_lane_function(const isa::Operation& shuffle) {
  using semantics::warp::Shuffle;
  using semantics::warp::shuffle_source;
  if (shuffle.has("up")) return shuffle_source<Shuffle::up>;
  if (shuffle.has("down")) return shuffle_source<Shuffle::down>;
  return shuffle.has("bfly") ? shuffle_source<Shuffle::bfly> : shuffle_source<Shuffle::idx>;
}

struct UninitializedChecker final : Checker {
  UninitializedChecker(const WatchedKernel& of, const engine::Launch& launch, FindingLog& into)
      : kernel(of), log(into), dialect{launch.module().version, launch.module().target, launch.gpu.sm} {}
  std::unique_ptr<CtaChecker> watch(engine::Cta& cta) override;

  const TaintRule& rule(const Op& op) { return rules.try_emplace(&op, *op.step, dialect).first->second; }

  const WatchedKernel& kernel;
  FindingLog& log;
  semantics::Dialect dialect;
  std::map<const Op*, TaintRule> rules;
  std::map<const Op*, std::string> first_gaps;  // Where each load first found unwritten bytes.
};

class CtaUninitialized final : public CtaChecker {
 public:
  CtaUninitialized(engine::Cta& watched, UninitializedChecker& checker)
      : CtaChecker(watched),
        checker_(checker),
        code_(checker.kernel.code),
        taints_(code_.program.banks.size()) {
    minds_settled_loads = false;
  }

  void begin() override {
    taints_.clear();
    saved_.clear();
    alert = false;
  }

  void before(const Op& op) override {
    if (!alert || checker_.kernel.handlers[code_.index_of(&op)] == engine::meet) return;
    const lower::Step& step = *op.step;
    for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
      const std::uint32_t active = cta.active().lanes[warp];
      std::uint32_t tainted = step.kind == StepKind::restore ? active : 0;
      for (const lower::Slot source : step.sources) tainted |= taints_.lanes(source, warp) & active;
      for_each_bit(tainted, [&](std::uint32_t lane) { follow(op, warp * warp_size + lane); });
      for (const lower::Slot result : step.results) taints_.clear(result, warp, active & ~tainted);
    });
    update_alert();
  }

  void touch(const Footprint& footprint) override {
    Written* const written = footprint.area->written;
    const bool has_gaps = written != nullptr && !written->all();
    if (footprint.intent == engine::Intent::write) {
      if (has_gaps) mark(footprint);
      if (alert) carry_into_memory(footprint);
    } else if (has_gaps && !is_surely_written(footprint)) {
      footprint.for_each_run([&](std::uint32_t first, std::uint32_t count, std::uint64_t offset) {
        if (written->all(offset, std::uint64_t{count} * footprint.bytes)) return;
        for (std::uint32_t thread = first; thread < first + count; ++thread) read_gaps(footprint, thread);
      });
      update_alert();
    }
  }

  void access(const Op& /*op*/, std::uint32_t /*thread*/, const Span& span, engine::Intent intent,
              const std::optional<engine::Phase>& /*until*/) override {
    if (intent != engine::Intent::read && span.area->written != nullptr)
      span.area->written->set(span.offset, span.bytes);
  }
  void copy(const Span& to, const Span& from) override {
    if (to.area->written != nullptr)
      to.area->written->copy(to.offset, from.area->written, from.offset, std::min(to.bytes, from.bytes));
  }

  void meet(const engine::Team& team) override {
    if (!alert && team.lanes == engine::all_lanes) return;
    const std::string& opcode = team.op.operation().opcode;
    const bool pools = opcode == "vote" || opcode == "match" || opcode == "redux";
    engine::PerLane<Taint> taken{};
    for_each_member(team, [&](const Op& op, std::uint32_t lane) {
      if (pools || opcode == "shfl") taken[lane] = taints_.get(op.sources[0], team.warp * warp_size + lane);
    });
    if (opcode == "shfl") {
      taken = shuffled(team, taken);
    } else if (const auto* cause = std::ranges::find_if(taken, &Taint::bytes); cause != taken.end()) {
      taken.fill({cause->origin, Taint::all_bytes, Taint::Use::computed});
    }
    for_each_member(team, [&](const Op& op, std::uint32_t lane) {
      for (const lower::Slot result : op.step->results)
        taints_.set(result, team.warp * warp_size + lane, result == op.result ? taken[lane] : Taint{});
    });
    update_alert();
  }

 private:
  template <class Visit>
  static void for_each_member(const engine::Team& team, Visit visit) {
    for (const engine::Wait& part : team.parts())
      for_each_bit(part.lanes, [&](std::uint32_t lane) { visit(*part.op, lane); });
  }

  void update_alert() { alert = taints_.any() || !saved_.empty(); }

  engine::PerLane<Taint> shuffled(const engine::Team& team, const engine::PerLane<Taint>& offered) const {
    auto* const source_of = source_lane_function(team.op.operation());
    engine::PerLane<Taint> taken{};
    for_each_member(team, [&](const Op& op, std::uint32_t lane) {
      const std::uint32_t thread = team.warp * warp_size + lane;
      const std::uint32_t from =
          source_of(lane, cta.registers.get(op.sources[1], thread), cta.registers.get(op.sources[2], thread))
              .lane;
      if (const Taint selector = taints_.get(op.sources[1], thread)) {
        taken[lane] = {selector.origin, Taint::all_bytes, Taint::Use::computed};
      } else {
        taken[lane] = (team.lanes >> from & 1) != 0
                          ? offered[from]
                          : Taint{code_.index_of(&op), Taint::all_bytes, Taint::Use::computed};
      }
    });
    return taken;
  }

  void report(const Op& op, std::uint32_t thread, Taint taint, const char* use) {
    const Op& origin = code_.ops[taint.origin];
    if (origin.step->kind == StepKind::instruction) {
      Finding finding = engine::make_finding(cta, origin, thread, Finding::Kind::barrier,
                                             "use of a value shuffled from a lane that took no part");
      finding.notes = {"that lane has exited, does not exist or is not in the member mask"};
      finding.related = {{fmt::format("the value {} here", use), engine::place_of(code_.program, *op.step)}};
      throw engine::Fault{std::move(finding)};
    }
    checker_.log.add(Finding::Kind::uninitialized, op, origin, [&] {
      Finding finding = engine::make_finding(cta, op, thread, Finding::Kind::uninitialized,
                                             fmt::format("an uninitialised value {}", use));
      const std::string& gap = checker_.first_gaps[&origin];
      if (&origin == &op) {
        finding.notes = {"nothing has written " + gap};
      } else {
        finding.related = {{"it comes from this load, which first found nothing written at " + gap,
                            engine::place_of(code_.program, *origin.step)}};
      }
      return finding;
    });
  }

  // What a tainted source of the step amounts to; null if it only passes through.
  static const char* use_of(const lower::Step& step, std::size_t source) {
    switch (step.kind) {
      case StepKind::branch:
      case StepKind::branch_table:
      case StepKind::call_indirect:
        return "decides a branch";
      case StepKind::load:
      case StepKind::store:
      case StepKind::atomic:
        if (source == 0) return "is used as an address";
        return step.kind == StepKind::atomic ? "goes into an atomic" : nullptr;
      case StepKind::service:
      case StepKind::reserve:
        return "is given to the runtime";
      default:
        return nullptr;
    }
  }

  void follow(const Op& op, std::uint32_t thread) {
    const lower::Step& step = *op.step;
    boost::container::small_vector<Taint, 8> sources, results(step.results.size());
    for (const lower::Slot source : step.sources) {
      Taint taint = taints_.get(source, thread);
      if (step.kind == StepKind::atomic && !sources.empty())
        taint.bytes &= (1U << step.access.element_bytes) - 1;
      if (const char* use = use_of(step, sources.size()); use != nullptr && taint)
        report(op, thread, taint, use);
      sources.push_back(taint);
    }
    if (step.kind == StepKind::move) {
      results[0] = sources[0];
    } else if (step.kind == StepKind::instruction) {
      boost::container::small_vector<std::uint64_t, 8> values;
      for (const lower::Slot source : step.sources) values.push_back(cta.registers.get(source, thread));
      checker_.rule(op).apply({values.data(), values.size()}, {sources.data(), sources.size()},
                              {results.data(), results.size()});
    } else if (step.kind == StepKind::save) {
      for (std::size_t index = 0; index < sources.size(); ++index) {
        if (sources[index]) saved_[{thread, cta.saved[thread].size() + index}] = sources[index];
      }
    } else if (step.kind == StepKind::restore) {
      for (std::size_t index = 0; index < results.size(); ++index) {
        const auto saved = saved_.extract({thread, cta.saved[thread].size() - results.size() + index});
        if (saved) results[index] = saved.mapped();
      }
    }
    for (std::size_t index = 0; index < results.size(); ++index)
      taints_.set(step.results[index], thread, results[index]);
  }

  static bool is_surely_written(const Footprint& footprint) {
    const std::uint64_t bytes = footprint.end - footprint.first;
    return footprint.thread_stride == 0 &&
           ((bytes <= most_bytes_at_once && footprint.area->written->all(footprint.first, bytes)) ||
            reads_written_columns(footprint));
  }

  // For a tile that is read across, where the threads of each %tid.x lie side by side.
  static bool reads_written_columns(const Footprint& footprint) {
    const engine::Geometry& geometry = *footprint.geometry;
    if (footprint.offsets != nullptr || footprint.affine.step[1] != footprint.bytes ||
        geometry.block.z != 1 || footprint.threads->threads != geometry.all.threads) {
      return false;
    }
    return std::ranges::all_of(std::views::iota(0U, geometry.block.x), [&](std::uint32_t x) {
      return footprint.area->written->all(footprint.affine.base + x * footprint.affine.step[0],
                                          std::uint64_t{geometry.block.y} * footprint.bytes);
    });
  }

  // Adjacent runs are marked as one.
  static void mark(const Footprint& footprint) {
    Written& written = *footprint.area->written;
    std::uint64_t first = 0, end = 0;
    footprint.for_each_run([&](std::uint32_t /*thread*/, std::uint32_t count, std::uint64_t offset) {
      if (offset != end) {
        if (end != first) written.set(first, end - first);
        first = offset;
      }
      end = offset + std::uint64_t{count} * footprint.bytes;
    });
    written.set(first, end - first);
  }

  // The word goes back to where it came from. Its other fields count as written from then on.
  bool sets_a_bit_field(const Op& store, Taint taint) const {
    const Op& load = code_.ops[taint.origin];
    return taint.use == Taint::Use::masked && load.sources[0] == store.sources[0] &&
           load.step->access.offset == store.step->access.offset;
  }

  void carry_into_memory(const Footprint& footprint) {
    const lower::Step& step = *footprint.op->step;
    const unsigned size = step.access.element_bytes;
    for (unsigned element = 0; element < step.access.elements; ++element) {
      const lower::Slot slot = step.sources[1 + element];
      if (!taints_.any(slot)) continue;
      footprint.threads->for_each([&](std::uint32_t thread) {
        const Taint taint = taints_.get(slot, thread);
        const std::uint32_t bytes = taint.bytes & ((1U << size) - 1);
        if (bytes == 0 || sets_a_bit_field(*footprint.op, taint)) return;
        if (taint.use != Taint::Use::moved)
          return report(*footprint.op, thread, taint, "goes into what is stored");
        if (footprint.area->written == nullptr) return;
        const std::uint64_t offset = footprint.offset(thread) + std::uint64_t{element} * size;
        for_each_bit(bytes,
                     [&](std::uint32_t byte) { footprint.area->written->set(offset + byte, 1, false); });
      });
    }
  }

  void read_gaps(const Footprint& footprint, std::uint32_t thread) {
    const Op& op = *footprint.op;
    const lower::Step& step = *op.step;
    const std::uint64_t offset = footprint.offset(thread);
    const std::uint32_t gaps = footprint.area->written->gaps(offset, footprint.bytes);
    if (gaps == 0) return;
    if (std::string& gap = checker_.first_gaps[&op]; gap.empty())
      gap = describe(cta, *footprint.area, offset + engine::lowest_bit(gaps));
    if (step.kind == StepKind::atomic) {
      footprint.area->written->set(offset, footprint.bytes);
      if (!op.operation().has("exch"))
        return report(op, thread, {code_.index_of(&op)}, "is updated by an atomic");
    }
    const unsigned size = step.access.element_bytes;
    for (std::size_t element = 0; element < step.results.size(); ++element) {
      std::uint32_t bytes = gaps >> element * size & ((1U << size) - 1);
      if (step.access.sign_extends && bytes >> (size - 1) != 0) bytes |= 0xfU >> size << size;
      taints_.set(step.results[element], thread, {code_.index_of(&op), static_cast<std::uint8_t>(bytes)});
    }
  }

  UninitializedChecker& checker_;
  const engine::Executable& code_;
  Taints taints_;
  std::map<std::pair<std::uint32_t, std::size_t>, Taint> saved_;  // By thread, and index in Cta::saved.
};

std::unique_ptr<CtaChecker> UninitializedChecker::watch(engine::Cta& cta) {
  return std::make_unique<CtaUninitialized>(cta, *this);
}

}  // namespace

std::unique_ptr<Checker> uninitialized_checker(const WatchedKernel& kernel, const engine::Launch& launch,
                                               FindingLog& log) {
  return std::make_unique<UninitializedChecker>(kernel, launch, log);
}

}  // namespace ptxemu::checkers
