// A run of the slow kernel from the start of an epoch, which can stop before any step and go on later.
//
// It stops inside its observer, on a host thread of its own, so the engine does just what it would have done
// anyway. That thread and the caller's never run at the same time.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "checkers/replay/resident.hpp"

namespace ptxemu::checkers::replay {

struct Hit {
  Moment moment;
  Stop stop;
};

struct Search {
  const Goal* goal = nullptr;
  Moment after;  // Only later steps are tested.
  Moment limit;  // It stops at the first moment that is not before this.
  bool wants_last = false;
};

class Walk {
 public:
  Walk(Subject& subject, Epochs epochs, memory::Journal& journal);
  ~Walk();
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  // Throws Interrupted, and is then stopped before some step.
  std::optional<Hit> run(const Search& search);

  // Once it has ended, it is past all steps of its last epoch.
  Moment now() const { return now_; }
  bool has_ended() const { return now_.step == past_all_steps; }
  // Null unless the block is running, or was the last to.
  const Resident* resident(std::uint64_t block) const;
  // One that is in the next step, or was in the last.
  ThreadId leader() const { return leader_; }

 private:
  class Guide;
  class Walker;

  void work();
  void hand_over(bool to_worker);
  void reach(Moment moment, const Turn& turn);
  void note_store(const Walker& walker, const Footprint& footprint);
  void note_nan(const Walker& walker, const engine::Op& op);
  bool may_note() const;

  Subject& subject_;
  Part part_;
  std::uint64_t steps_ = 0;
  std::map<const engine::Cta*, const Resident*> residents_;
  Rerun rerun_;
  std::optional<engine::Execution> execution_;

  Moment now_;
  ThreadId leader_;
  Search search_;
  std::optional<Hit> hit_;
  bool is_interrupted_ = false, is_abandoned_ = false;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  bool is_workers_turn_ = false;
  std::thread worker_;
};

}  // namespace ptxemu::checkers::replay
