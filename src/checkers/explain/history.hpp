// The last steps of one thread, each linked to the steps that made its sources.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "checkers/explain/follower.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::checkers {

class History {
 public:
  explicit History(const lower::Program& program) : program_(program), makers_(program.banks.size()) {}

  // `is_doubtful` if its results could differ between two runs that give it the same sources.
  void add(const Executed& executed, bool is_doubtful);
  // The few steps that made the slot's value, oldest first. That value is known to be right; a step whose own
  // values do not follow from it or from what is beyond doubt is left out.
  std::vector<Finding::Step> explain(lower::Slot slot) const;

 private:
  struct Maker {
    std::uint64_t number = 0;  // Steps count from 1.
    bool is_doubtful = false;
  };
  struct Record {
    Executed executed;
    boost::container::small_vector<Maker, 4> makers;  // Of its sources.
  };

  const lower::Program& program_;
  std::deque<Record> records_;
  std::uint64_t forgotten_ = 0;
  std::vector<Maker> makers_;  // Of each slot.
};

}  // namespace ptxemu::checkers
