#include "debug/stepping.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ptxemu::debug {
namespace {

// The line of each open call, inlined or not, outermost first. The thread's own line is the last.
std::vector<Line> path_of(const ThreadState& state, const Listing& listing) {
  std::vector<Line> path;
  for (const std::uint32_t statement : state.frames)
    std::ranges::copy(listing.lines_of(statement), std::back_inserter(path));
  std::ranges::reverse(path);
  return path;
}

}  // namespace

StepTest step_test(Move move, Direction direction, const Debugger& debugger, const Listing& listing,
                   ThreadId thread) {
  const ThreadState start = debugger.state(thread);
  const std::size_t calls = std::max<std::size_t>(start.frames.size(), 1);
  const auto open_calls = [&debugger, thread] { return debugger.state(thread).frames.size(); };
  if (move == Move::go_on) return [] { return false; };
  if (move == Move::finish) return [=] { return open_calls() < calls; };
  if (move == Move::stepi || move == Move::nexti) {
    // A thread that is put aside has yet to get its turn for the instruction that it is at.
    bool has_to_run = direction == Direction::forward && start.kind != ThreadState::Kind::running &&
                      start.kind != ThreadState::Kind::waiting;
    return [=]() mutable {
      return !std::exchange(has_to_run, false) && (move == Move::stepi || open_calls() <= calls);
    };
  }
  std::vector<Line> last = path_of(start, listing);
  const std::size_t depth = move == Move::next ? std::max<std::size_t>(last.size(), 1) : SIZE_MAX;
  if (direction == Direction::backward) last.clear();
  return [&debugger, &listing, thread, depth, last]() mutable {
    std::vector<Line> path = path_of(debugger.state(thread), listing);
    path.resize(std::min(path.size(), depth));
    // Line 0 is code that belongs to no line.
    return !path.empty() && path.back().number != 0 && std::exchange(last, path) != path;
  };
}

}  // namespace ptxemu::debug
