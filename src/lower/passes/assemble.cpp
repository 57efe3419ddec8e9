// A function's slots follow those of its callers, so a call saves nothing. Functions that call each other
// share one range of slots, and save it on entry.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lower/draft.hpp"
#include "lower/limits.hpp"
#include "lower/passes/liveness.hpp"

namespace ptxemu::lower {
namespace {

using Counts = std::array<std::uint32_t, bank_count>;

void raise_to(Counts& counts, const Counts& least) {
  for (std::size_t bank = 0; bank < bank_count; ++bank) counts[bank] = std::max(counts[bank], least[bank]);
}

class Assembler {
 public:
  Assembler(Draft draft, const CallGraph& calls, std::vector<RegisterSlots>* kept)
      : draft_(std::move(draft)),
        kept_(kept),
        program_(draft_.program),
        families_(calls.families()),
        slots_(draft_.registers.size()),
        live_in_block_(slots_.size()) {
    for (const Extent& extent : program_.storage.local) {
      if (extent.variable != nullptr && extent.variable->space == isa::Space::local &&
          extent.variable->function)
        framed_.insert(*extent.variable->function);
    }
  }

  Program run() && {
    for (const Body& body : draft_.bodies) liveness_.push_back(analyse_liveness(body, draft_.registers));
    if (kept_ != nullptr) std::ranges::for_each(liveness_, [&](Liveness& each) { set_apart(each); });
    number_slots();
    std::uint64_t blocks = 0;
    for (const Body& body : draft_.bodies) blocks += body.blocks.size();
    live_set_bits.check(blocks * written_slots_);
    for (std::size_t body = draft_.bodies.size(); body-- > 0;) append(draft_.bodies[body], liveness_[body]);

    std::unordered_map<std::uint32_t, std::uint32_t> entries;
    for (const Routine& routine : program_.routines) entries[routine.function] = routine.entry;
    for (Step& step : program_.steps) {
      if (!is_call(step)) continue;
      for (std::uint32_t& target : step.targets) target = entries.at(target);
    }
    for (Input& input : program_.inputs) input.slot = slots_[input.slot];
    return std::move(program_);
  }

 private:
  void set_apart(Liveness& liveness) const {
    liveness.counts = {};
    for (auto& [reg, number] : liveness.numbers)
      number = liveness.counts[static_cast<std::size_t>(draft_.registers[reg].bank)]++;
  }

  RegisterSlots slots_of_declared(const Body& body, const Liveness& liveness) const {
    const auto& declared = program_.module->functions[body.function].registers;
    RegisterSlots all(declared.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      const std::optional<Slot> reg = body.declared[index];
      if (!reg || (draft_.registers[*reg].role == Register::Role::local && !liveness.numbers.contains(*reg)))
        continue;
      all[index].push_back(slots_[*reg]);
      if (declared[index].type == isa::Type::b128) all[index].push_back(slots_[*reg + 1]);
    }
    return all;
  }

  void number_slots() {
    std::vector<Counts> sizes(families_.size());
    for (std::size_t body = 0; body < draft_.bodies.size(); ++body) {
      raise_to(sizes[draft_.bodies[body].family], liveness_[body].counts);
    }
    Counts totals{};
    for (std::size_t family = 0; family < families_.size(); ++family) {
      Counts& first = firsts_.emplace_back();
      for (const std::size_t caller : families_[family].callers) raise_to(first, ends_[caller]);
      std::ranges::transform(first, sizes[family], ends_.emplace_back().begin(), std::plus{});
      raise_to(totals, ends_.back());
    }
    for (std::size_t bank = 0; bank < bank_count; ++bank) {
      bank_starts_[bank] = program_.banks.size();
      program_.banks.insert(program_.banks.end(), totals[bank], static_cast<Bank>(bank));
    }

    number_shared(Register::Role::transfer);
    lasting_ = number_shared(Register::Role::lasting);
    written_slots_ = program_.banks.size();
    number_shared(Register::Role::input);
    for (std::size_t body = 0; body < draft_.bodies.size(); ++body) {
      for (const auto& [reg, number] : liveness_[body].numbers) {
        const auto bank = static_cast<std::size_t>(draft_.registers[reg].bank);
        slots_[reg] = bank_starts_[bank] + firsts_[draft_.bodies[body].family][bank] + number;
      }
    }
  }

  // Gives each register of that role the next slot.
  std::vector<Slot> number_shared(Register::Role role) {
    std::vector<Slot> given;
    for (Slot reg = 0; reg < slots_.size(); ++reg) {
      if (draft_.registers[reg].role != role) continue;
      slots_[reg] = given.emplace_back(program_.banks.size());
      program_.banks.push_back(draft_.registers[reg].bank);
    }
    return given;
  }

  std::vector<Slot> slots_between(const Counts& first, const Counts& end) const {
    std::vector<Slot> slots;
    for (std::size_t bank = 0; bank < bank_count; ++bank) {
      for (std::uint32_t number = first[bank]; number < end[bank]; ++number)
        slots.push_back(bank_starts_[bank] + number);
    }
    return slots;
  }

  void mark_last_reads(const Body& body, Block& block, const Liveness& liveness) {
    if (std::ranges::count(block.steps, Step::Kind::move, &Step::kind) == 0) return;
    const std::uint32_t live = ++blocks_marked_;
    for_each_successor(block, [&](std::uint32_t next) {
      for (const Slot reg : liveness.live_in[next]) live_in_block_[reg] = live;
    });
    for (auto step = block.steps.rbegin(); step != block.steps.rend(); ++step) {
      if (step->kind == Step::Kind::move) {
        const Slot source = step->sources[0];
        const Register::Role role = draft_.registers[source].role;
        step->is_last_read = live_in_block_[source] != live && source != body.link &&
                             (role == Register::Role::local || role == Register::Role::transfer);
      }
      for (const Slot reg : step->results) live_in_block_[reg] = 0;
      for (const Slot reg : step->sources) live_in_block_[reg] = live;
    }
  }

  void append(Body& body, const Liveness& liveness) {
    const bool recursive = families_[body.family].recursive;
    const auto routine = static_cast<std::uint32_t>(program_.routines.size());
    std::vector<std::uint32_t> starts{static_cast<std::uint32_t>(program_.steps.size())};
    for (const Block& block : body.blocks) starts.push_back(starts.back() + block.steps.size());
    program_.routines.push_back(
        {.function = body.function,
         .entry = starts[0],
         .link = body.link ? slots_[*body.link] : 0,
         .recursive = recursive,
         .has_frame = body.link && (framed_.contains(body.function) || program_.storage.has_stack)});

    if (kept_ != nullptr) kept_->push_back(slots_of_declared(body, liveness));

    // Wherever a thread is parked, it needs what its callers hold.
    std::vector<std::uint64_t> always(written_slots_ / 64 + 1);
    const auto insert = [](std::vector<std::uint64_t>& set, Slot slot) {
      set[slot / 64] |= std::uint64_t{1} << slot % 64;
    };
    for (const Slot slot : slots_between({}, (recursive || kept_ != nullptr ? ends_ : firsts_)[body.family]))
      insert(always, slot);
    for (const Slot slot : lasting_) insert(always, slot);
    if (body.link) insert(always, slots_[*body.link]);

    const std::vector<Slot> own = slots_between(firsts_[body.family], ends_[body.family]);
    for (std::size_t index = 0; index < body.blocks.size(); ++index) {
      Block& block = body.blocks[index];
      if (block.steps.empty()) continue;
      block.steps[0].live = static_cast<std::int32_t>(program_.live.size());
      auto& live = program_.live.emplace_back(always);
      for (const Slot reg : liveness.live_in[index]) insert(live, slots_[reg]);

      if (kept_ == nullptr) mark_last_reads(body, block, liveness);
      for (Step& step : block.steps) {
        step.routine = routine;
        for (Slot& source : step.sources) source = slots_[source];
        for (Slot& result : step.results) result = slots_[result];
        if (step.kind == Step::Kind::save) step.sources.assign(own.begin(), own.end());
        if (step.kind == Step::Kind::restore) step.results.assign(own.begin(), own.end());
        if (!is_call(step)) {
          for (std::uint32_t& target : step.targets) target = starts[target];
        }
        program_.steps.push_back(std::move(step));
      }
      block.steps = {};
    }
  }

  Draft draft_;
  std::vector<RegisterSlots>* kept_;
  Program& program_;
  const std::vector<CallGraph::Family>& families_;
  std::vector<Liveness> liveness_;            // Of each body.
  std::vector<Slot> slots_;                   // Of each register.
  std::vector<std::uint32_t> live_in_block_;  // Of each register: the count below, if it is live there.
  std::uint32_t blocks_marked_ = 0;
  std::vector<Counts> firsts_;  // Each family's range of numbers.
  std::vector<Counts> ends_;
  Counts bank_starts_{};
  std::vector<Slot> lasting_;
  std::unordered_set<std::uint32_t> framed_;  // Functions.
  std::size_t written_slots_ = 0;             // Inputs come after them, and so take no room in the live sets.
};

}  // namespace

Program assemble(Draft draft, const CallGraph& calls, std::vector<RegisterSlots>* kept) {
  return Assembler(std::move(draft), calls, kept).run();
}

}  // namespace ptxemu::lower
