// Runs a launch with checkers looking on.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "checkers/checker.hpp"
#include "checkers/provenance.hpp"
#include "engine/engine.hpp"

namespace ptxemu::checkers {

// An executable whose handlers call the checkers, and then the handlers that they stand for.
class WatchedKernel {
 public:
  WatchedKernel(lower::Program program, int device, engine::Mode mode);

  // Until a checker is first alert, the ops that only an alert one sees keep their own handlers.
  void watch_every_op() const;

  mutable engine::Executable code;
  mutable bool watches_every_op = false;
  std::vector<engine::Handler*> handlers;  // Of each op.
  Provenance provenance;
};

// The launch's code is the kernel's. `written` is null unless writes are tracked.
LaunchResult run_watched(engine::Engine& engine, const WatchedKernel& kernel, engine::Launch launch,
                         std::span<const std::unique_ptr<Checker>> checkers, WrittenMemory* written);

}  // namespace ptxemu::checkers
