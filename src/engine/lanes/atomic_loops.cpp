#include "engine/lanes/variants.hpp"
#include "semantics/atomic_sum.hpp"

namespace ptxemu::engine {
namespace {

template <class T, bool InShared>
struct AddLanes {
  using Word [[gnu::may_alias]] = semantics::Bits<T>;

  template <InstructionSet>
  static bool run(std::byte* host, const std::byte* addends, std::uint32_t chosen, std::byte* to) {
    auto *const words = reinterpret_cast<Word*>(host), *const old = reinterpret_cast<Word*>(to);
    const auto* const b = reinterpret_cast<const Word*>(addends);
    semantics::Bits<T> changes = 0;
    const auto add = [&](std::uint32_t lane) {
      const semantics::Bits<T> before = words[lane],
                               after = semantics::to_bits(semantics::atomic_sum<T, InShared>(
                                   semantics::from_bits<T>(before), semantics::from_bits<T>(b[lane])));
      words[lane] = after;
      old[lane] = before;
      changes |= before ^ after;
    };
    if (chosen == all_lanes) {
      PTXEMU_INDEPENDENT_LANES
      for (std::uint32_t lane = 0; lane < warp_size; ++lane) add(lane);
    } else {
      for_each_bit(chosen, add);
    }
    return changes != 0;
  }
};

}  // namespace

Variants<AddRow> row_adder(unsigned bytes, bool is_floating, bool in_shared) {
  if (bytes == 8)
    return is_floating ? variants_of<AddLanes<double, true>> : variants_of<AddLanes<std::uint64_t, true>>;
  if (!is_floating) return variants_of<AddLanes<std::uint32_t, true>>;
  return in_shared ? variants_of<AddLanes<float, true>> : variants_of<AddLanes<float, false>>;
}

}  // namespace ptxemu::engine
