// Carries taints through a CTA's slots, and tells where they are used. What taints stand for, where they come
// from and what memory does to them is left to the checker.
#pragma once

#include <map>
#include <utility>

#include "checkers/checkers.hpp"
#include "checkers/taint/taint.hpp"
#include "engine/ops/team.hpp"

namespace ptxemu::checkers {

// Those of a launch's ops, made when they are first needed.
class TaintRules {
 public:
  explicit TaintRules(const engine::Launch& launch)
      : dialect_{launch.module().version, launch.module().target, launch.gpu.sm} {}

  const TaintRule& of(const engine::Op& op) {
    return rules_.try_emplace(&op, *op.step, dialect_).first->second;
  }

 private:
  semantics::Dialect dialect_;
  std::map<const engine::Op*, TaintRule> rules_;
};

class TaintFollower : public CtaObserver {
 public:
  TaintFollower(engine::Cta& watched, TaintRules& rules);

  void begin() override;
  void before(const engine::Op& op) override;
  void meet(const engine::Team& team) override;

 protected:
  enum class Sink : std::uint8_t { branch, address, atomic, barrier, runtime, opaque_data };

  // `source` is an index into the step's. What a store writes is no sink: see `touch`.
  virtual void use(const engine::Op& op, std::uint32_t thread, std::size_t source, Taint taint,
                   Sink sink) = 0;
  // What a lane gets from one that takes no part in the shuffle.
  virtual Taint from_absent_lane(const engine::Op& /*shuffle*/) const { return {}; }
  // The origin of a value that comes from both.
  virtual std::uint32_t join(std::uint32_t one, std::uint32_t /*other*/) { return one; }
  virtual bool still_matters(Taint /*taint*/) const { return true; }
  // Whether it keeps any of its own that will come back into slots.
  virtual bool holds_taints() const { return false; }

  void update_alert() { alert = taints.any() || !saved_.empty() || holds_taints(); }
  void clear_results(const engine::Op& op, const engine::Mask& threads);
  // Those bits of what the store is about to write as that element.
  Taint stored_taint(const engine::Op& store, unsigned element, std::uint32_t thread) const;

  const engine::Executable& code;
  Taints taints;

 private:
  void follow(const engine::Op& op, std::uint32_t thread);
  void follow_opaque(const engine::Op& op);
  engine::PerLane<Taint> shuffled(const engine::Team& team, const engine::PerLane<Taint>& offered) const;

  TaintRules& rules_;
  std::map<std::pair<std::uint32_t, std::size_t>, Taint> saved_;  // By thread, and index in Cta::saved.
};

}  // namespace ptxemu::checkers
