// Follows the values of doubtful loads, to see which are used.
#include <algorithm>
#include <optional>
#include <unordered_map>

#include "checkers/race/load_uses.hpp"
#include "checkers/taint/follower.hpp"

namespace ptxemu::checkers {
namespace {

using engine::Op;
using Fate = LoadUses::Fate;

constexpr std::size_t most_followed_values = std::size_t{1} << 22;  // In one CTA. Later ones count as used.

// Where the ways from a branch meet again, if they only compute until then.
std::optional<std::uint32_t> end_of_choice(const std::vector<lower::Step>& steps, std::uint32_t first) {
  using enum lower::Step::Kind;
  constexpr std::uint32_t longest = 256;
  std::uint32_t end = first + 1;
  for (std::uint32_t index = first; index < end; ++index) {
    const lower::Step& step = steps[index];
    const bool goes_forward = step.kind == branch || step.kind == jump;
    const bool computes =
        step.kind == nothing || step.kind == move ||
        (step.kind == instruction && (step.is(isa::Family::arithmetic) || step.is(isa::Family::move)));
    if (goes_forward) end = std::max(end, step.targets[0]);
    if ((!goes_forward && !computes) || end - first > longest) return std::nullopt;
  }
  return end;
}

struct LoadFollower final : Observer {
  LoadFollower(const engine::Launch& launch, LoadUses& into) : uses(into), rules(launch) {}
  std::unique_ptr<CtaObserver> watch(engine::Cta& cta) override;

  LoadUses& uses;
  TaintRules rules;
};

// A taint's origin is an index into `values_`.
class CtaLoadFollower final : public TaintFollower {
 public:
  CtaLoadFollower(engine::Cta& watched, LoadFollower& follower)
      : TaintFollower(watched, follower.rules), uses_(follower.uses) {}

  void begin() override {
    TaintFollower::begin();
    values_.clear();
    locals_.clear();
    last_loaded_.clear();
    choices_.clear();
  }

  void before(const Op& op) override {
    std::erase_if(choices_, [&](const Choice& choice) {
      const bool is_active =
          (cta.active().lanes[choice.thread / engine::warp_size] >> choice.thread % engine::warp_size & 1) !=
          0;
      if (!is_active || code.index_of(&op) < choice.end) return false;
      conclude(choice);
      return true;
    });
    TaintFollower::before(op);
  }

  void touch(const Footprint& footprint) override {
    const Op& op = *footprint.op;
    const bool is_local = footprint.area->space == isa::Space::local;
    if (is_local && (!locals_.empty() || alert)) touch_locals(footprint);
    if (op.step->kind == lower::Step::Kind::store && !is_local && alert) {
      for_each_stored(footprint, [&](std::uint64_t /*offset*/, Taint taint) { raise(taint, Fate::used); });
    }
    if (op.step->access.is_checked_swap) find_seeds(footprint);
    if (uses_.follows(code.index_of(&op)) && !is_local && !footprint.area->read_only)
      start_to_follow(footprint);
    update_alert();
  }

  // A swap that succeeds shows that its seed was right. After one that fails, the seed is as doubtful as
  // before.
  void after(const Op& op, const Op* /*next*/) override {
    for (const Taint taint : std::exchange(swapped_, {})) raise(taint, Fate::used);
    for (const Seed& seed : std::exchange(seeds_, {})) {
      const std::uint64_t differing = cta.registers.get(op.step->results[0], seed.thread) ^ seed.compared;
      const bool has_failed = differing << (64 - 8 * std::min(op.step->access.bytes(), 8U)) != 0;
      uses_.note_swap_after(values_[seed.value].op);
      set_fate(values_[seed.value], has_failed ? Fate::decided_branch : Fate::seeded_swap);
    }
  }

  void ran_opaque(const Op& op, const engine::Mask& threads,
                  const std::function<void()>& /*repeat*/) override {
    clear_results(op, threads);
    update_alert();
  }

 private:
  // One that a thread has loaded, or else two that have come together.
  struct Value {
    const std::byte* host = nullptr;
    std::uint64_t number = 0;  // Among those of LoadUses.
    std::uint32_t op = 0;
    std::array<std::uint32_t, 2> parts{};
    Fate fate = Fate::dropped;
  };

  struct Seed {
    std::size_t value = 0;
    std::uint32_t thread = 0;
    std::uint64_t compared = 0;
  };

  // A branch that stands for a select, as in the library's functions: all that its ways compute comes from
  // it.
  struct Choice {
    std::uint32_t thread = 0, branch = 0, end = 0, origin = 0;
  };

  void conclude(const Choice& choice) {
    for (std::uint32_t index = choice.branch; index < choice.end; ++index) {
      for (const lower::Slot result : code.program.steps[index].results)
        add_origin(result, choice.thread, choice.origin);
    }
  }

  void add_origin(lower::Slot slot, std::uint32_t thread, std::uint32_t origin) {
    const Taint had = taints.get(slot, thread);
    taints.set(slot, thread, {UINT64_MAX, had ? join(had.origin, origin) : origin});
  }

  void start_to_follow(const Footprint& footprint) {
    const std::uint32_t op = code.index_of(footprint.op);
    footprint.threads->for_each([&](std::uint32_t thread) {
      const std::uint64_t number = uses_.add();
      if (values_.size() >= most_followed_values) return uses_.raise(number, Fate::used);
      for (const lower::Slot result : footprint.op->step->results)
        taints.set(result, thread, {UINT64_MAX, static_cast<std::uint32_t>(values_.size())});
      last_loaded_[thread] = values_.size();
      values_.push_back({footprint.area->host + footprint.offset(thread), number, op});
    });
  }

  template <class Visit>
  void for_each_stored(const Footprint& footprint, Visit visit) {
    const lower::Access& access = footprint.op->step->access;
    footprint.threads->for_each([&](std::uint32_t thread) {
      for (unsigned element = 0; element < access.elements; ++element)
        visit(footprint.offset(thread) + std::uint64_t{element} * access.element_bytes,
              stored_taint(*footprint.op, element, thread));
    });
  }

  // A build with -G keeps values in local memory. One that is read back in another way counts as used.
  void touch_locals(const Footprint& footprint) {
    const lower::Step& step = *footprint.op->step;
    const unsigned size = step.access.element_bytes;
    if (step.kind == lower::Step::Kind::store) {
      return for_each_stored(footprint, [&](std::uint64_t offset, Taint taint) {
        for (std::uint64_t at = offset; at < offset + size; ++at) {
          if (taint) {
            locals_[at] = taint.origin;
          } else {
            locals_.erase(at);
          }
        }
      });
    }
    footprint.threads->for_each([&](std::uint32_t thread) {
      for (std::uint32_t byte = 0; byte < footprint.bytes; ++byte) {
        const auto kept = locals_.find(footprint.offset(thread) + byte);
        if (kept == locals_.end()) continue;
        if (step.kind != lower::Step::Kind::load) {
          raise({1, kept->second}, Fate::used);
          continue;
        }
        add_origin(step.results[byte / size], thread, kept->second);
      }
    });
  }

  void use(const Op& op, std::uint32_t thread, std::size_t source, Taint taint, Sink sink) override {
    if (sink == Sink::branch) {
      if (const auto end = end_of_choice(code.program.steps, code.index_of(&op)))
        return choices_.push_back({thread, code.index_of(&op), *end, taint.origin});
    }
    if (sink != Sink::atomic || !op.step->access.is_checked_swap)
      return raise(taint, sink == Sink::branch ? Fate::decided_branch : Fate::used);
    if (source == 1) compared_[thread] = taint;
    swapped_.push_back(taint);
  }

  void find_seeds(const Footprint& footprint) {
    footprint.threads->for_each([&](std::uint32_t thread) {
      const std::byte* const word = footprint.area->host + footprint.offset(thread);
      // A look at the word may also only tell whether a swap is worth trying.
      if (const auto last = last_loaded_.find(thread);
          last != last_loaded_.end() && values_[last->second].host == word)
        uses_.note_swap_after(values_[last->second].op);
      const auto compared = compared_.extract(thread);
      if (!compared) return;
      for_each_part(compared.mapped().origin, Fate::seeded_swap, [&](Value& value) {
        if (value.host == nullptr || value.host < word || value.host >= word + footprint.bytes) return;
        value.fate = Fate::seeded_swap;  // Until the swap has run.
        seeds_.push_back({static_cast<std::size_t>(&value - values_.data()), thread,
                          cta.registers.get(footprint.op->sources[1], thread)});
      });
    });
  }

  void set_fate(Value& value, Fate fate) {
    value.fate = fate;
    if (value.host != nullptr) uses_.raise(value.number, fate);
  }

  // Those whose fate is below `fate`, and still open.
  template <class Visit>
  void for_each_part(std::uint32_t origin, Fate fate, Visit visit) {
    constexpr std::size_t most_parts_of_a_seed = 64;
    pending_.assign(1, origin);
    for (std::size_t seen = 0;
         !pending_.empty() && (fate != Fate::seeded_swap || seen < most_parts_of_a_seed); ++seen) {
      Value& value = values_[pending_.back()];
      pending_.pop_back();
      if (value.fate >= std::min(fate, Fate::seeded_swap)) continue;
      if (value.host == nullptr) pending_.insert(pending_.end(), value.parts.begin(), value.parts.end());
      visit(value);
    }
  }

  void raise(Taint taint, Fate fate) {
    if (taint) for_each_part(taint.origin, fate, [&](Value& value) { set_fate(value, fate); });
  }

  bool still_matters(Taint taint) const override { return values_[taint.origin].fate < Fate::seeded_swap; }
  bool holds_taints() const override { return !choices_.empty(); }

  std::uint32_t join(std::uint32_t one, std::uint32_t other) override {
    if (one == other || !still_matters({1, other})) return one;
    if (!still_matters({1, one})) return other;
    if (values_.size() >= most_followed_values) {
      raise({1, other}, Fate::used);
      return one;
    }
    values_.push_back({.parts = {one, other}});
    return values_.size() - 1;
  }

  LoadUses& uses_;
  std::vector<Value> values_;
  std::vector<std::uint32_t> pending_;
  std::unordered_map<std::uint32_t, std::uint32_t> last_loaded_;  // By thread.
  std::unordered_map<std::uint64_t, std::uint32_t> locals_;       // The origin of each byte.
  // Of the swap that is about to run: what each thread compares with, and all operands.
  std::unordered_map<std::uint32_t, Taint> compared_;
  std::vector<Taint> swapped_;
  std::vector<Seed> seeds_;
  std::vector<Choice> choices_;  // That threads are within.
};

std::unique_ptr<CtaObserver> LoadFollower::watch(engine::Cta& cta) {
  return std::make_unique<CtaLoadFollower>(cta, *this);
}

}  // namespace

std::unique_ptr<Observer> load_follower(const engine::Launch& launch, LoadUses& uses) {
  return std::make_unique<LoadFollower>(launch, uses);
}

}  // namespace ptxemu::checkers
