#include "debug/front/prompt.hpp"

#include <histedit.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <memory>
#include <utility>

#include "debug/front/commands.hpp"
#include "report/text.hpp"

namespace ptxemu::debug {
namespace {

constexpr const char* prompt_text = "(ptxemu) ";
constexpr int lines_remembered = 1000;

// A signal handler can reach nothing but a global.
std::atomic<bool> has_control_c = false;

class LineEditor {
 public:
  LineEditor() {
    std::setlocale(LC_CTYPE, "");
    editor_.reset(el_init("ptxemu", stdin, stdout, stderr));
    if (!editor_ || !history_) throw std::bad_alloc();
    history(history_.get(), &event_, H_SETSIZE, lines_remembered);
    history(history_.get(), &event_, H_SETUNIQUE, 1);
    el_set(editor_.get(), EL_PROMPT, +[](EditLine*) { return prompt_text; });
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_source(editor_.get(), nullptr);
  }

  // Ctrl-C drops what has been typed.
  std::optional<std::string> read() {
    for (int count = 0;; std::puts("")) {
      if (const char* const line = el_gets(editor_.get(), &count)) {
        if (count > 1) history(history_.get(), &event_, H_ENTER, line);
        return line;
      }
      if (count == 0 || errno != EINTR) return std::nullopt;
    }
  }

 private:
  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{nullptr, el_end};
  HistEvent event_{};
};

// It shows the line, as a terminal would have.
std::optional<std::string> read_piped_line() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  fmt::print("{}{}\n", prompt_text, printable(line));
  return line;
}

}  // namespace

suite::Exit run_prompt(Target target) {
  Session session(std::move(target), [] { return has_control_c.load(); });
  Commands commands(session);
  std::signal(SIGINT, [](int) { has_control_c = true; });
  std::optional<LineEditor> editor;
  if (isatty(STDIN_FILENO) != 0) editor.emplace();
  std::string to_repeat;
  while (std::optional<std::string> line = editor ? editor->read() : read_piped_line()) {
    if (*line == "\n") line = to_repeat;
    to_repeat.clear();
    has_control_c = false;
    try {
      const Reply reply = commands.run(*line);
      fmt::print("{}", printable(reply.text));
      if (reply.quits) break;
      if (reply.repeats) to_repeat = *line;
    } catch (const std::runtime_error& error) {
      suite::print_message(fmt::format("error: {}\n", error.what()));
    }
    std::fflush(stdout);
  }
  return session.has_shown_a_finding() ? suite::Exit::failure : suite::Exit::success;
}

}  // namespace ptxemu::debug
