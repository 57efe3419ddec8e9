// What the command line and the debug adapter both work on: a launch, a thread in focus, and breakpoints.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "debug/condition.hpp"
#include "debug/source/variables.hpp"
#include "debug/stepping.hpp"
#include "debug/target.hpp"
#include "debug/values/evaluate.hpp"

namespace ptxemu::debug {

struct Breakpoint {
  Location location;
  Condition condition;
  bool is_temporary = false;
};

struct Watchpoint {
  std::string text;
  Value value;
  ThreadId owner;
  bool is_private = false;  // In shared or local memory.
};

// How a move has ended.
struct Event {
  enum class Reason { step, breakpoint, watchpoint, finding, interrupted, start, end };

  Reason reason = Reason::step;
  std::string text{};  // Whole lines: findings, what was hit, and the kernel's output.
  int number = 0;      // Of the breakpoint or the watchpoint.
};

// Lanes of one warp that are at the same place.
struct LaneGroup {
  std::uint32_t warp = 0;
  std::uint32_t lanes = 0;
  ThreadState state;

  std::uint32_t first_thread() const;
  std::string lanes_text() const;  // "0-3,8"
  std::string state_text() const;  // "waits for barrier 0"
};

// Members throw UsageError or Error, and then leave it fit for use.
class Session {
 public:
  // `interrupted` is as for Debugger.
  Session(Target target, std::function<bool()> interrupted);

  const Debugger& debugger() const { return debugger_; }
  Listing& listing() { return listing_; }
  SourceVariables& variables() { return variables_; }
  bool has_shown_a_finding() const { return has_shown_a_finding_; }

  // From the start: to the first instruction, or else to the first reason to stop.
  Event restart(bool stops_at_entry);
  Event move(Move how, Direction direction);
  Event go_to_first_nan();
  // Who last wrote the first byte of the value, or the byte that it is the address of.
  std::string last_writer(const Value& value);

  Frame focus() const { return focus_; }
  // The block is run up to, or gone back to, unless it is running.
  Event switch_to(ThreadId thread);
  void select_frame(std::size_t number);
  // The statement that the frame in focus is at. None unless its thread runs.
  std::optional<std::uint32_t> statement() const;
  std::string name_of(ThreadId thread) const;  // "block (1,0,0), thread (5,0,0)"
  std::vector<LaneGroup> lane_groups() const;  // Of the block in focus.

  // Each gives the new one's number.
  int add_breakpoint(Location location, std::string condition, bool is_temporary = false);
  int add_watchpoint(std::string text, Frame frame);
  void remove(int number);
  const std::map<int, Breakpoint>& breakpoints() const { return breakpoints_; }
  const std::map<int, Watchpoint>& watchpoints() const { return watchpoints_; }

  Value evaluate(std::string_view text, Frame frame);
  std::vector<NamedValue> registers(Frame frame);
  View view(ThreadId thread) const { return {debugger_, thread}; }
  Types& types() { return types_; }

 private:
  Value evaluate(const Expression& expression, Frame frame);
  std::optional<Value> find(const std::string& name, Frame frame);
  std::optional<Value> find_in_memory(const std::string& name);
  Value value_of(const RegisterValue& held);
  bool is_private(Address address) const;

  // The thread for which a breakpoint stops the turn. It notes which, in `hit`.
  std::optional<std::uint32_t> test_breakpoints(const Turn& turn, std::optional<std::uint32_t> only,
                                                Event& hit);
  Goal goal_of_stops() const;
  Stop go_to_first_step();
  Event arrive(const Stop& stop, Event event);
  std::string ending_text() const;

  Target target_;
  Debugger debugger_;
  Types types_;
  Listing listing_{target_.workspace.module(), debugger_.statements()};
  SourceVariables variables_{target_.workspace.module().ptx(), debugger_, types_};
  const Moment start_ = debugger_.now();

  Frame focus_;
  std::map<int, Breakpoint> breakpoints_;
  std::map<int, Watchpoint> watchpoints_;
  int last_number_ = 0;
  bool has_shown_a_finding_ = false;
};

}  // namespace ptxemu::debug
