// Runs a launch with the checkers that it asks for, as often as it takes.
//
// An attempt is as quick as the kernel's lessons allow: on all host threads, in batches, behind the screen.
// If the screen is in doubt, or there is a finding, the launch is undone and run again with more care. So
// whatever is reported comes from one thread, running one CTA at a time. The race checker's cheap rules flag
// some idioms, and then further attempts use the costly rules that clear those. Such attempts repeat exactly,
// so one can use what the last has learnt.
#pragma once

#include <optional>

#include "checkers/checkers.hpp"
#include "checkers/pools.hpp"
#include "checkers/race/load_uses.hpp"
#include "checkers/screen/screen.hpp"
#include "checkers/streams/recorder.hpp"
#include "engine/run/finding_log.hpp"

namespace ptxemu::checkers {

struct Checks {
  bool any() const { return race || uninitialized; }

  bool race = false;
  bool uninitialized = false;
};

// With what its launches have taught, so that later ones need fewer attempts.
struct CheckedKernel {
  CheckedKernel(lower::Program program, int device, engine::Mode mode);

  const engine::Executable code;
  const ScreenedKernel screened;
  const bool has_frames, hands_over;
  Lessons lessons;
  std::string warnings = accumulator_warnings(code.program);  // Until a launch has given them.
};

// What a device's launches share.
struct Checking {
  engine::Engine& engine;
  Checks checks;
  const host::Suppressions& suppressions;
  memory::Journal& journal;
  unsigned schedules = 0;  // As in DeviceOptions.
  std::optional<Recording> recording{};
  const memory::DeclaredPools* pools = nullptr;
  // If given, it makes one more observer for each attempt, which hears of each event first.
  std::function<std::unique_ptr<Observer>(const engine::Launch&)> guest{};
};

// The same launch of other code or other CTAs, with no log, observer or timeout.
engine::Launch launch_again(const engine::Launch& launch, const engine::Executable& code,
                            const LaunchConfig& config);

class CheckedRun {
 public:
  // Without a kernel, nothing but bounds is checked. With one, the journal afterwards holds what the launch
  // has changed.
  CheckedRun(const Checking& checking, CheckedKernel* kernel, const engine::Launch& launch);

  queue::Progress advance(queue::Budget budget);
  void give_up() { attempt_->execution->give_up(); }
  std::uint64_t blocks_done() const { return attempt_->execution->blocks_done(); }
  // Before other work or the host goes on, after which it cannot be undone. False if it has begun again, with
  // the care that needs no second attempt.
  bool commit();
  // What it has used since the last time, if that is recorded. It has to be committed or finished.
  std::vector<Segment> take_segments();

  LaunchResult result;  // Once it has finished.

 private:
  struct Attempt {
    explicit Attempt(const host::Suppressions& suppressions) : log(suppressions) {}

    engine::FindingLog log;
    Lessons lessons;  // As they were when it began.
    bool is_hurried = false;
    std::optional<LoadUses> uses;
    std::vector<std::unique_ptr<Observer>> observers;
    Screen* screen = nullptr;
    Recorder* recorder = nullptr;
    std::optional<engine::GlobalAreas> areas;
    std::optional<engine::Watch> watch;
    std::optional<engine::Execution> execution;
  };

  void begin_attempt();
  void begin_again();
  void add_observers(Attempt& attempt);
  // Each is false if another attempt is needed.
  bool conclude_attempt();
  bool settle_doubts();
  bool conclude_schedule();

  const Checking checking_;
  CheckedKernel* kernel_;
  engine::Launch launch_;
  const std::optional<std::uint64_t> own_schedule_;
  const double own_timeout_;
  unsigned schedules_tried_ = 0;
  unsigned restarts_ = 0;
  std::optional<memory::Journal::Recording> recording_;
  std::optional<LaunchResult> first_;  // Of the attempts that settle doubts.
  std::optional<LoadUses> known_uses_;
  std::optional<Attempt> attempt_;
};

}  // namespace ptxemu::checkers
