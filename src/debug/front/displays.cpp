#include "debug/front/displays.hpp"

#include <algorithm>
#include <charconv>

namespace ptxemu::debug {
namespace {

constexpr std::uint32_t instructions_around = 5;
constexpr std::uint64_t most_examined = 65536;

std::uint32_t running_statement(const Session& session) {
  if (const std::optional<std::uint32_t> statement = session.statement()) return *statement;
  throw UsageError("{} is not running", session.name_of(session.focus().thread));
}

char format_letter(std::string_view format) {
  if (format.size() > 1 || (!format.empty() && format_letters.find(format[0]) == std::string_view::npos))
    throw UsageError("`/{}` is no format: it is one of the letters {}", format, format_letters);
  return format.empty() ? '\0' : format[0];
}

// gdb's /NFU
struct Examination {
  explicit Examination(std::string_view format) {
    static constexpr std::string_view units = "bhwg";
    const auto [end, error] = std::from_chars(format.data(), format.data() + format.size(), count);
    if (error == std::errc::result_out_of_range || count > most_examined)
      throw UsageError("x shows at most {} values", most_examined);
    for (const char each : format.substr(end - format.data())) {
      if (const std::size_t unit = units.find(each); unit != std::string_view::npos) {
        bytes = 1U << unit;
      } else {
        letter = format_letter({&each, 1});
      }
    }
  }

  std::uint64_t count = 1;
  char letter = 0;
  unsigned bytes = 0;
};

}  // namespace

std::string line_text(Line line) { return fmt::format("{}:{}", line.file, line.number); }

std::string function_at(const Place& place, std::size_t line) {
  std::string_view name = line + 1 < place.source.size() ? place.source[line].function : place.function;
  name = name.substr(0, name.rfind('('));
  return std::string(name.starts_with("void ") ? name.substr(5) : name);
}

std::string heading_text(Session& session) {
  const std::string thread = session.name_of(session.focus().thread);
  const std::optional<std::uint32_t> statement = session.statement();
  if (!statement) return fmt::format("[{}] has exited\n", thread);
  const Place& place = session.listing().place(*statement);
  return fmt::format("[{}] in {} at {}\n", thread, function_at(place, 0),
                     session.listing().lines_of(*statement)[0].file);
}

std::string position_text(Session& session) {
  const std::optional<std::uint32_t> statement = session.statement();
  if (!statement) return {};
  const Place& place = session.listing().place(*statement);
  if (place.source.empty()) return fmt::format("{:<6}{}\n", place.ptx_line, place.text);
  const auto& lines = session.listing().text_of(place.source[0].file);
  const std::size_t index = place.source[0].line - 1;
  return fmt::format("{:<6}{}\n      => *{}  {}\n", place.source[0].line,
                     index < lines.size() ? lines[index] : "", place.ptx_line, place.text);
}

std::string backtrace_text(Session& session) {
  running_statement(session);
  std::string text;
  for (std::size_t number = 0;
       const std::uint32_t statement : session.debugger().state(session.focus().thread).frames) {
    const Place& place = session.listing().place(statement);
    const std::vector<Line> lines = session.listing().lines_of(statement);
    for (std::size_t index = 0; index < lines.size(); ++index) {
      text +=
          fmt::format("{:<4}{} at {}\n", index == 0 ? fmt::format("#{}", number++) : "",
                      (index == 0 ? "" : "inlined in ") + function_at(place, index), line_text(lines[index]));
    }
  }
  return text;
}

std::string instructions_text(Session& session) {
  const std::vector<Statement>& all = session.debugger().statements();
  const std::uint32_t current = running_statement(session);
  std::string text;
  for (std::size_t index = current - std::min(current, instructions_around);
       index < all.size() && index <= current + instructions_around; ++index) {
    if (all[index].function == all[current].function)
      text += fmt::format("{} {:<6}{}\n", index == current ? "=>" : "  ", all[index].place.ptx_line,
                          all[index].place.text);
  }
  return text;
}

std::string print_text(Session& session, std::string_view format, std::string_view expression) {
  const Value value = session.evaluate(expression, session.focus());
  return fmt::format("{} = {}\n", expression,
                     session.view(session.focus().thread).text(value, format_letter(format)));
}

// Neighbours that agree share a line.
std::string lanes_text(Session& session, std::string_view format, std::string_view expression) {
  running_statement(session);
  const char letter = format_letter(format);
  const Frame focus = session.focus();
  session.evaluate(expression, focus);
  const std::uint32_t warp = focus.thread.thread / 32;
  std::vector<std::pair<LaneGroup, std::string>> runs;
  for (std::uint32_t lane = 0; lane < 32 && 32 * warp + lane < session.debugger().config().block.count();
       ++lane) {
    const ThreadId id{focus.thread.block, 32 * warp + lane};
    std::string value = "<exited>";
    try {
      if (!session.debugger().state(id).frames.empty())
        value = session.view(id).text(session.evaluate(expression, {id, focus.number}), letter);
    } catch (const UsageError& error) {
      value = fmt::format("<{}>", error.what());
    }
    if (runs.empty() || runs.back().second != value) runs.emplace_back(LaneGroup{warp}, value);
    runs.back().first.lanes |= 1U << lane;
  }
  std::string text;
  for (const auto& [group, value] : runs) text += fmt::format("lane {:<6} {}\n", group.lanes_text(), value);
  return text;
}

// What the format leaves open comes from the type that the address points to.
std::string memory_text(Session& session, std::string_view format, std::string_view expression) {
  const Examination how(format);
  const View view = session.view(session.focus().thread);
  const Value pointer = session.evaluate(expression, session.focus());
  const Type* type = pointer.type->target;
  while (type != nullptr && type->kind == Type::Kind::array) type = type->target;
  const bool is_typed = type != nullptr && type->is_scalar() && (how.bytes == 0 || how.bytes == type->bytes);
  if (!is_typed)
    type = session.types().find(fmt::format("b{}", how.bytes != 0      ? 8 * how.bytes
                                                   : how.letter == 'c' ? 8
                                                                       : 32));
  const char letter = how.letter == 0 && !is_typed ? 'x' : how.letter;
  const std::uint64_t first = view.address(pointer), in_a_row = type->bytes < 4 ? 8 : 16 / type->bytes;
  std::string text;
  for (std::uint64_t index = 0; index < how.count; ++index) {
    const std::uint64_t address = first + index * type->bytes;
    try {
      const std::string value = view.text({type, Address{address}}, letter);
      if (index % in_a_row == 0)
        text += fmt::format("{}{}:", index != 0 ? "\n" : "", view.address_text(address));
      text += "  " + value;
    } catch (const UsageError& error) {
      if (index == 0) throw;
      return fmt::format("{}\n{}\n", text, error.what());
    }
  }
  return text + '\n';
}

std::string registers_text(Session& session) {
  running_statement(session);
  const View view = session.view(session.focus().thread);
  std::string text;
  for (const auto& [name, value] : session.registers(session.focus()))
    text += fmt::format("{:<10} {:<19} {}\n", name, view.text(value, 'x'), view.text(value));
  return text.empty() ? "The thread has set no register yet.\n" : text;
}

std::string variables_text(Session& session, SourceVariables::Kind kind) {
  running_statement(session);
  if (!session.variables().exist())
    throw UsageError("the module was built without -G, so it has only registers");
  std::string text;
  for (const auto& [name, value] : session.variables().list(session.focus(), kind))
    text += fmt::format("{} = {}\n", name, session.view(session.focus().thread).text_or_error(value));
  return text.empty() ? "There are none.\n" : text;
}

// Neighbouring warps that agree share a line.
std::string warps_text(Session& session) {
  const std::vector<LaneGroup> groups = session.lane_groups();
  if (groups.empty()) throw UsageError("no block is running");
  const std::uint32_t focus = session.focus().thread.thread;
  std::string text = fmt::format("  {:<7}{:<12}{:<24}{}\n", "warp", "lanes", "state", "at");
  for (auto first = groups.begin(), last = first; first != groups.end(); first = ++last) {
    while (last + 1 != groups.end() && last[1].lanes == UINT32_MAX && last->lanes == UINT32_MAX &&
           last[1].state_text() == last->state_text() && last[1].state.frames == last->state.frames)
      ++last;
    const bool has_focus =
        first->warp <= focus / 32 && focus / 32 <= last->warp && (first->lanes >> focus % 32 & 1) != 0;
    text += fmt::format(
        "{} {:<7}{:<11} ", has_focus ? '*' : ' ',
        last == first ? std::to_string(first->warp) : fmt::format("{}-{}", first->warp, last->warp),
        first->lanes_text());
    const std::vector<std::uint32_t>& frames = first->state.frames;
    text += frames.empty() ? first->state_text() + '\n'
                           : fmt::format("{:<23} {}  {}\n", first->state_text(),
                                         line_text(session.listing().lines_of(frames[0])[0]),
                                         session.listing().place(frames[0]).text);
  }
  return text;
}

std::string breakpoints_text(const Session& session) {
  std::map<int, std::string> lines;
  for (const auto& [number, each] : session.breakpoints()) {
    lines[number] = fmt::format("{} at {}{}{}", each.is_temporary ? "temporary breakpoint" : "breakpoint",
                                line_text(each.location.line), each.condition.text.empty() ? "" : " if ",
                                each.condition.text);
  }
  for (const auto& [number, each] : session.watchpoints()) lines[number] = "watchpoint on " + each.text;
  std::string text;
  for (const auto& [number, line] : lines) text += fmt::format("{:<4}{}\n", number, line);
  return text.empty() ? "There are none.\n" : text;
}

}  // namespace ptxemu::debug
