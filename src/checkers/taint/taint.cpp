#include "checkers/taint/taint.hpp"

#include <algorithm>

namespace ptxemu::checkers {
namespace {

bool is_integer(isa::Type type) {
  return isa::kind(type) == isa::TypeKind::signed_integer ||
         isa::kind(type) == isa::TypeKind::unsigned_integer;
}

// In each of these, setting a bit of such a source can only set bits of the result.
std::size_t count_data_sources(const isa::Operation& operation) {
  const bool resizes = operation.opcode == "cvt" && operation.modifiers.empty() &&
                       std::ranges::all_of(operation.types, is_integer);
  return resizes ? 1 : operation.effects.selected_sources;
}

// No bit of the result depends on a higher bit of a source.
bool carries_only_upward(const isa::Operation& operation) {
  const std::string_view opcode = operation.opcode;
  const auto& modifiers = operation.modifiers;
  if (!std::ranges::all_of(operation.types, is_integer) && opcode != "not" && opcode != "xor") return false;
  if (opcode == "mul" || opcode == "mad") return modifiers.size() == 1 && operation.has("lo");
  return modifiers.empty() &&
         (opcode == "add" || opcode == "sub" || opcode == "neg" || opcode == "not" || opcode == "xor");
}

bool is_pair(isa::Type type) { return isa::name(type).ends_with("x2"); }

// Whether each byte is tainted whole, or as one of the source's is.
bool keeps_bytes(std::uint64_t result, std::uint64_t source) {
  for (; result != 0; result >>= 8) {
    const std::uint64_t byte = result & 0xff;
    bool is_kept = byte == 0 || byte == 0xff;
    for (std::uint64_t rest = source; rest != 0 && !is_kept; rest >>= 8) is_kept = (rest & 0xff) == byte;
    if (!is_kept) return false;
  }
  return true;
}

}  // namespace

std::uint64_t in_whole_units(std::uint64_t bits, unsigned unit) {
  if (unit >= 64) return bits != 0 ? UINT64_MAX : 0;
  std::uint64_t whole = 0;
  for (std::uint64_t part = (std::uint64_t{1} << unit) - 1; part != 0; part <<= unit)
    whole |= (bits & part) != 0 ? part : 0;
  return whole;
}

void Taints::set(lower::Slot slot, std::uint32_t thread, Taint taint) {
  const std::uint32_t warp = thread / engine::warp_size, lane = 1U << thread % engine::warp_size;
  if (!taint) return clear(slot, warp, lane);
  if (!slots_[slot]) slots_[slot] = std::make_unique<OfSlot>();
  auto& [threads, taints] = *slots_[slot];
  if (threads.empty()) ++tainted_slots_;
  threads.add(warp, lane & ~threads.lanes[warp]);
  taints[thread] = taint;
}

void Taints::clear(lower::Slot slot, std::uint32_t warp, std::uint32_t fewer) {
  fewer &= lanes(slot, warp);
  if (fewer == 0) return;
  slots_[slot]->threads.remove(warp, fewer);
  if (slots_[slot]->threads.empty()) --tainted_slots_;
}

void Taints::clear() {
  if (!any()) return;
  for (const auto& slot : slots_) {
    if (slot) slot->threads = {};
  }
  tainted_slots_ = 0;
}

TaintRule::TaintRule(const lower::Step& step, const semantics::Dialect& dialect)
    : result_count_(step.results.size()),
      data_sources_(count_data_sources(*step.form->operation)),
      masks_(step.form->operation->opcode == "and" || step.form->operation->opcode == "or" ||
             step.form->operation->opcode == "bfi"),
      is_packed_(std::ranges::any_of(step.form->operation->types, is_pair)),
      carries_upward_(carries_only_upward(*step.form->operation)) {
  if (step.results.empty() || step.effects().touches_memory()) return;
  if (step.is(isa::Family::arithmetic) || step.is(isa::Family::move))
    function_ = semantics::lane_function({*step.form, dialect});
  const isa::Type type = step.form->operands[0].values[0].type;
  packs_ = step.is(isa::Family::move) && step.sources.size() > step.results.size();
  result_bits_ = type == isa::Type::pred ? 1 : Taint{UINT64_MAX}.within(std::max(isa::bytes(type), 1U)).bits;
  if (is_pair(type)) element_bits_ = isa::bits(type) / 2;
}

void TaintRule::apply(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                      std::span<Taint> results, const Join& join) const {
  std::ranges::fill(results, Taint{});
  if (result_bits_ == 0) return;
  const auto is_tainted = [](Taint taint) { return static_cast<bool>(taint); };
  if (function_ && std::ranges::none_of(sources.subspan(std::min(data_sources_, sources.size())), is_tainted))
    return follow_bits(values, sources, results, join);
  Taint cause{.use = Taint::Use::computed};
  for (const Taint source : sources) {
    if (source)
      cause = {result_bits_, cause ? join(cause.origin, source.origin) : source.origin,
               std::max(cause.use, source.use)};
  }
  if (is_packed_) return follow_halves(values, sources, results, cause);
  if (carries_upward_) {
    std::uint64_t tainted = 0;
    for (const Taint source : sources) tainted |= source.bits;
    cause.bits &= tainted | -tainted;
  }
  std::ranges::fill(results, cause);
}

TaintRule::Values TaintRule::run_with(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                                      std::size_t changed, std::uint8_t pattern) const {
  Values probe(values.begin(), values.end()), outcome(result_count_);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const std::uint64_t bits = index < changed ? pattern * std::uint64_t{0x0101'0101'0101'0101} : 0;
    probe[index] = (probe[index] & ~sources[index].bits) | (bits & sources[index].bits);
  }
  function_({probe.data(), probe.size()}, {outcome.data(), outcome.size()});
  return outcome;
}

// Runs the instruction with a source's tainted bits all clear, and then all set. What differs depends on
// them.
void TaintRule::follow_bits(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                            std::span<Taint> results, const Join& join) const {
  Values last = run_with(values, sources, 0, 0);
  for (std::size_t source = 0; source < sources.size(); ++source) {
    const Taint from = sources[source];
    if (!from) continue;
    const Values high = run_with(values, sources, source + 1, 0xff);
    for (std::size_t index = 0; index < results.size(); ++index) {
      const std::uint64_t changed = (high[index] ^ last[index]) & result_bits_;
      if (changed == 0) continue;
      Taint::Use use = from.use;
      if (use == Taint::Use::moved && !keeps_bytes(changed, from.bits))
        use = masks_ ? Taint::Use::masked : Taint::Use::computed;
      if (use == Taint::Use::computed && packs_) use = Taint::Use::half;
      Taint& result = results[index];
      result = {result.bits | changed, result ? join(result.origin, from.origin) : from.origin,
                std::max(result.use, use)};
    }
    last = high;
  }
}

// An element that stays the same for zero, a NaN, and numbers near and far on both sides owes them nothing.
void TaintRule::follow_halves(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                              std::span<Taint> results, Taint cause) const {
  const Values low = run_with(values, sources, 0, 0);
  if (cause.use == Taint::Use::computed && element_bits_ < 64) cause.use = Taint::Use::half;
  for (const std::uint8_t pattern : {0xff, 0x3c, 0x7b, 0xfb}) {
    const Values other = run_with(values, sources, sources.size(), pattern);
    for (std::size_t index = 0; index < results.size(); ++index) {
      results[index] = {
          results[index].bits | (in_whole_units(other[index] ^ low[index], element_bits_) & result_bits_),
          cause.origin, cause.use};
    }
  }
}

}  // namespace ptxemu::checkers
