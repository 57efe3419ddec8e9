// A build with -G keeps structs in local memory, and loads each field again whenever it needs it.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "lower/steps/emitter.hpp"
#include "memory/windows.hpp"

namespace ptxemu::lower {
namespace {

using Kind = Step::Kind;

constexpr std::uint64_t nearby = 4096;  // An address so far below a variable may be meant for it.

class Locals {
 public:
  explicit Locals(Draft& draft)
      : draft_(draft),
        emit_(draft),
        extents_(draft.program.storage.local),
        window_(memory::window(isa::Space::local, draft.program.module->address_bits)) {
    for (const Input& input : draft.program.inputs) {
      if (input.kind == Input::Kind::constant) known_[input.slot] = input.bits;
    }
    const std::vector<std::uint32_t> writes = count_operands(draft, &Step::results);
    for_each_step(draft, [&](const Step& step) {
      if (step.results.size() != 1 || writes[step.results[0]] != 1 ||
          draft.registers[step.results[0]].role != Register::Role::local)
        return;
      if (const auto value = value_of(step)) known_[step.results[0]] = *value;
    });
  }

  // A load of what its block has stored becomes a move.
  void forward(Block& block) {
    std::map<std::uint64_t, Stored> cells;  // By local address.
    std::vector<std::vector<Step>> before(block.steps.size());
    for (std::size_t index = 0; index < block.steps.size(); ++index) {
      Step& step = block.steps[index];
      const std::optional<std::uint64_t> address = own_address(step);
      if (address && step.kind == Kind::load) {
        replace_load(step, *address, cells, before, index);
      } else if (address) {
        note_store(step, *address, cells, index);
      } else if (may_write_local(step)) {
        cells.clear();
      }
    }
    if (std::ranges::all_of(before, &std::vector<Step>::empty)) return;
    std::vector<Step> steps;
    for (std::size_t index = 0; index < before.size(); ++index) {
      std::ranges::move(before[index], std::back_inserter(steps));
      steps.push_back(std::move(block.steps[index]));
    }
    block.steps = std::move(steps);
  }

  // Of a depot that nothing loads from any more, and whose address goes nowhere.
  void drop_stores() {
    std::unordered_set<const Extent*> needed;
    for_each_step(draft_, [&](const Step& step) {
      const std::optional<std::uint64_t> address = own_address(step);
      if (address && step.kind == Kind::load) needed.insert(extent_of(*address));
      // A known sum that stays within the variables is followed on. One that leaves them may be brought back.
      const auto result = step.results.size() == 1 ? known_.find(step.results[0]) : known_.end();
      if (result != known_.end() && (step.kind == Kind::move || lies_within(result->second, 1) ||
                                     lies_within(result->second - window_, 1)))
        return;
      for (std::size_t index = address ? 1 : 0; index < step.sources.size(); ++index) {
        const auto value = known_.find(step.sources[index]);
        if (value == known_.end()) continue;
        const std::uint64_t offset = index == 0 && step.is_access() ? step.access.offset : 0;
        for (const std::uint64_t at : {value->second, value->second + offset, value->second + nearby})
          needed.insert({extent_of(at), extent_of(at - window_)});
      }
    });
    for_each_step(draft_, [&](Step& step) {
      const std::optional<std::uint64_t> address =
          step.kind == Kind::store ? own_address(step) : std::nullopt;
      const Extent* const extent = address ? extent_of(*address) : nullptr;
      if (extent != nullptr && !needed.contains(extent) &&
          extent->variable->name.starts_with("__local_depot"))
        step = {.origin = step.origin, .weight = step.weight};
    });
  }

 private:
  struct Stored {
    std::size_t step = 0;  // In the block.
    unsigned bytes = 0;
    Slot value = 0;
    bool is_kept = false;  // In a register of its own.
  };

  std::optional<std::uint64_t> value_of(const Step& step) const {
    const bool adds = step.is(isa::Family::arithmetic) && (step.form->operation->spelling == "add.u64" ||
                                                           step.form->operation->spelling == "add.u32");
    if (step.kind != Kind::move && !adds) return std::nullopt;
    std::uint64_t sum = 0;
    for (const Slot source : step.sources) {
      const auto value = known_.find(source);
      if (value == known_.end()) return std::nullopt;
      sum += value->second;
    }
    return draft_.registers[step.results[0]].bank == Bank::wide ? sum : static_cast<std::uint32_t>(sum);
  }

  // The last that begins at or below the address.
  const Extent* extent_of(std::uint64_t address) const {
    const auto next = std::ranges::upper_bound(extents_, address, {}, &Extent::address);
    return next != extents_.begin() && address < memory::window_bytes ? &*std::prev(next) : nullptr;
  }

  bool lies_within(std::uint64_t address, std::uint64_t bytes) const {
    const Extent* const extent = extent_of(address);
    return extent != nullptr && extent->variable != nullptr &&
           address + bytes <= extent->address + extent->bytes;
  }

  // Of a plain load or store that is known to lie within a local variable, and so cannot fail.
  std::optional<std::uint64_t> own_address(const Step& step) const {
    const Access& access = step.access;
    if ((step.kind != Kind::load && step.kind != Kind::store) || access.strong ||
        (access.space != isa::Space::local && access.space != isa::Space::generic)) {
      return std::nullopt;
    }
    const auto base = known_.find(step.sources[0]);
    if (base == known_.end()) return std::nullopt;
    const std::uint64_t address =
        base->second + access.offset - (access.space == isa::Space::generic ? window_ : 0);
    return address % access.bytes() == 0 && lies_within(address, access.bytes()) ? std::optional(address)
                                                                                 : std::nullopt;
  }

  static bool may_write_local(const Step& step) {
    const isa::Space space = step.access.space;
    if (step.kind == Kind::store || step.kind == Kind::atomic)
      return space != isa::Space::global && space != isa::Space::shared;
    return step.kind == Kind::service || step.effects().may_write(isa::Space::local);
  }

  static void note_store(const Step& step, std::uint64_t address, std::map<std::uint64_t, Stored>& cells,
                         std::size_t index) {
    const unsigned bytes = step.access.element_bytes;
    auto first = cells.lower_bound(address);
    if (first != cells.begin() && std::prev(first)->first + std::prev(first)->second.bytes > address) --first;
    cells.erase(first, cells.lower_bound(address + step.access.bytes()));
    for (unsigned element = 0; bytes >= 4 && element < step.access.elements; ++element)
      cells[address + std::uint64_t{element} * bytes] = {index, bytes, step.sources[1 + element]};
  }

  void replace_load(Step& load, std::uint64_t address, std::map<std::uint64_t, Stored>& cells,
                    std::vector<std::vector<Step>>& before, std::size_t index) {
    const unsigned bytes = load.access.element_bytes;
    const auto cell_of = [&](std::size_t element) { return cells.find(address + element * bytes); };
    for (std::size_t element = 0; element < load.results.size(); ++element) {
      const auto cell = cell_of(element);
      if (cell == cells.end() || cell->second.bytes != bytes ||
          emit_.bank(cell->second.value) != emit_.bank(load.results[element]))
        return;
    }
    for (std::size_t element = 0; element < load.results.size(); ++element) {
      Stored& cell = cell_of(element)->second;
      if (!std::exchange(cell.is_kept, true)) {
        const Slot kept = emit_.fresh(emit_.bank(cell.value));
        before[cell.step].push_back(
            {.kind = Kind::move, .sources = {std::exchange(cell.value, kept)}, .results = {kept}});
      }
      before[index].push_back({.kind = Kind::move,
                               .sources = {cell.value},
                               .results = {load.results[element]},
                               .origin = load.origin});
    }
    load = {.origin = load.origin, .weight = load.weight};
  }

  Draft& draft_;
  Emitter emit_;
  const std::vector<Extent>& extents_;
  std::uint64_t window_;
  std::unordered_map<Slot, std::uint64_t> known_;  // Registers that only ever hold one number.
};

}  // namespace

void forward_locals(Draft& draft) {
  if (draft.program.storage.local.size() <= 1) return;  // The last is the stack.
  Locals locals(draft);
  for (Body& body : draft.bodies) {
    for (Block& block : body.blocks) locals.forward(block);
  }
  locals.drop_stores();
}

}  // namespace ptxemu::lower
