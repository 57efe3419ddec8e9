// A kernel that is ready to run: its program, with a handler for each step.
#pragma once

#include <cstdint>
#include <vector>

#include <map>
#include "engine/ops/specials.hpp"
#include "engine/state/op.hpp"
#include "lower/program.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu::engine {

struct Mode {
  InstructionSet instructions = best_instruction_set();
  // The reference that the rest is tested against: a warp at a time, lane by lane, with no shapes.
  bool plain = false;
  bool any_order = false;  // As in DeviceOptions.
};

class Executable {
 public:
  // `device` is the compute capability.
  Executable(lower::Program lowered, int device, Mode how);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  const Op* entry() const { return &ops[program.routines.back().entry]; }
  std::uint32_t index_of(const Op* op) const { return op - ops.data(); }

  // Of a matrix, texture or surface instruction: the sources, other than data, that it overwrites.
  const std::vector<lower::Slot>& clobbered_by(const Op& op) const {
    static const std::vector<lower::Slot> none;
    const auto found = clobbered.find(&op);
    return found != clobbered.end() ? found->second : none;
  }

  struct SpecialInput {
    lower::Slot slot = 0;
    Special special;
  };

  const lower::Program program;
  const Mode mode;
  std::vector<Op> ops;  // One for each step.
  std::vector<SpecialInput> specials;
  std::map<const Op*, std::vector<lower::Slot>> clobbered;
  std::uint32_t cache_entries = 0;
  // Whether it reads memory in a way that could be waiting for another CTA.
  bool may_poll = false;
  // Whether its results depend on the order in which clusters reach some of its ops. They do so in grid
  // order.
  bool is_ordered = false;
  bool runs_in_batches = true;
  bool calls_runtime = false;
  bool is_asynchronous = false;  // Whether it uses Cta::async.
  // Each thing in it that is not implemented. It cannot run unless this is empty.
  std::vector<Diagnostic> unimplemented;
};

}  // namespace ptxemu::engine
