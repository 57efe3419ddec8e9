// What a checker is. Adding one is a file with these two classes, and changes no instruction.
#pragma once

#include <memory>
#include <optional>

#include "checkers/footprint.hpp"
#include "ptxemu/launch.hpp"

namespace ptxemu::checkers {

// Its part in one CTA after another. See engine::CtaObserver for the events that come from there.
class CtaChecker {
 public:
  explicit CtaChecker(engine::Cta& watched) : cta(watched) {}
  virtual ~CtaChecker() = default;
  CtaChecker(const CtaChecker&) = delete;
  CtaChecker& operator=(const CtaChecker&) = delete;

  virtual void begin() {}

  // In this order for each op, with the op itself before `after`. Unless a checker is `alert`, only barriers,
  // fences, malloc and free have a `before` and an `after`.
  virtual void before(const engine::Op& /*op*/) {}
  virtual void touch(const Footprint& /*footprint*/) {}
  virtual void after(const engine::Op& /*op*/, const engine::Op* /*next*/) {}

  virtual void access(const engine::Op& /*op*/, std::uint32_t /*thread*/, const Span& /*span*/,
                      engine::Intent /*intent*/, const std::optional<engine::Phase>& /*until*/) {}
  // After the accesses that it consists of.
  virtual void copy(const Span& /*to*/, const Span& /*from*/) {}
  virtual void release(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, engine::Phase /*into*/) {}
  virtual void acquire(std::uint32_t /*warp*/, std::uint32_t /*lanes*/, engine::Phase /*from*/) {}
  virtual void forward(engine::Phase /*from*/, engine::Phase /*into*/) {}
  virtual void arrive_at_barrier(std::uint32_t /*name*/, std::uint32_t /*warp*/) {}
  virtual void leave_barrier(std::uint32_t /*name*/, const engine::Mask& /*threads*/) {}
  virtual void meet(const engine::Team& /*team*/) {}

  engine::Cta& cta;
  bool alert = false;
  bool minds_settled_loads = true;  // Those of memory that is all written, and read-only.
};

// Its part in a launch.
class Checker {
 public:
  Checker() = default;
  virtual ~Checker() = default;
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  virtual std::unique_ptr<CtaChecker> watch(engine::Cta& cta) = 0;
  virtual void finish(LaunchResult& /*result*/) {}
};

}  // namespace ptxemu::checkers
