// How a checker watches a launch.
//
// A checker swaps the handlers of an Executable of its own, so an op that nobody watches costs nothing. That
// shows it every load, store, atomic and fence. What it cannot see from outside a handler, the handler tells
// it, if Cta::observer is set. A watched launch runs on one host thread.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/op.hpp"

namespace ptxemu::engine {

struct Request;
class Team;

// A stage in the life of something that threads synchronise by: a phase of an mbarrier or of the cluster's
// barrier, or one of a thread's groups of asynchronous operations.
struct Phase {
  const void* object = nullptr;  // Any host address that stands for it alone while the cluster runs.
  std::uint64_t number = 0;      // Counts up, from 0 again if the object is initialised again.
};

// Watches one CTA at a time.
class CtaObserver {
 public:
  virtual ~CtaObserver() = default;

  virtual void begin(Cta& cta) = 0;

  // For every other instruction that touches memory, as it is issued and once the request has passed
  // locate(). An access with `until` is under way until that phase has been acquired, even for the thread
  // itself. Intent::update counts as an atomic. The words of an mbarrier need no telling.
  virtual void access(const Op& op, std::uint32_t thread, const Request& request,
                      std::optional<Phase> until = {}) = 0;
  // A read and a write of as many bytes, where what was unwritten stays so.
  virtual void copy(const Op& op, std::uint32_t thread, const Request& to, const Request& from,
                    std::optional<Phase> until = {}) = 0;

  // What those lanes have done and seen is ordered before what threads do after they acquire that phase, or
  // a later one of its object. They may be of any CTA of the cluster.
  virtual void release(std::uint32_t warp, std::uint32_t lanes, Phase into) = 0;
  virtual void acquire(std::uint32_t warp, std::uint32_t lanes, Phase from) = 0;
  // Whoever acquires `into` acquires `from` too, as far as that has come by now.
  virtual void forward(Phase from, Phase into) = 0;

  // The CTA's own barriers, unless all threads pass in one step.
  virtual void arrive_at_barrier(std::uint32_t name, std::uint32_t warp) = 0;
  virtual void leave_barrier(std::uint32_t name, const Mask& threads) = 0;
  // Just before the team's operation runs.
  virtual void meet(const Team& team) = 0;
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual std::unique_ptr<CtaObserver> observe_ctas() = 0;
};

}  // namespace ptxemu::engine
