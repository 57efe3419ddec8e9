// How a session gets about in its launch.
#include <algorithm>
#include <bit>
#include <utility>

#include "debug/session.hpp"
#include "report/text.hpp"

namespace ptxemu::debug {
namespace {

constexpr BlockRange all_blocks{0, UINT64_MAX};

std::uint32_t first_thread_in(const Turn& turn) {
  const auto warp = std::ranges::find_if(turn.lanes, [](std::uint32_t lanes) { return lanes != 0; });
  return 32 * (warp - turn.lanes.begin()) + std::countr_zero(*warp);
}

void include(std::optional<BlockRange>& all, BlockRange more) {
  if (more.first <= more.last)
    all = all ? BlockRange{std::min(all->first, more.first), std::max(all->last, more.last)} : more;
}

bool is_live(const ThreadState& state) { return !state.frames.empty(); }

}  // namespace

std::optional<std::uint32_t> Session::test_breakpoints(const Turn& turn, std::optional<std::uint32_t> only,
                                                       Event& hit) {
  for (const auto& [number, breakpoint] : breakpoints_) {
    const Condition& condition = breakpoint.condition;
    if (!std::ranges::binary_search(breakpoint.location.statements, turn.statement) ||
        !condition.admits_block(turn.block))
      continue;
    // The thread in focus keeps it, if it can.
    const std::uint32_t threads = debugger_.config().block.count();
    for (std::uint32_t tried = 0; tried <= (only ? 0 : threads); ++tried) {
      const ThreadId id{turn.block, tried == 0 ? only.value_or(focus_.thread.thread) : tried - 1};
      if (!turn.has(id) || !condition.admits_thread(id.thread)) continue;
      std::string text = fmt::format("Breakpoint {}\n", number);
      try {
        if (condition.expression && view(id).number(evaluate(*condition.expression, {id})) == 0) continue;
      } catch (const std::runtime_error& error) {
        text = fmt::format("Breakpoint {}, whose condition fails: {}\n", number, error.what());
      }
      hit = {Event::Reason::breakpoint, std::move(text), number};
      return id.thread;
    }
  }
  return std::nullopt;
}

Goal Session::goal_of_stops() const {
  Goal goal;
  for (const auto& [number, breakpoint] : breakpoints_) include(goal.blocks, breakpoint.condition.blocks());
  for (const auto& [number, each] : watchpoints_) {
    goal.stores.push_back({each.value.address.value_or(Address{}),
                           std::max<std::uint64_t>(each.value.type->bytes, 1), each.owner});
    include(goal.blocks, each.is_private ? BlockRange{each.owner.block, each.owner.block} : all_blocks);
  }
  return goal;
}

Stop Session::go_to_first_step() { return debugger_.go_to({start_.epoch, 1}); }

Event Session::restart(bool stops_at_entry) {
  if (stops_at_entry) return arrive(go_to_first_step(), {Event::Reason::start});
  const Stop stop = debugger_.go_to(start_);
  return stop.reason == Stop::Reason::interrupted ? arrive(stop, {}) : move(Move::go_on, Direction::forward);
}

Event Session::move(Move how, Direction direction) {
  const bool is_forward = direction == Direction::forward, steps = how != Move::go_on;
  if (debugger_.now() == start_ && !is_forward) throw UsageError("the launch has not begun");
  if (debugger_.now() == start_ && steps) return restart(true);
  const ThreadId thread = focus_.thread;
  const ThreadState state = debugger_.state(thread);
  if (how == Move::finish && state.frames.size() < 2)
    throw UsageError("the thread is in no function that it could leave");
  if (steps && is_forward && state.kind == ThreadState::Kind::exited)
    throw UsageError("{} has exited", name_of(thread));

  Event event;
  Goal goal = goal_of_stops();
  goal.findings = is_forward || !steps;
  if (steps) goal.blocks = {thread.block, is_forward ? UINT64_MAX : thread.block};
  goal.test = [&, ends = step_test(how, direction, debugger_, listing_, thread)](
                  const Turn& turn) -> std::optional<std::uint32_t> {
    if (!steps) return test_breakpoints(turn, std::nullopt, event);
    if (!turn.has(thread)) {
      if (!is_forward || is_live(debugger_.state(thread))) return std::nullopt;
      event = {Event::Reason::step, fmt::format("{} has exited\n", name_of(thread))};
      return first_thread_in(turn);
    }
    if (!ends()) return test_breakpoints(turn, thread.thread, event);
    event = {};
    return thread.thread;
  };

  std::vector<std::string> values;
  values.reserve(watchpoints_.size());
  for (const auto& [number, each] : watchpoints_)
    values.push_back(view(each.owner).text_or_error(each.value));
  Stop stop = is_forward ? debugger_.forward(goal) : debugger_.backward(goal);
  if (stop.reason != Stop::Reason::test) event = {};
  if (stop.reason == Stop::Reason::store) {
    const auto& [number, each] = *std::next(watchpoints_.begin(), static_cast<std::ptrdiff_t>(stop.watched));
    event = {Event::Reason::watchpoint,
             fmt::format("Watchpoint {}: {}\n{}Old value = {}\nNew value = {}\n", number, each.text,
                         to_text(listing_.place(stop.statement)), values[stop.watched],
                         view(each.owner).text_or_error(each.value)),
             number};
  }
  if (stop.reason == Stop::Reason::end && !is_forward) {
    if (steps) return {Event::Reason::step, "The thread is at its first instruction.\n"};
    return arrive(go_to_first_step(), {Event::Reason::start, "This is the start of the launch.\n"});
  }
  if (event.reason == Event::Reason::breakpoint && breakpoints_.at(event.number).is_temporary)
    remove(event.number);
  return arrive(stop, std::move(event));
}

std::string Session::ending_text() const {
  const LaunchResult* const result = debugger_.result();
  if (result == nullptr) return {};
  std::string text = result->output + result->error_output;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (result->status != Status::success) return text;
  return text +
         fmt::format("The launch has ended{}.\n",
                     result->findings.empty() ? "" : ", with " + counted(result->findings.size(), "finding"));
}

Event Session::arrive(const Stop& stop, Event event) {
  if (stop.reason != Stop::Reason::end) focus_.thread = stop.thread;
  focus_.number = 0;
  std::string text;
  for (const Finding& finding : stop.passed) text += "On the way here:\n" + to_text(finding);
  if (stop.reason == Stop::Reason::interrupted)
    event = {Event::Reason::interrupted, stop.findings.empty() ? "Interrupted.\n" : ""};
  if (stop.reason == Stop::Reason::finding) event = {Event::Reason::finding};
  if (stop.reason == Stop::Reason::end) event = {Event::Reason::end, ending_text()};
  for (const Finding& finding : stop.findings) {
    if (finding.status != Status::success && finding.kind != Finding::Kind::timeout) text += ending_text();
    text += to_text(finding);
  }
  has_shown_a_finding_ |= !stop.findings.empty() || !stop.passed.empty();
  event.text.insert(0, text);
  return event;
}

Event Session::switch_to(ThreadId thread) {
  const LaunchConfig& config = debugger_.config();
  const BlockRange launched = config.blocks.value_or(BlockRange{0, config.grid.count() - 1});
  if (thread.block < launched.first || thread.block > launched.last)
    throw UsageError("that block is not in the launch");
  if (thread.thread >= config.block.count())
    throw UsageError("a block has only {}", counted(config.block.count(), "thread"));
  if (debugger_.state(thread).kind != ThreadState::Kind::absent) {
    focus_ = {thread};
    return {};
  }
  Stop stop = debugger_.go_to(debugger_.before(thread.block));
  if (stop.reason == Stop::Reason::test) {
    const auto is_of_block = [&](const Turn& turn) {
      return turn.block == thread.block ? std::optional(thread.thread) : std::nullopt;
    };
    const std::vector<Finding> passed = std::move(stop.passed);
    stop = debugger_.forward(
        {.blocks = BlockRange{thread.block, thread.block}, .test = is_of_block, .findings = false});
    stop.passed.insert(stop.passed.begin(), passed.begin(), passed.end());
  }
  return arrive(stop, {});
}

Event Session::go_to_first_nan() {
  const Moment before = debugger_.now();
  Stop stop = debugger_.go_to(start_);
  if (stop.reason != Stop::Reason::interrupted)
    stop = debugger_.forward({.blocks = all_blocks, .nan = true, .findings = false});
  if (stop.reason == Stop::Reason::nan)
    return arrive(stop, {Event::Reason::step, "This instruction gives the first NaN.\n"});
  if (stop.reason == Stop::Reason::interrupted) return arrive(stop, {});
  if (const Stop back = debugger_.go_to(before); back.reason == Stop::Reason::interrupted)
    return arrive(back, {});
  return {Event::Reason::step, "No instruction gives a NaN.\n"};
}

std::string Session::last_writer(const Value& value) {
  const ThreadId thread = focus_.thread;
  const Address address = value.address ? *value.address : Address{view(thread).address(value)};
  view(thread).bits({types_.find("u8"), address});
  const std::string byte = view(thread).address_text(static_cast<std::uint64_t>(address));
  const Moment before = debugger_.now();
  Stop stop =
      debugger_.backward({.blocks = is_private(address) ? BlockRange{thread.block, thread.block} : all_blocks,
                          .stores = {{address, 1, thread}},
                          .findings = false});
  if (stop.reason != Stop::Reason::interrupted) {
    if (Stop back = debugger_.go_to(before); back.reason == Stop::Reason::interrupted) stop = std::move(back);
  }
  if (stop.reason == Stop::Reason::interrupted) return arrive(stop, {}).text;
  if (stop.reason != Stop::Reason::store) return fmt::format("The launch has not written {} so far.\n", byte);
  return fmt::format("{} was last written by {}\n{}", byte, name_of(stop.thread),
                     to_text(listing_.place(stop.statement)));
}

}  // namespace ptxemu::debug
