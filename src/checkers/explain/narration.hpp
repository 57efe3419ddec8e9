// A step that a thread has run, in words.
#pragma once

#include "checkers/explain/follower.hpp"
#include "ptxemu/finding.hpp"

namespace ptxemu::checkers {

struct Narration {
  Finding::Step step;
  bool overflows = false;
};

// `shows_address` is for a load: whether to say where it read.
Narration narrate(const lower::Program& program, const Executed& executed, bool shows_address = true);

}  // namespace ptxemu::checkers
