#include "checkers/replay/trail.hpp"

#include <algorithm>
#include <chrono>

namespace ptxemu::checkers::replay {
namespace {

constexpr std::uint64_t stretch_ratio = 64;
constexpr auto time_between_looks = std::chrono::milliseconds(50);  // At whether to stop.

}  // namespace

std::unique_ptr<memory::Journal> Trail::new_journal() const {
  return std::make_unique<memory::Journal>(subject_.launch.memory.heap(), subject_.checking.engine.threads);
}

void Trail::go_to(std::uint64_t wanted) {
  for (; epoch() > wanted; stretches_.pop_back()) undo(*stretches_.back().journal);
  while (epoch() < wanted) run_stretch(wanted - (wanted - epoch()) / stretch_ratio);
}

void Trail::run_stretch(std::uint64_t end) {
  if (subject_.must_stop()) throw Interrupted{};
  engine::Engine& engine = subject_.engine_to_repeat();
  Part part(subject_, subject_.quick, subject_.epochs);
  part.launch.threads = engine.threads_for(part.launch);
  extend(epoch(), new_journal());
  Stretch& stretch = stretches_.back();
  const Rerun rerun(subject_, part.launch, *stretch.journal);
  for (std::uint64_t count = 1; stretch.end < end;) {
    count = std::min(count, end - stretch.end);
    if (!subject_.is_one_epoch) part.config.blocks = {stretch.end, stretch.end + count - 1};
    engine::Execution run(engine, part.launch);
    while (run.advance() == queue::Progress::working) {
    }
    run.give_up();
    const LaunchResult result = run.finish();
    stretch.end += count;
    if (result.status != Status::success)
      throw Error(result.status,
                  "the launch does not repeat: a block that ran well has failed the next time");
    if (stretch.end < end && subject_.must_stop()) throw Interrupted{};
    if (result.counters.time < time_between_looks) count *= 2;
  }
}

}  // namespace ptxemu::checkers::replay
