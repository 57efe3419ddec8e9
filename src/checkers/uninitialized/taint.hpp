// Which bytes of a CTA's slots are undefined, and why.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/lanes/mask.hpp"
#include "lower/program.hpp"
#include "semantics/form.hpp"

namespace ptxemu::checkers {

struct Taint {
  // What has been done to the undefined bytes: moved about whole, cut as for a bit field, or more than that.
  enum class Use : std::uint8_t { moved, masked, computed };

  static constexpr std::uint8_t all_bytes = 0xff;

  explicit operator bool() const { return bytes != 0; }

  std::uint32_t origin = 0;  // The op that loaded or shuffled it.
  std::uint8_t bytes = 0;    // A bit each. A predicate has one.
  Use use = Use::moved;
};

class Taints {
 public:
  explicit Taints(std::size_t slots) : slots_(slots) {}

  bool any() const { return tainted_slots_ != 0; }
  bool any(lower::Slot slot) const { return slots_[slot] && slots_[slot]->threads.warps != 0; }
  std::uint32_t lanes(lower::Slot slot, std::uint32_t warp) const {
    return slots_[slot] ? slots_[slot]->threads.lanes[warp] : 0;
  }
  Taint get(lower::Slot slot, std::uint32_t thread) const {
    const bool is_tainted = (lanes(slot, thread / engine::warp_size) >> thread % engine::warp_size & 1) != 0;
    return is_tainted ? slots_[slot]->taints[thread] : Taint{};
  }

  void set(lower::Slot slot, std::uint32_t thread, Taint taint);
  void clear(lower::Slot slot, std::uint32_t warp, std::uint32_t lanes);
  void clear();

 private:
  struct OfSlot {
    engine::Mask threads;
    std::array<Taint, engine::max_threads> taints;
  };

  std::vector<std::unique_ptr<OfSlot>> slots_;
  std::uint32_t tainted_slots_ = 0;
};

// How the taints of a per-thread instruction's sources reach its results.
class TaintRule {
 public:
  TaintRule(const lower::Step& step, const semantics::Dialect& dialect);

  // The results of any other instruction count as defined.
  void apply(std::span<const std::uint64_t> values, std::span<const Taint> sources,
             std::span<Taint> results) const;

 private:
  void follow_bytes(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                    std::span<Taint> results) const;

  semantics::LaneFunction function_;
  std::size_t data_sources_ = 0;  // How many of the first sources it only selects bits from.
  bool masks_ = false;
  std::uint8_t result_bytes_ = Taint::all_bytes;
};

}  // namespace ptxemu::checkers
