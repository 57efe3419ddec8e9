// Moves a launch to any moment. The trail leads to the start of an epoch, a walk goes on from there, and the
// survey says which findings lie on the way.
#pragma once

#include <memory>
#include <optional>

#include "checkers/replay/survey.hpp"
#include "checkers/replay/walk.hpp"

namespace ptxemu::checkers::replay {

class Journey {
 public:
  explicit Journey(Subject& subject) : subject_(subject), now_{subject.epochs.first} {}
  ~Journey();
  Journey(const Journey&) = delete;
  Journey& operator=(const Journey&) = delete;

  // As those of Debugger.
  Stop forward(const Goal& goal);
  Stop backward(const Goal& goal);
  Stop go_to(Moment moment);
  Moment now() const { return now_; }
  const std::optional<LaunchResult>& result() const { return survey_.result(); }

  // Null unless the block is running.
  const Resident* resident(std::uint64_t block) const { return walk_ ? walk_->resident(block) : nullptr; }

 private:
  template <class Find>
  Stop travel(Find find);
  Hit find_next(const Goal& goal);
  Hit find_last(const Goal& goal);
  Hit recover(const Interrupted& interruption);
  Stop arrive(const Hit& hit);

  Epochs epochs_of(const Goal& goal) const;
  // The next finding that stops it, or else the end of the launch.
  Hit next_obstacle(const Goal& goal);
  void survey(Moment moment);
  // Afterwards there is a walk, which has not passed that moment.
  void approach(Moment moment);
  void seek(Moment moment);
  void end_walk();

  Subject& subject_;
  Trail trail_{subject_};
  Survey survey_{subject_, trail_};
  std::unique_ptr<memory::Journal> journal_;  // Of the walk.
  std::optional<Walk> walk_;
  Moment now_;
  std::exception_ptr failure_;  // After which memory is not what it should be.
};

}  // namespace ptxemu::checkers::replay
