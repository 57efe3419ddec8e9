#include "debug/front/commands.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "debug/front/displays.hpp"
#include "report/text.hpp"

namespace ptxemu::debug {
namespace {

constexpr int lines_listed = 10;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// Up to one of `ends`.
std::string_view take_word(std::string_view& text, std::string_view ends = " \t") {
  const std::string_view word = text.substr(0, text.find_first_of(ends));
  text = trimmed(text.substr(word.size()));
  return word;
}

template <class Number = std::uint32_t>
Number number_in(std::string_view text, std::optional<Number> if_empty = {}) {
  if (text.empty() && if_empty) return *if_empty;
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw UsageError("`{}` should be a whole number", text);
  return number;
}

// N in the order of the grid, X,Y[,Z], or that in parentheses.
std::uint64_t take_position(std::string_view& text, Dim3 extent) {
  const bool is_enclosed = text.starts_with('(');
  const std::string_view all = take_word(text, is_enclosed ? ")" : " \t").substr(is_enclosed ? 1 : 0);
  if (is_enclosed) text = trimmed(text.substr(std::min<std::size_t>(text.size(), 1)));
  if (all.find(',') == std::string_view::npos) return number_in<std::uint64_t>(trimmed(all));
  std::array<std::uint32_t, 3> axes{};
  std::string_view rest = all;
  for (std::uint32_t& axis : axes) {
    axis = number_in<std::uint32_t>(trimmed(take_word(rest, ",")), 0);
    rest.remove_prefix(std::min<std::size_t>(rest.size(), 1));
  }
  if (!rest.empty() || axes[0] >= extent.x || axes[1] >= extent.y || axes[2] >= extent.z)
    throw UsageError("({}) does not lie in {}", all, to_text(extent));
  return number_of({axes[0], axes[1], axes[2]}, extent);
}

std::string info_text(Session& session, std::string_view topic) {
  if (topic.starts_with("cuda ")) topic = trimmed(topic.substr(5));
  const auto is = [&](std::string_view name) { return !topic.empty() && name.starts_with(topic); };
  if (is("registers")) return registers_text(session);
  if (is("locals")) return variables_text(session, SourceVariables::Kind::local);
  if (is("args")) return variables_text(session, SourceVariables::Kind::parameter);
  if (is("warps") || is("threads")) return warps_text(session);
  if (is("breakpoints") || is("watchpoints")) return breakpoints_text(session);
  throw UsageError("info takes registers, locals, args, warps or breakpoints");
}

}  // namespace

struct Commands::Command {
  std::string_view name;
  std::string_view abbreviation;  // Besides any beginning that fits no other.
  std::string_view takes;         // A format, if it begins with one.
  std::string_view help;
  Reply (*run)(Commands& self, Words words);
};

std::span<const Commands::Command> Commands::table() {
  using enum Direction;
  // clang-format off
  static constexpr auto commands = std::to_array<Command>({
    {"run", "r", "", "Run from the start", [](Commands& c, Words) { return c.stopped(c.session_.restart(false)); }},
    {"start", "", "", "Go to the first instruction", [](Commands& c, Words) { return c.stopped(c.session_.restart(true)); }},
    {"continue", "c", "[N]", "Run to the next breakpoint, watchpoint or finding", [](Commands& c, Words w) { return c.move(Move::go_on, forward, w); }},
    {"step", "s", "[N]", "Run the thread to its next line", [](Commands& c, Words w) { return c.move(Move::step, forward, w); }},
    {"next", "n", "[N]", "The same, over calls", [](Commands& c, Words w) { return c.move(Move::next, forward, w); }},
    {"stepi", "si", "[N]", "Run one instruction of the thread", [](Commands& c, Words w) { return c.move(Move::stepi, forward, w); }},
    {"nexti", "ni", "[N]", "The same, over calls", [](Commands& c, Words w) { return c.move(Move::nexti, forward, w); }},
    {"finish", "fin", "", "Run until the function returns", [](Commands& c, Words w) { return c.move(Move::finish, forward, w); }},
    {"reverse-continue", "rc", "[N]", "Each of these, backwards", [](Commands& c, Words w) { return c.move(Move::go_on, backward, w); }},
    {"reverse-step", "rs", "[N]", "", [](Commands& c, Words w) { return c.move(Move::step, backward, w); }},
    {"reverse-next", "rn", "[N]", "", [](Commands& c, Words w) { return c.move(Move::next, backward, w); }},
    {"reverse-stepi", "rsi", "[N]", "", [](Commands& c, Words w) { return c.move(Move::stepi, backward, w); }},
    {"reverse-nexti", "rni", "[N]", "", [](Commands& c, Words w) { return c.move(Move::nexti, backward, w); }},
    {"reverse-finish", "", "", "", [](Commands& c, Words w) { return c.move(Move::finish, backward, w); }},
    {"break", "b", "[PLACE] [if EXPR]", "Stop at LINE, FILE:LINE, FUNCTION, or *LINE of the PTX", [](Commands& c, Words w) { return c.set_breakpoint(w, false); }},
    {"tbreak", "", "[PLACE] [if EXPR]", "The same, once", [](Commands& c, Words w) { return c.set_breakpoint(w, true); }},
    {"watch", "", "EXPR", "Stop at each store to that memory", [](Commands& c, Words w) {
       return Reply{fmt::format("Watchpoint {}: {}\n", c.session_.add_watchpoint(std::string(w.rest), c.session_.focus()), w.rest)}; }},
    {"delete", "d", "[N]...", "Delete those breakpoints and watchpoints, or all", [](Commands& c, Words w) { return c.remove(w); }},
    {"print", "p", "[/F] EXPR", "Show a value; F is x, d, u, o, t, f, c or a", [](Commands& c, Words w) { return Reply{print_text(c.session_, w.format, w.rest)}; }},
    {"lanes", "", "[/F] EXPR", "Show it for each lane of the warp", [](Commands& c, Words w) { return Reply{lanes_text(c.session_, w.format, w.rest)}; }},
    {"x", "", "[/NFU] ADDRESS", "Show N values from memory; U is b, h, w or g", [](Commands& c, Words w) { return Reply{memory_text(c.session_, w.format, w.rest)}; }},
    {"info", "i", "WHAT", "Show registers, locals, args, warps or breakpoints", [](Commands& c, Words w) { return Reply{info_text(c.session_, w.rest)}; }},
    {"backtrace", "bt", "", "Show the thread's open calls", [](Commands& c, Words) { return Reply{backtrace_text(c.session_)}; }},
    {"frame", "f", "[N]", "Look at one of them", [](Commands& c, Words w) { return c.select_frame(number_in<std::size_t>(w.rest, c.session_.focus().number)); }},
    {"up", "", "", "Look at its caller", [](Commands& c, Words) { return c.select_frame(c.session_.focus().number + 1); }},
    {"down", "", "", "Look at its callee", [](Commands& c, Words) { return c.select_frame(c.session_.focus().number - 1); }},
    {"list", "l", "[PLACE]", "Show the source, or the PTX if there is none", [](Commands& c, Words w) { return c.list(w); }},
    {"disassemble", "", "", "Show the instructions around the next one", [](Commands& c, Words) { return Reply{instructions_text(c.session_)}; }},
    {"cuda", "", "[block B] [thread T]", "Switch the focus; also by warp W and lane L", [](Commands& c, Words w) { return c.switch_focus(w); }},
    {"thread", "t", "T", "The same as cuda thread T", [](Commands& c, Words w) { return c.switch_focus({{}, "thread " + std::string(w.rest)}); }},
    {"last-writer", "", "EXPR", "Say who last wrote that memory, or the byte at that address", [](Commands& c, Words w) {
       return Reply{c.session_.last_writer(c.session_.evaluate(w.rest, c.session_.focus()))}; }},
    {"first-nan", "", "", "Go to the first instruction that gives a NaN", [](Commands& c, Words) { return c.stopped(c.session_.go_to_first_nan()); }},
    {"help", "h", "[COMMAND]", "Show this list, or a part of it", [](Commands&, Words w) {
       Reply reply;
       for (const Command& each : table()) {
         if (!each.name.starts_with(w.rest)) continue;
         const std::string names = fmt::format("{}{}{} {}", each.name, each.abbreviation.empty() ? "" : ", ", each.abbreviation, each.takes);
         reply.text += std::string(trimmed(fmt::format("{:<29} {}", names, each.help))) + '\n';
       }
       if (reply.text.empty()) throw UsageError("there is no command `{}`", w.rest);
       return reply; }},
    {"quit", "q", "", "Leave", [](Commands&, Words) { return Reply{.quits = true}; }},
  });
  // clang-format on
  return commands;
}

Reply Commands::run(std::string_view line) {
  line = trimmed(line);
  if (line.empty() || line.starts_with('#')) return {};
  const std::string_view name = take_word(line, " \t/");
  std::vector<const Command*> fitting;
  std::vector<std::string> names;
  for (const Command& command : table()) {
    names.emplace_back(command.name);
    if (name.empty()) continue;
    if (name == command.name || name == command.abbreviation) {
      fitting = {&command};
      break;
    }
    if (command.name.starts_with(name)) fitting.push_back(&command);
  }
  if (fitting.empty())
    throw UsageError("there is no command `{}`; the nearest is `{}`, and `help` lists them", name,
                     nearest_name(name, names));
  if (fitting.size() > 1)
    throw UsageError("`{}` could be `{}` or `{}`", name, fitting[0]->name, fitting[1]->name);
  const Command& command = *fitting[0];
  Words words;
  if (command.takes.starts_with("[/") && line.starts_with('/')) words.format = take_word(line).substr(1);
  words.rest = line;
  if (command.takes.empty() && !line.empty()) throw UsageError("{} takes nothing after it", command.name);
  if (!command.takes.empty() && !command.takes.ends_with(']') && !command.takes.ends_with('.') &&
      line.empty())
    throw UsageError("{} takes {}", command.name, command.takes);
  return command.run(*this, words);
}

Reply Commands::stopped(const Event& event) {
  next_listed_.reset();
  Reply reply{event.text, event.reason};
  const bool is_running =
      session_.debugger().state(session_.focus().thread).kind != ThreadState::Kind::absent;
  const std::string heading = is_running ? heading_text(session_) : "";
  if (std::exchange(last_heading_, heading) != heading || event.reason != Event::Reason::step)
    reply.text += heading;
  reply.text += position_text(session_);
  return reply;
}

Reply Commands::move(Move how, Direction direction, Words words) {
  const std::uint32_t times = number_in<std::uint32_t>(words.rest, 1);
  if (times == 0) throw UsageError("the count must be above 0");
  Reply all{.repeats = true};
  for (std::uint32_t done = 0; done < times; ++done) {
    const Event event = session_.move(how, direction);
    const bool is_as_asked =
        how == Move::go_on ? event.reason == Event::Reason::breakpoint : event.text.empty();
    if (is_as_asked && how == Move::go_on && done + 1 < times) continue;
    all.text += stopped(event).text;
    all.stop = event.reason;
    if (!is_as_asked) break;
  }
  return all;
}

std::string_view Commands::current_file() {
  const std::uint32_t last =
      session_.debugger().statements().size() - 1;  // The kernel comes after its callees.
  const std::vector<Line> lines = session_.listing().lines_of(session_.statement().value_or(last));
  return session_.statement() ? lines.front().file : lines.back().file;
}

Reply Commands::set_breakpoint(Words words, bool is_temporary) {
  const std::string padded = fmt::format(" {} ", words.rest);
  const std::size_t found = std::min(padded.find(" if "), padded.find(" if("));
  const std::string_view place = trimmed(std::string_view(padded).substr(0, found));
  const std::string condition(found != std::string::npos ? trimmed(std::string_view(padded).substr(found + 3))
                                                         : "");
  if (found != std::string::npos && condition.empty()) throw UsageError("a condition should follow `if`");
  const std::optional<std::uint32_t> here = session_.statement();
  if (place.empty() && !here) throw UsageError("no thread is running, so give a line or a function");
  Location location = place.empty()
                          ? Location{session_.listing().lines_of(here.value_or(0))[0], {here.value_or(0)}}
                          : session_.listing().locate(place, current_file());
  const std::string line = line_text(location.line);
  return {fmt::format("Breakpoint {} at {}\n",
                      session_.add_breakpoint(std::move(location), condition, is_temporary), line)};
}

Reply Commands::remove(Words words) {
  if (words.rest.empty()) {
    while (!session_.breakpoints().empty()) session_.remove(session_.breakpoints().begin()->first);
    while (!session_.watchpoints().empty()) session_.remove(session_.watchpoints().begin()->first);
  }
  while (!words.rest.empty()) session_.remove(number_in<int>(take_word(words.rest)));
  return {};
}

Reply Commands::switch_focus(Words words) {
  const LaunchConfig& config = session_.debugger().config();
  ThreadId id = session_.focus().thread;
  while (!words.rest.empty()) {
    const std::string_view what = take_word(words.rest, " \t(");
    if (what != "block" && what != "thread" && what != "warp" && what != "lane")
      throw UsageError("cuda takes block, thread, warp and lane, each with its number");
    if (words.rest.empty()) break;
    const std::uint64_t number = take_position(words.rest, what == "block" ? config.grid : config.block);
    const auto small = static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT16_MAX));
    if (what == "lane" && number >= 32) throw UsageError("a warp has lanes 0 to 31");
    if (what == "block") id.block = number;
    if (what == "thread") id.thread = small;
    if (what == "warp") id.thread = 32 * small + id.thread % 32;
    if (what == "lane") id.thread = id.thread / 32 * 32 + small;
  }
  last_heading_.clear();
  return stopped(session_.switch_to(id));
}

Reply Commands::select_frame(std::size_t number) {
  session_.select_frame(number);
  last_heading_.clear();
  return {stopped({}).text};
}

Reply Commands::list(Words words) {
  Listing& listing = session_.listing();
  Line from = next_listed_.value_or(Line{});
  if (!words.rest.empty() || !next_listed_) {
    const std::optional<std::uint32_t> here = session_.statement();
    const std::string kernel = session_.debugger().statements().back().place.function;
    from = words.rest.empty() && here
               ? listing.lines_of(*here)[0]
               : listing.locate(words.rest.empty() ? kernel : words.rest, current_file()).line;
    from.number = std::max(from.number - lines_listed / 2, 1);
  }
  const std::vector<std::string>& lines = listing.text_of(from.file);
  if (lines.empty()) throw UsageError("cannot read `{}`; `disassemble` shows the PTX", from.file);
  if (std::cmp_greater(from.number, lines.size()))
    throw UsageError("{} has {}", from.file, counted(lines.size(), "line"));
  Reply reply{.repeats = words.rest.empty()};
  for (int count = 0; count < lines_listed && std::cmp_less_equal(from.number, lines.size());
       ++count, ++from.number)
    reply.text += std::string(trimmed(fmt::format("{:<6}{}", from.number, lines[from.number - 1]))) + '\n';
  next_listed_ = from;
  return reply;
}

}  // namespace ptxemu::debug
