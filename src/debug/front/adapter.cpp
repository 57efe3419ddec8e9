// An editor's threads are groups of lanes: those of one warp that are at one place, in the block in focus.
#include "debug/front/adapter.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "debug/front/commands.hpp"
#include "debug/front/displays.hpp"

namespace ptxemu::debug {
namespace {

using Json = nlohmann::json;

constexpr int deepest_json = 64;
constexpr std::uint64_t most_variables = 1000;  // In one response.
constexpr int ptx_reference = 1;                // Of PTX that is in no file.

// It is discarded if it is no JSON.
Json parse_message(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth < deepest_json; }, false);
}

// Some clients write null for what they leave out.
Json without_nulls(const Json& object) {
  if (!object.is_object() && !object.is_null())
    throw UsageError("an object of JSON should stand in place of {}", object.dump());
  Json kept = Json::object();
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null()) kept[key] = value;
  }
  return kept;
}

std::string_view reason_text(Event::Reason reason) {
  static constexpr std::array<std::string_view, 7> texts{
      "step", "breakpoint", "data breakpoint", "exception", "pause", "entry", "step"};
  return texts[static_cast<std::size_t>(reason)];
}

}  // namespace

// What a `variablesReference` stands for.
struct Container {
  enum class Kind { locals, registers, value };

  Kind kind = Kind::value;
  Frame frame;
  Value value{};
  std::string path{};  // An expression for the value.
};

class Adapter::Requests {
 public:
  Requests(OpenTarget open, std::function<void(const std::string&)> send, std::function<bool()> interrupted)
      : open_(std::move(open)), send_(std::move(send)), interrupted_(std::move(interrupted)) {}

  bool handle(std::string_view text) {
    const Json request = parse_message(text);
    Json response{{"type", "response"}, {"request_seq", 0}, {"command", ""}, {"success", true}};
    try {
      if (!request.is_object()) throw UsageError("a request must be an object of JSON");
      response["request_seq"] = request.at("seq").get<std::int64_t>();
      const std::string command = request.at("command");
      response["command"] = command;
      const Json body = answer(command, without_nulls(request.value("arguments", Json())));
      response["body"] = body.is_null() ? Json::object() : body;
    } catch (const std::exception& error) {
      afterwards_ = nullptr;
      response.update({{"success", false}, {"message", error.what()}, {"body", Json::object()}});
    }
    send(std::move(response));
    try {
      if (afterwards_) std::exchange(afterwards_, nullptr)();
    } catch (const std::runtime_error& error) {
      report({Event::Reason::step, fmt::format("error: {}\n", error.what())});
    }
    return is_connected_;
  }

 private:
  Json answer(const std::string& command, const Json& arguments) {
    static const std::map<std::string_view, Json (Requests::*)(const Json&)> handlers{
        {"initialize", &Requests::initialize},
        {"launch", &Requests::launch},
        {"configurationDone", &Requests::begin},
        {"restart", &Requests::begin},
        {"setBreakpoints", &Requests::set_breakpoints},
        {"setFunctionBreakpoints", &Requests::set_function_breakpoints},
        {"dataBreakpointInfo", &Requests::data_breakpoint_info},
        {"setDataBreakpoints", &Requests::set_data_breakpoints},
        {"threads", &Requests::threads},
        {"stackTrace", &Requests::stack_trace},
        {"source", &Requests::source},
        {"scopes", &Requests::scopes},
        {"variables", &Requests::variables},
        {"evaluate", &Requests::evaluate}};
    if (const auto handler = handlers.find(command); handler != handlers.end())
      return (this->*handler->second)(arguments);
    const bool by_instruction = arguments.value("granularity", "") == "instruction";
    if (command == "continue") return move(Move::go_on, Direction::forward, arguments);
    if (command == "reverseContinue") return move(Move::go_on, Direction::backward, arguments);
    if (command == "next")
      return move(by_instruction ? Move::nexti : Move::next, Direction::forward, arguments);
    if (command == "stepIn")
      return move(by_instruction ? Move::stepi : Move::step, Direction::forward, arguments);
    if (command == "stepOut") return move(Move::finish, Direction::forward, arguments);
    if (command == "stepBack")
      return move(by_instruction ? Move::stepi : Move::next, Direction::backward, arguments);
    if (command == "disconnect") is_connected_ = false;
    // A pause has done its work on the way in, and every finding is a reason to stop.
    if (!is_connected_ || command == "pause" || command == "setExceptionBreakpoints") return {};
    throw UsageError("the request `{}` is not implemented", command);
  }

  void send(Json message) {
    message["seq"] = ++sent_;
    send_(message.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  void send_event(std::string_view name, Json body = Json::object()) {
    send({{"type", "event"}, {"event", name}, {"body", std::move(body)}});
  }
  Session& session() {
    if (!session_) throw UsageError("nothing has been launched");
    return *session_;
  }

  Json initialize(const Json& arguments) {
    first_line_ = arguments.value("linesStartAt1", true) ? 1 : 0;
    Json capabilities;
    for (const char* name :
         {"supportsConfigurationDoneRequest", "supportsStepBack", "supportsRestartRequest",
          "supportsConditionalBreakpoints", "supportsFunctionBreakpoints", "supportsDataBreakpoints",
          "supportsSteppingGranularity", "supportsEvaluateForHovers"})
      capabilities[name] = true;
    return capabilities;
  }

  Json launch(const Json& arguments) {
    if (session_) throw UsageError("a launch is being debugged already");
    stops_on_entry_ = arguments.value("stopOnEntry", false);
    Target target = open_(arguments.value("args", std::vector<std::string>()), arguments.value("cwd", "."));
    commands_.emplace(session_.emplace(std::move(target), interrupted_));
    afterwards_ = [this] { send_event("initialized"); };
    return {};
  }

  Json begin(const Json& /*arguments*/) {
    afterwards_ = [this, &launched = session()] { report(launched.restart(stops_on_entry_)); };
    return {};
  }

  ThreadId thread_in(const Json& arguments) {
    const auto number = arguments.at("threadId").get<std::int64_t>();
    if (number < 1 || std::cmp_greater(number, session().debugger().config().block.count()))
      throw UsageError("there is no thread {}", number);
    return {session().focus().thread.block, static_cast<std::uint32_t>(number - 1)};
  }

  Json move(Move how, Direction direction, const Json& arguments) {
    const ThreadId thread = thread_in(arguments);
    const bool is_running = session().debugger().state(thread).kind != ThreadState::Kind::absent;
    if (how != Move::go_on && is_running) session().switch_to(thread);
    afterwards_ = [=, this] { report(session().move(how, direction)); };
    return how == Move::go_on && direction == Direction::forward ? Json{{"allThreadsContinued", true}}
                                                                 : Json();
  }

  void report(const Event& event) {
    frames_.clear();
    containers_.clear();
    if (!event.text.empty()) send_event("output", {{"category", "console"}, {"output", event.text}});
    if (event.reason == Event::Reason::end) {
      send_event("exited", {{"exitCode", session().has_shown_a_finding() ? 1 : 0}});
      return send_event("terminated");
    }
    Json body{{"reason", reason_text(event.reason)},
              {"threadId", session().focus().thread.thread + 1},
              {"allThreadsStopped", true}};
    if (event.reason == Event::Reason::finding) body["text"] = event.text;
    if (event.number != 0) body["hitBreakpointIds"] = {event.number};
    send_event("stopped", std::move(body));
  }

  // Each such request gives all of one group anew. `add` sets one, and gives its number.
  Json replace_breakpoints(const std::string& group, const Json& arguments,
                           const std::function<int(const Json&)>& add) {
    const auto wanted = arguments.value("breakpoints", std::vector<Json>());
    for (const int number : std::exchange(groups_[group], {})) {
      if (session().breakpoints().contains(number) || session().watchpoints().contains(number))
        session().remove(number);
    }
    Json all = Json::array();
    for (const Json& each : wanted) {
      try {
        const int number = groups_[group].emplace_back(add(without_nulls(each)));
        all.push_back({{"id", number}, {"verified", true}});
        if (session().breakpoints().contains(number) && each.contains("line"))
          all.back()["line"] = session().breakpoints().at(number).location.line.number - 1 + first_line_;
      } catch (const std::exception& error) {
        all.push_back({{"verified", false}, {"message", error.what()}});
      }
    }
    return {{"breakpoints", std::move(all)}};
  }

  Json set_breakpoints(const Json& arguments) {
    Listing& listing = session().listing();
    const Json& source = arguments.at("source");
    const bool is_ptx = source.value("sourceReference", Json()) == ptx_reference;
    const std::string file =
        is_ptx ? std::string(listing.ptx_line(0).file) : source.at("path").get<std::string>();
    return replace_breakpoints("file " + file, arguments, [&](const Json& each) {
      const int line = std::min(each.at("line").get<int>(), INT_MAX - 1) + 1 - first_line_;
      return session().add_breakpoint(listing.locate(file, line), each.value("condition", ""));
    });
  }

  Json set_function_breakpoints(const Json& arguments) {
    Listing& listing = session().listing();
    return replace_breakpoints("functions", arguments, [&](const Json& each) {
      return session().add_breakpoint(
          listing.locate(each.at("name").get<std::string>(), listing.ptx_line(0).file),
          each.value("condition", ""));
    });
  }

  Json data_breakpoint_info(const Json& arguments) {
    const std::string name = arguments.at("name");
    const std::string path =
        arguments.contains("variablesReference") ? path_of(container(arguments), name) : name;
    if (!session().evaluate(path, session().focus()).address)
      return {{"dataId", nullptr}, {"description", "only memory can be watched"}};
    return {{"dataId", path}, {"description", path}, {"accessTypes", {"write"}}};
  }

  Json set_data_breakpoints(const Json& arguments) {
    return replace_breakpoints("data", arguments, [&](const Json& each) {
      return session().add_watchpoint(each.at("dataId"), session().focus());
    });
  }

  Json threads(const Json& /*arguments*/) {
    Json all = Json::array();
    if (!session_) return {{"threads", all}};
    const ThreadId focus = session().focus().thread;
    for (const LaneGroup& group : session().lane_groups()) {
      const bool has_focus = group.warp == focus.thread / 32 && (group.lanes >> focus.thread % 32 & 1) != 0;
      if (group.state.frames.empty() && !has_focus) continue;
      const ThreadId id{focus.block, has_focus ? focus.thread : group.first_thread()};
      all.push_back({{"id", id.thread + 1},
                     {"name", fmt::format("{}: lanes {} of warp {}, {}", session().name_of(id),
                                          group.lanes_text(), group.warp, group.state_text())}});
    }
    if (all.empty()) all.push_back({{"id", focus.thread + 1}, {"name", session().name_of(focus)}});
    return {{"threads", std::move(all)}};
  }

  Json source_of(std::string_view file) {
    Json source{{"name", std::filesystem::path(file).filename().string()}};
    if (const auto path = session().listing().path_of(file)) {
      source["path"] = path->string();
    } else {
      source["sourceReference"] = ptx_reference;
    }
    return source;
  }

  Json stack_trace(const Json& arguments) {
    const ThreadId thread = thread_in(arguments);
    Json all = Json::array();
    for (std::size_t number = 0; const std::uint32_t statement : session().debugger().state(thread).frames) {
      const std::vector<Line> lines = session().listing().lines_of(statement);
      for (std::size_t index = 0; index < lines.size(); ++index) {
        frames_.push_back({thread, number});
        all.push_back({{"id", frames_.size()},
                       {"name", function_at(session().listing().place(statement), index)},
                       {"source", source_of(lines[index].file)},
                       {"line", std::max(lines[index].number - 1 + first_line_, 0)},
                       {"column", 1}});
      }
      ++number;
    }
    const std::size_t total = all.size();
    const auto first = std::min<std::size_t>(number_in(arguments, "startFrame"), total);
    all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(first));
    if (const std::uint64_t levels = number_in(arguments, "levels"); levels != 0 && levels < all.size())
      all.erase(all.begin() + static_cast<std::ptrdiff_t>(levels), all.end());
    return {{"stackFrames", std::move(all)}, {"totalFrames", total}};
  }

  Json source(const Json& arguments) {
    if (number_in(arguments, "sourceReference") != ptx_reference) throw UsageError("there is no such source");
    std::string text;
    for (const std::string& line : session().listing().text_of(session().listing().ptx_line(0).file))
      text += line + '\n';
    return {{"content", std::move(text)}};
  }

  // 0 if it is not given.
  static std::uint64_t number_in(const Json& arguments, const char* key) {
    const Json number = arguments.value(key, Json());
    if (!number.is_null() && !number.is_number_unsigned())
      throw UsageError("`{}` must be a whole number", key);
    return number.is_null() ? 0 : number.get<std::uint64_t>();
  }
  Frame frame(const Json& arguments) const {
    const std::uint64_t id = number_in(arguments, "frameId");
    if (id == 0 || id > frames_.size()) throw UsageError("there is no frame {}", id);
    return frames_[id - 1];
  }
  Container container(const Json& arguments) const {
    const std::uint64_t id = number_in(arguments, "variablesReference");
    if (id == 0 || id > containers_.size()) throw UsageError("there are no variables {}", id);
    return containers_[id - 1];
  }
  std::size_t reference_to(Container container) {
    containers_.push_back(std::move(container));
    return containers_.size();
  }

  Json scopes(const Json& arguments) {
    const Frame its = frame(arguments);
    Json all = Json::array();
    const auto add = [&](const char* name, const char* hint, Container::Kind kind) {
      all.push_back({{"name", name},
                     {"presentationHint", hint},
                     {"variablesReference", reference_to({kind, its})},
                     {"expensive", false}});
    };
    if (session().variables().exist()) add("Locals", "locals", Container::Kind::locals);
    add("Registers", "registers", Container::Kind::registers);
    return {{"scopes", std::move(all)}};
  }

  static std::string path_of(const Container& outer, const std::string& name) {
    if (outer.kind != Container::Kind::value || name.empty()) return outer.path + name;
    return fmt::format("({}){}{}", outer.path, name.starts_with('[') ? "" : ".", name);
  }

  Json describe(const Value& value, Frame its, const std::string& path, const char* key) {
    const Type& type = *value.type;
    const bool has_parts = value.lack.empty() && (type.target != nullptr || !type.members.empty());
    Json described{
        {key, session().view(its.thread).text_or_error(value)},
        {"type", type.name},
        {"variablesReference", has_parts ? reference_to({Container::Kind::value, its, value, path}) : 0}};
    if (has_parts && type.count != 0)
      described["indexedVariables"] = std::min<std::uint64_t>(type.count, INT32_MAX);
    return described;
  }

  std::vector<NamedValue> contents(const Container& outer, const Json& arguments) {
    if (outer.kind == Container::Kind::registers) return session().registers(outer.frame);
    if (outer.kind == Container::Kind::locals) {
      std::vector<NamedValue> all = session().variables().list(outer.frame, SourceVariables::Kind::parameter);
      std::ranges::move(session().variables().list(outer.frame, SourceVariables::Kind::local),
                        std::back_inserter(all));
      return all;
    }
    const Type& type = *outer.value.type;
    if (type.count != 0 && arguments.value("filter", Json()) == "named") return {};
    if (type.count == 0 && type.target != nullptr)
      return {{"[0]", {type.target, Address{session().view(outer.frame.thread).address(outer.value)}}}};
    const std::uint64_t count = number_in(arguments, "count");
    return View::parts(outer.value, number_in(arguments, "start"),
                       count != 0 ? std::min(count, most_variables) : most_variables);
  }

  Json variables(const Json& arguments) {
    const Container outer = container(arguments);
    Json all = Json::array();
    for (const auto& [name, value] : contents(outer, arguments)) {
      all.push_back(describe(value, outer.frame, path_of(outer, name), "value"));
      all.back().update({{"name", name}, {"evaluateName", path_of(outer, name)}});
    }
    return {{"variables", std::move(all)}};
  }

  // The editor's console takes the commands of the prompt.
  Json evaluate(const Json& arguments) {
    const std::string text = arguments.at("expression");
    const Frame its = number_in(arguments, "frameId") != 0 ? frame(arguments) : session().focus();
    if (arguments.value("context", Json()) != "repl")
      return describe(session().evaluate(text, its), its, text, "result");
    if (session().debugger().state(its.thread).frames.size() > its.number) {
      session().switch_to(its.thread);
      session().select_frame(its.number);
    }
    const Reply reply = commands_->run(text);
    if (reply.stop || reply.quits)
      afterwards_ = [this, reason = reply.stop.value_or(Event::Reason::end)] { report({reason}); };
    return {{"result", reply.text.substr(0, reply.text.size() - 1)}, {"variablesReference", 0}};
  }

  OpenTarget open_;
  std::function<void(const std::string&)> send_;
  std::function<bool()> interrupted_;
  std::optional<Session> session_;
  std::optional<Commands> commands_;
  std::function<void()> afterwards_;  // What a request does once it has been answered.

  std::map<std::string, std::vector<int>> groups_;  // Of breakpoints.
  std::vector<Frame> frames_;  // Their numbers count from 1, and last until the next stop.
  std::vector<Container> containers_;
  std::int64_t sent_ = 0;
  int first_line_ = 1;
  bool stops_on_entry_ = false, is_connected_ = true;
};

Adapter::Adapter(OpenTarget open, std::function<void(const std::string&)> send,
                 std::function<bool()> interrupted)
    : requests_(std::make_unique<Requests>(std::move(open), std::move(send), std::move(interrupted))) {}

Adapter::~Adapter() = default;

bool Adapter::handle(std::string_view message) { return requests_->handle(message); }

bool Adapter::interrupts(std::string_view message) {
  const Json request = parse_message(message);
  const Json command = request.is_object() ? request.value("command", Json()) : Json();
  return command == "pause" || command == "disconnect" || command == "restart";
}

}  // namespace ptxemu::debug
