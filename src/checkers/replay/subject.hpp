// The launch that a debugger runs again and again, a part at a time.
//
// Where CTAs run one after another, each is an epoch, and any run of them can be launched by itself. Where
// they can take turns, the whole launch is one epoch.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "checkers/checked_launch.hpp"
#include "lower/inspectable.hpp"
#include "ptxemu/debug.hpp"

namespace ptxemu::checkers::replay {

// Thrown where the user's wish to stop is heeded.
struct Interrupted {
  std::optional<Finding> where;  // If a run was cut short.
};

struct Epochs {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

struct Subject {
  // `optimised` is the kernel of the launch.
  Subject(const Checking& how, CheckedKernel& optimised, lower::Inspectable lowered, const engine::Launch& of,
          std::function<bool()> is_interrupted);

  const lower::Program& program() const { return slow.code.program; }
  std::uint32_t statement_of(const lower::Step& step) const;
  std::uint64_t epoch_of(std::uint64_t block) const { return is_one_epoch ? 0 : block; }
  ThreadId thread_of(const Finding& finding) const;
  // With all host threads only where the race checker vouches that they change nothing.
  engine::Engine& engine_to_check();
  engine::Engine& engine_to_repeat();

  const Checking checking;
  CheckedKernel& quick;
  CheckedKernel slow;  // It has every instruction and every register.
  const std::vector<lower::RegisterSlots> registers;
  const engine::Launch& launch;
  const bool is_one_epoch;
  const Epochs epochs;
  std::vector<Statement> statements;
  std::vector<std::uint32_t> first_statements;  // Of each routine.
  engine::Engine one_thread{1};
  std::function<bool()> must_stop;
};

// Some of its epochs, as a launch of their own.
struct Part {
  Part(const Subject& subject, const CheckedKernel& kernel, Epochs epochs);
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;

  LaunchConfig config;
  engine::Launch launch;
};

// What a run with no checker needs around it, so that the journal can undo it.
class Rerun {
 public:
  Rerun(const Subject& subject, engine::Launch& launch, memory::Journal& journal,
        std::unique_ptr<Observer> observer = {});

 private:
  memory::Journal::Recording recording_;
  engine::FindingLog unread_;
  std::unique_ptr<Observer> observer_;
  engine::GlobalAreas areas_;
  engine::Watch watch_;
};

// Throws Error if it has not kept all.
void undo(memory::Journal& journal);

}  // namespace ptxemu::checkers::replay
