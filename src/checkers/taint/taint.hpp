// Which bits of a CTA's slots a checker follows, and where they come from.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "engine/lanes/mask.hpp"
#include "lower/program.hpp"
#include "semantics/form.hpp"

namespace ptxemu::checkers {

struct Taint {
  // What has been done to those bits. Each outranks those before it.
  enum class Use : std::uint8_t {
    moved,   // In whole bytes.
    masked,  // As for a bit field.
    half,    // Computed on, as one element of a packed pair.
    computed,
    product,  // Multiplied as a part of a matrix, which may be padding.
  };

  explicit operator bool() const { return bits != 0; }
  Taint within(unsigned bytes) const {
    return {bytes < 8 ? bits & ((std::uint64_t{1} << 8 * bytes) - 1) : bits, origin, use};
  }

  std::uint64_t bits = 0;
  std::uint32_t origin = 0;  // The checker's own.
  Use use = Use::moved;
};

// All of each group of `unit` bits that holds any of them.
std::uint64_t in_whole_units(std::uint64_t bits, unsigned unit);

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

  // Gives the origin of what comes from two.
  using Join = std::function<std::uint32_t(std::uint32_t, std::uint32_t)>;

  // What an instruction takes from memory counts as defined.
  void apply(std::span<const std::uint64_t> values, std::span<const Taint> sources, std::span<Taint> results,
             const Join& join) const;

 private:
  using Values = boost::container::small_vector<std::uint64_t, 8>;

  // With the tainted bits of the first `changed` sources set to the pattern, and those of the others clear.
  Values run_with(std::span<const std::uint64_t> values, std::span<const Taint> sources, std::size_t changed,
                  std::uint8_t pattern) const;
  void follow_bits(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                   std::span<Taint> results, const Join& join) const;
  void follow_halves(std::span<const std::uint64_t> values, std::span<const Taint> sources,
                     std::span<Taint> results, Taint cause) const;

  semantics::LaneFunction function_;
  std::size_t result_count_;
  std::size_t data_sources_;  // How many of the first sources it only selects bits from.
  bool masks_;
  bool is_packed_;
  bool carries_upward_;
  bool packs_ = false;  // It puts several registers into one.
  std::uint64_t result_bits_ = 0;
  unsigned element_bits_ = 64;  // Of a result.
};

}  // namespace ptxemu::checkers
