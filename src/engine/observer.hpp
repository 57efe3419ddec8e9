// How a checker watches a launch. An op that nobody watches costs nothing.
#pragma once

#include <memory>

#include "engine/op.hpp"

namespace ptxemu::engine {

// Watches one CTA at a time, on one host thread.
class CtaObserver {
 public:
  virtual ~CtaObserver() = default;

  virtual void begin(Cta& cta) = 0;
  virtual void end(Cta& cta) = 0;
};

class Observer {
 public:
  virtual ~Observer() = default;

  // Called from any host thread.
  virtual std::unique_ptr<CtaObserver> observe_ctas() = 0;
};

}  // namespace ptxemu::engine
