// Operations that the lanes of a warp do together.
//
// From sm_70, lanes meet by operation and member mask. They may be at different instructions, and then each
// brings its own instruction's operands.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/state/cta.hpp"

namespace ptxemu::engine {

class Team {
 public:
  Team(Cta& of, std::span<const Wait> parts) : cta(of), op(*parts[0].op), warp(parts[0].warp), parts_(parts) {
    for (const Wait& part : parts) lanes |= part.lanes;
  }

  // Each member's source, as a T of 32 or 64 bits. Other lanes hold anything.
  template <class T>
  PerLane<T> read(std::size_t source) const {
    PerLane<T> values;
    const auto lanes_of = [&](const Op& of) {
      return cta.registers.view(of.step->sources[source]).template warp<T>(warp);
    };
    std::copy_n(lanes_of(op), warp_size, values.begin());
    for (const Wait& part : parts_.subspan(1)) {
      const T* const own = lanes_of(*part.op);
      for_each_bit(part.lanes, [&](std::uint32_t lane) { values[lane] = own[lane]; });
    }
    return values;
  }
  // The members whose predicate is true.
  std::uint32_t read_predicate(std::size_t source) const;

  // These write for the members only, and skip an instruction that lacks the result.
  template <class T>
  void write(std::size_t result, const PerLane<T>& values) const {
    for (const Wait& part : parts_) {
      if (result >= part.op->step->results.size()) continue;
      T* const own =
          reinterpret_cast<T*>(cta.registers.modify(part.op->step->results[result])) + warp * warp_size;
      if (part.lanes == all_lanes) {
        std::copy_n(values.begin(), warp_size, own);
      } else {
        for_each_bit(part.lanes, [&](std::uint32_t lane) { own[lane] = values[lane]; });
      }
    }
  }
  void write_predicate(std::size_t result, std::uint32_t true_lanes) const;

  std::span<const Wait> parts() const { return parts_; }

  Cta& cta;
  const Op& op;  // Of the first part.
  const std::uint32_t warp;
  std::uint32_t lanes = 0;  // The members, without those that have exited.

 private:
  std::span<const Wait> parts_;
};

struct Collective {
  enum class Members : std::uint8_t {
    named,       // By the last source.
    whole_warp,  // As for .sync.aligned.
    active,      // Whoever is there.
  };

  void (*run)(const Team& team) = nullptr;
  Members members = Members::named;
  std::shared_ptr<const void> details;  // Whatever else `run` worked out at load.
  // If given, it is tried first. False unless it could do all the active warps at once.
  bool (*run_for_all)(Cta& cta, const Op& op) = nullptr;
};

// The handler of an op that keeps a Collective.
Handler meet;

inline Handler* bind_collective(Op& op, Collective collective) {
  op.keep(std::move(collective));
  return meet;
}

}  // namespace ptxemu::engine
