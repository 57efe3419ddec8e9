// Brings memory to what it holds when an epoch begins, at the engine's full speed.
//
// The way there is a stack of stretches, each with its journal, and shorter towards the top. So to go back a
// few epochs undoes little.
#pragma once

#include <memory>
#include <vector>

#include "checkers/replay/subject.hpp"

namespace ptxemu::checkers::replay {

class Trail {
 public:
  explicit Trail(Subject& subject) : subject_(subject) {}

  std::uint64_t epoch() const { return stretches_.empty() ? subject_.epochs.first : stretches_.back().end; }
  // No epoch before that one may fail. Throws Interrupted, and is then somewhere on the way.
  void go_to(std::uint64_t wanted);

  // For a run from where it is. Its owner must undo it, or hand it back.
  std::unique_ptr<memory::Journal> new_journal() const;
  void extend(std::uint64_t end, std::unique_ptr<memory::Journal> journal) {
    stretches_.push_back({end, std::move(journal)});
  }

 private:
  struct Stretch {
    std::uint64_t end = 0;
    std::unique_ptr<memory::Journal> journal;
  };

  void run_stretch(std::uint64_t end);

  Subject& subject_;
  std::vector<Stretch> stretches_;
};

}  // namespace ptxemu::checkers::replay
