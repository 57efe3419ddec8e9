// A step of the program, decoded once for the interpreter.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "engine/lanes/lanes.hpp"
#include "lower/program.hpp"
#include "semantics/form.hpp"

namespace ptxemu::engine {

struct Cta;
struct Op;

// Runs the op for the CTA's active threads. Gives the op at which they go on, or Schedule::stop() once they
// have exited or are parked. Throws Fault.
using Handler = const Op*(Cta& cta, const Op* op);

struct Op {
  Handler* run = nullptr;
  std::uint32_t weight = 0;
  bool is_always_told = false;  // To observers, even if none is alert.
  lower::Slot result = 0;       // The step's first result, and its first sources.
  std::array<lower::Slot, 4> sources{};
  Arithmetic* loop = nullptr;
  const Op* target = nullptr;
  const std::uint64_t* live = nullptr;  // The slots that threads which are parked here need.
  const lower::Step* step = nullptr;

  Handler* inner = nullptr;    // For a handler that wraps another.
  Handler* in_turn = nullptr;  // What runs once earlier clusters have finished.
  std::uint32_t constant = 0;  // The handler's own.
  std::uint32_t cache = 0;     // Its two entries in each CTA's cache of regions, if it touches memory.
  std::shared_ptr<const void> details;

  // Whatever else the handler worked out at load.
  template <class T>
  void keep(T value) {
    details = std::make_shared<const T>(std::move(value));
  }
  template <class T>
  const T& kept() const {
    return *static_cast<const T*>(details.get());
  }
  const isa::Operation& operation() const { return *step->form->operation; }
};

}  // namespace ptxemu::engine
