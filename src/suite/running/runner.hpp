// Runs a test, and judges what came of it.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "suite/claims.hpp"
#include "suite/running/expectations.hpp"
#include "suite/running/modules.hpp"
#include "suite/running/outcome.hpp"

namespace ptxemu::suite {

class Runner {
 public:
  struct Settings {
    bool coverage = false;
    const Claims* update_all_but = nullptr;  // Null: updates no file.
  };

  // The tests must outlive it.
  Runner(std::span<const Test> tests, Settings settings)
      : tests_(tests), settings_(settings), modules_(tests), expectations_(settings.update_all_but) {}

  // Once for each test. Any thread may call it; when it updates, one at a time.
  Outcome run(std::size_t index);
  // Once all have run.
  const host::Coverage& coverage() const { return modules_.coverage(); }

 private:
  void judge(const Test& test, SharedModule& module, Outcome& outcome);

  std::span<const Test> tests_;
  Settings settings_;
  Modules modules_;
  Expectations expectations_;
};

std::string mistake_text(const Test& test, const Mistake& mistake);
Diagnostic diagnostic_of(const Test& test, const Mistake& mistake);

}  // namespace ptxemu::suite
