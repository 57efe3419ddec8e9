#include "checkers/uninitialized/taint.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

namespace ptxemu::checkers {
namespace {

using Bits = boost::container::small_vector<std::uint64_t, 8>;

std::uint64_t bits_of_bytes(std::uint8_t bytes) {
  std::uint64_t bits = 0;
  engine::for_each_bit(bytes, [&](std::uint32_t byte) { bits |= std::uint64_t{0xff} << 8 * byte; });
  return bits;
}

bool is_integer(isa::Type type) {
  return isa::kind(type) == isa::TypeKind::signed_integer ||
         isa::kind(type) == isa::TypeKind::unsigned_integer;
}

// In each of these, setting a bit of such a source can only set bits of the result.
std::size_t count_data_sources(const isa::Operation& operation) {
  const std::string& opcode = operation.opcode;
  if (opcode == "mov") return SIZE_MAX;
  if (opcode == "and" || opcode == "or" || opcode == "prmt" || opcode == "bfi" || opcode == "shf" ||
      opcode == "selp" || opcode == "slct") {
    return 2;
  }
  const bool resizes =
      opcode == "cvt" && operation.modifiers.empty() && std::ranges::all_of(operation.types, is_integer);
  return resizes || opcode == "shl" || opcode == "shr" || opcode == "bfe" ? 1 : 0;
}

}  // namespace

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
    : function_(semantics::lane_function({*step.form, dialect})),
      data_sources_(count_data_sources(*step.form->operation)),
      masks_(step.form->operation->opcode == "and" || step.form->operation->opcode == "bfi") {
  const auto& operands = step.form->operands;
  if (function_ && !operands.empty() && !operands[0].values.empty())
    result_bytes_ = (1U << std::clamp<unsigned>(isa::bytes(operands[0].values[0].type), 1, 8)) - 1;
}

void TaintRule::apply(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                      std::span<Taint> results) const {
  std::ranges::fill(results, Taint{});
  if (!function_) return;
  const auto is_tainted = [](Taint taint) { return static_cast<bool>(taint); };
  const auto others = sources.subspan(std::min(data_sources_, sources.size()));
  if (const auto cause = std::ranges::find_if(others, is_tainted); cause != others.end()) {
    std::ranges::fill(results, Taint{cause->origin, result_bytes_, Taint::Use::computed});
  } else {
    follow_bytes(values, sources, results);
  }
}

// Runs the instruction with a source's undefined bytes all clear, and then all set. What differs depends on
// them.
void TaintRule::follow_bytes(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                             std::span<Taint> results) const {
  const auto run_with = [&](auto is_set) {
    Bits probe(values.begin(), values.end()), outcome(results.size());
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const std::uint64_t undefined = bits_of_bytes(sources[index].bytes);
      probe[index] = (probe[index] & ~undefined) | (is_set(index) ? undefined : 0);
    }
    function_({probe.data(), probe.size()}, {outcome.data(), outcome.size()});
    return outcome;
  };
  Bits last = run_with([](std::size_t) { return false; });
  for (std::size_t source = 0; source < sources.size(); ++source) {
    if (!sources[source]) continue;
    const Bits high = run_with([&](std::size_t index) { return index <= source; });
    for (std::size_t index = 0; index < results.size(); ++index) {
      engine::for_each_bit(result_bytes_, [&](std::uint32_t byte) {
        const auto changed = static_cast<std::uint8_t>((high[index] ^ last[index]) >> 8 * byte);
        if (changed == 0) return;
        results[index].origin = sources[source].origin;
        results[index].bytes |= 1U << byte;
        Taint::Use use = sources[source].use;
        if (use == Taint::Use::moved && changed != 0xff)
          use = masks_ ? Taint::Use::masked : Taint::Use::computed;
        results[index].use = std::max(results[index].use, use);
      });
    }
    last = high;
  }
}

}  // namespace ptxemu::checkers
