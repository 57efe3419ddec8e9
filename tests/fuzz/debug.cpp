// Any text gets an answer or an error from the debugger: as messages of the protocol, as the sections of a -G
// build, or else as commands.

#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

#include "debug/front/commands.hpp"
#include "debug/front/transport.hpp"
#include "host/files.hpp"

namespace {

namespace debug = ptxemu::debug;
namespace suite = ptxemu::suite;

constexpr int most_requests = 40;

// Its second block reads past the end of the buffer.
debug::Target open_sample(const std::string& sections = {}) {
  static const std::string sample = ptxemu::host::read_file(PTXEMU_SOURCE_DIR "/tests/debug/scale.ptx");
  const std::string ptx = sections.empty() ? sample : sample.substr(0, sample.find(".section")) + sections;
  auto workspace =
      suite::Workspace::load({{ptxemu::host::FileContents::of(ptx)}, "scale.ptx"}, {.threads = 1});
  workspace.add_buffer({.name = "data", .type = &suite::element_type("f32"), .count = 6});
  const ptxemu::Kernel kernel = workspace.kernel("");
  const ptxemu::Memory data = workspace.find("data").memory;
  return {workspace, kernel, {.grid = 2, .block = 4}, {data, 7}};
}

void serve(const std::string& text) {
  int responses = 0;
  const auto count = [&](const std::string& message) {
    if (message.ends_with(R"("type":"response"})")) ++responses;
  };
  debug::Adapter adapter([](const auto&...) { return open_sample(); }, count, {});
  std::istringstream input(text);
  for (int requests = 1; requests <= most_requests; ++requests) {
    const std::optional<std::string> message = debug::read_message(input);
    if (!message) return;
    debug::Adapter::interrupts(*message);
    adapter.handle(*message);
    if (responses != requests) std::abort();
  }
}

void run_commands(debug::Target target, const std::string& text) {
  debug::Session session(std::move(target), {});
  debug::Commands commands(session);
  std::istringstream lines(text);
  std::string line;
  for (int count = 0; count < most_requests && std::getline(lines, line); ++count) {
    try {
      commands.run(line);
    } catch (const suite::UsageError&) {  // NOLINT(bugprone-empty-catch): it goes on, as the prompt does.
    } catch (const ptxemu::Error& error) {
      if (error.status() != ptxemu::Status::invalid_value) throw;
    }
  }
}

std::optional<debug::Target> open_if_valid(const std::string& sections) try {
  return open_sample(sections);
} catch (const ptxemu::Error&) {
  return std::nullopt;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (text.starts_with("Content-Length")) {
    serve(text);
  } else if (!text.starts_with(".section")) {
    run_commands(open_sample(), text);
  } else if (auto target = open_if_valid(text)) {
    run_commands(
        std::move(*target),
        "break 9\nbreak 22\nrun\ninfo locals\ninfo args\nprint calls\nstep\ninfo args\nprint *range");
  }
  return 0;
}
