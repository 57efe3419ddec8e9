// Finds the launch's findings as a plain run does, and then the moment of each.
//
// Checkers need all that went before, and may need several attempts. So they do not look on while the user
// steps: they run ahead, from the start to somewhere past where the user is going.
#pragma once

#include <optional>
#include <vector>

#include "checkers/replay/trail.hpp"

namespace ptxemu::checkers::replay {

struct DatedFinding {
  bool is_fatal() const { return finding.status != Status::success; }

  Finding finding;
  Moment moment;
  bool is_shown = false;
};

class Survey {
 public:
  Survey(Subject& subject, Trail& trail) : subject_(subject), trail_(trail), reach_{subject.epochs.first} {}

  bool covers(Moment moment) const { return result_ || moment <= reach_; }
  // Until it covers that moment. It moves the trail. Throws Interrupted.
  void extend(Moment moment);

  std::vector<DatedFinding>& findings() { return findings_; }  // In order of time.
  // Once it has seen the launch end.
  const std::optional<LaunchResult>& result() const { return result_; }

 private:
  struct Dates;
  class Dater;

  LaunchResult run(CheckedKernel& kernel, Epochs epochs, memory::Journal& journal, Dates* dates);
  void run_and_undo(Epochs epochs, Dates& dates);
  std::vector<DatedFinding> date(const std::vector<Finding>& findings, std::optional<Moment> cut);
  Moment date_fatal(const Finding& finding);

  Subject& subject_;
  Trail& trail_;
  Moment reach_;
  std::vector<DatedFinding> findings_;
  std::optional<LaunchResult> result_;
};

}  // namespace ptxemu::checkers::replay
