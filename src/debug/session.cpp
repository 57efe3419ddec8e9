// A session's state, and the names in its expressions. moves.cpp has how it gets about.
#include "debug/session.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ptxemu::debug {

std::uint32_t LaneGroup::first_thread() const { return 32 * warp + std::countr_zero(lanes); }

std::string LaneGroup::lanes_text() const {
  std::string text;
  for (std::uint32_t rest = lanes; rest != 0; rest &= rest + (rest & -rest)) {
    const int first = std::countr_zero(rest), last = first + std::countr_one(rest >> first) - 1;
    text +=
        fmt::format("{}{}{}", text.empty() ? "" : ",", first, last != first ? fmt::format("-{}", last) : "");
  }
  return text;
}

std::string LaneGroup::state_text() const {
  switch (state.kind) {
    case ThreadState::Kind::running:
      return "runs next";
    case ThreadState::Kind::ready:
      return "ready";
    case ThreadState::Kind::yielded:
      return "polls";
    case ThreadState::Kind::waiting:
      return state.awaited.empty() ? "waits" : "waits for " + state.awaited;
    default:
      return "exited";
  }
}

Session::Session(Target target, std::function<bool()> interrupted)
    : target_(std::move(target)),
      debugger_(target_.kernel, target_.config, target_.arguments, std::move(interrupted)),
      focus_{{target_.config.blocks ? target_.config.blocks->first : 0}} {
  if (debugger_.statements().empty()) throw UsageError("the kernel has no instruction to stop at");
}

void Session::select_frame(std::size_t number) {
  if (number >= debugger_.state(focus_.thread).frames.size()) throw UsageError("there is no such frame");
  focus_.number = number;
}

std::optional<std::uint32_t> Session::statement() const {
  const std::vector<std::uint32_t> frames = debugger_.state(focus_.thread).frames;
  return focus_.number < frames.size() ? std::optional(frames[focus_.number]) : std::nullopt;
}

std::string Session::name_of(ThreadId thread) const {
  return fmt::format("block {}, thread {}", to_text(position_of(thread.block, debugger_.config().grid)),
                     to_text(position_of(thread.thread, debugger_.config().block)));
}

std::vector<LaneGroup> Session::lane_groups() const {
  std::vector<LaneGroup> groups;
  for (std::uint32_t thread = 0; thread < debugger_.config().block.count(); ++thread) {
    ThreadState state = debugger_.state({focus_.thread.block, thread});
    if (state.kind == ThreadState::Kind::absent) break;
    auto group = std::ranges::find_if(groups, [&](const LaneGroup& each) {
      return each.warp == thread / 32 && each.state.kind == state.kind && each.state.frames == state.frames;
    });
    if (group == groups.end()) group = groups.insert(group, {thread / 32, 0, std::move(state)});
    group->lanes |= 1U << thread % 32;
  }
  return groups;
}

int Session::add_breakpoint(Location location, std::string condition, bool is_temporary) {
  Breakpoint made{std::move(location), {std::move(condition), types_, debugger_.config()}, is_temporary};
  return breakpoints_.emplace(++last_number_, std::move(made)).first->first;
}

bool Session::is_private(Address address) const {
  std::byte byte{};
  return !debugger_.read({UINT64_MAX}, address, {&byte, 1});
}

int Session::add_watchpoint(std::string text, Frame frame) {
  const Value value = evaluate(text, frame);
  if (!value.address) throw UsageError("only memory can be watched, and `{}` is not in memory", text);
  view(frame.thread).bits({types_.find("u8"), value.address});
  watchpoints_[++last_number_] = {std::move(text), value, frame.thread, is_private(*value.address)};
  return last_number_;
}

void Session::remove(int number) {
  if (breakpoints_.erase(number) + watchpoints_.erase(number) == 0)
    throw UsageError("there is no breakpoint {}", number);
}

Value Session::evaluate(std::string_view text, Frame frame) {
  return evaluate(parse_expression(text, types_), frame);
}

Value Session::evaluate(const Expression& expression, Frame frame) {
  return debug::evaluate(
      expression, {view(frame.thread), types_, [&](const std::string& name) { return find(name, frame); }});
}

Value Session::value_of(const RegisterValue& held) {
  return {.type = &types_.of_ptx(held.type, held.bytes.size()),
          .bytes = {reinterpret_cast<const char*>(held.bytes.data()), held.bytes.size()},
          .lack = held.bytes.empty() ? "not set" : ""};
}

std::vector<NamedValue> Session::registers(Frame frame) {
  std::vector<NamedValue> values;
  for (const RegisterValue& held : debugger_.registers(frame.thread, frame.number)) {
    if (!held.bytes.empty()) values.push_back({held.name, value_of(held)});
  }
  return values;
}

std::optional<Value> Session::find(const std::string& name, Frame frame) {
  if (const auto coordinate = Coordinate::named(name))
    return scalar(*types_.find("long"), coordinate->value(frame.thread, debugger_.config()));
  if (auto variable = variables_.find(frame, name)) return variable;
  // gdb puts a dollar before a register.
  for (const std::string& spelling : {name, name.starts_with('$') ? '%' + name.substr(1) : ""}) {
    if (const auto held = debugger_.find_register(frame.thread, frame.number, spelling))
      return value_of(*held);
  }
  return find_in_memory(name);
}

// A buffer that has no name is `$arg0`, by its position.
std::optional<Value> Session::find_in_memory(const std::string& name) {
  const auto array = [&](const Type& element, Address address, std::uint64_t bytes) {
    return Value{&types_.array_of(element, bytes / element.bytes), address};
  };
  const std::string buffer = name.starts_with("$arg") ? name.substr(4) : name;
  if (const suite::NamedMemory* const named = target_.workspace.find_typed(buffer))
    return array(*types_.find(named->type->name), named->memory.address(), named->memory.bytes());
  const std::optional<VariablePlace> place = debugger_.find_variable(name);
  if (!place) return std::nullopt;
  const Type& type = types_.of_ptx(place->type, 1);
  return place->array || place->bytes != type.bytes ? array(type, place->address, place->bytes)
                                                    : Value{&type, place->address};
}

}  // namespace ptxemu::debug
