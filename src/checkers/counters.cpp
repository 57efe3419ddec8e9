// Coverage and statistics: counts for each instruction.
#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <map>

#include "checkers/checkers.hpp"
#include "engine/state/fault.hpp"

namespace ptxemu::checkers {
namespace {

using engine::warp_size;

constexpr std::uint64_t sector_bytes = 32;
constexpr std::uint32_t shared_banks = 32;

struct Tally {
  std::uint64_t warps = 0, threads = 0, taken = 0, transactions = 0, bank_conflicts = 0;
};

using Units = boost::container::static_vector<std::uint64_t, std::size_t{warp_size} * 8>;

// The different units of that size which those lanes touch.
Units units_touched(const Footprint& footprint, std::uint32_t warp, std::uint32_t lanes, std::uint64_t unit) {
  Units units;
  engine::for_each_bit(lanes, [&](std::uint32_t lane) {
    const std::uint64_t address =
        footprint.area->allocation.address + footprint.offset(warp * warp_size + lane);
    for (std::uint64_t offset = 0; offset < footprint.bytes; offset += unit)
      units.push_back((address + offset) / unit);
  });
  std::sort(units.begin(), units.end());
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

// A pass serves one word of each bank, to as many lanes as ask for 128 bytes together.
std::uint64_t extra_passes(const Footprint& footprint, std::uint32_t warp) {
  const std::uint32_t together = warp_size * 4 / std::max(footprint.bytes, 4U);
  std::uint64_t extra = 0;
  for (std::uint32_t first = 0; first < warp_size; first += together) {
    const std::uint32_t lanes = footprint.threads->lanes[warp] & engine::all_lanes >> (warp_size - together)
                                                                                          << first;
    std::array<std::uint32_t, shared_banks> words{};
    for (const std::uint64_t word : units_touched(footprint, warp, lanes, 4)) ++words[word % shared_banks];
    if (lanes != 0) extra += std::ranges::max(words) - 1;
  }
  return extra;
}

bool is_guarded_branch(const validate::Instruction& instruction) {
  return instruction.guard && instruction.operation->is(isa::Family::branch);
}

class CtaTallies final : public CtaObserver {
 public:
  CtaTallies(engine::Cta& watched, std::vector<Tally>& tallies, bool counts_memory)
      : CtaObserver(watched), tallies_(tallies), counts_memory_(counts_memory) {
    alert = true;
  }

  void before(const engine::Op& op) override {
    if (op.weight == 0 || op.step->origin == nullptr) return;
    Tally& tally = tallies_[cta.launch->code.index_of(&op)];
    tally.warps += engine::count_bits(cta.active().warps);
    tally.threads += cta.active().threads;
    if (op.step->kind != lower::Step::Kind::branch || !op.step->origin->guard || op.weight == 0) return;
    const std::uint32_t flip = op.step->origin->guard->negated ? engine::all_lanes : 0;
    engine::for_each_bit(cta.active().warps, [&](std::uint32_t warp) {
      tally.taken +=
          engine::count_bits((cta.registers.word(op.sources[0], warp) ^ flip) & cta.active().lanes[warp]);
    });
  }

  void touch(const Footprint& footprint) override {
    if (!counts_memory_ || !footprint.op->step->is_access()) return;
    Tally& tally = tallies_[cta.launch->code.index_of(footprint.op)];
    engine::for_each_bit(footprint.threads->warps, [&](std::uint32_t warp) {
      if (footprint.area->space == isa::Space::shared) tally.bank_conflicts += extra_passes(footprint, warp);
      if (footprint.area->space == isa::Space::global)
        tally.transactions +=
            units_touched(footprint, warp, footprint.threads->lanes[warp], sector_bytes).size();
    });
  }

 private:
  std::vector<Tally>& tallies_;
  bool counts_memory_;
};

class Tallies final : public Observer {
 public:
  enum class Purpose : std::uint8_t { coverage, statistics };

  Tallies(const engine::Launch& launch, Purpose purpose)
      : program_(launch.code.program),
        purpose_(purpose),
        reachable_only_(launch.config.coverage_of_reachable) {}

  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override {
    return std::make_unique<CtaTallies>(
        cta, of_threads_.try_emplace(cta.supervisor, program_.steps.size()).first->second,
        purpose_ == Purpose::statistics);
  }

  void finish(LaunchResult& result) override {
    std::map<const validate::Instruction*, Tally> sums;
    for (std::size_t index = 0; index < program_.steps.size(); ++index) {
      Tally& sum = sums[program_.steps[index].origin];
      for (const auto& [thread, of_ops] : of_threads_) {
        const Tally& more = of_ops[index];
        sum = {sum.warps + more.warps, sum.threads + more.threads, sum.taken + more.taken,
               sum.transactions + more.transactions, sum.bank_conflicts + more.bank_conflicts};
      }
    }
    const auto reachable = [&](const validate::Function& function) {
      const auto first = sums.lower_bound(function.body.data());
      return first != sums.end() && std::less()(first->first, function.body.data() + function.body.size());
    };
    for (const validate::Function* function : functions_in_order()) {
      if (reachable_only_ && !reachable(*function)) continue;
      for (const validate::Instruction& instruction : function->body) {
        const Tally& sum = sums[&instruction];
        if (purpose_ == Purpose::statistics && sum.warps == 0) continue;
        Place place = engine::place_of(*program_.module, *function, instruction);
        if (purpose_ == Purpose::coverage) {
          const bool branch = is_guarded_branch(instruction);
          result.coverage.push_back({std::move(place), sum.threads, branch, branch ? sum.taken : 0});
        } else {
          result.statistics.push_back({std::move(place), instruction.operation->opcode, sum.warps,
                                       sum.threads, sum.transactions, sum.bank_conflicts});
        }
      }
    }
  }

 private:
  // By their bodies, which may come long after their declarations.
  std::vector<const validate::Function*> functions_in_order() const {
    std::vector<const validate::Function*> functions;
    for (const validate::Function& function : program_.module->functions) {
      if (!function.body.empty()) functions.push_back(&function);
    }
    std::ranges::stable_sort(functions, {}, [](const auto* function) { return function->body[0].line; });
    return functions;
  }

  const lower::Program& program_;
  Purpose purpose_;
  bool reachable_only_;
  std::map<const engine::Supervisor*, std::vector<Tally>> of_threads_;  // For each op.
};

}  // namespace

std::unique_ptr<Observer> coverage_counter(const engine::Launch& launch) {
  return std::make_unique<Tallies>(launch, Tallies::Purpose::coverage);
}

std::unique_ptr<Observer> statistics_counter(const engine::Launch& launch) {
  return std::make_unique<Tallies>(launch, Tallies::Purpose::statistics);
}

}  // namespace ptxemu::checkers
