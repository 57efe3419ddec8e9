// The debugger's commands, spelt as gdb's and cuda-gdb's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "debug/session.hpp"

namespace ptxemu::debug {

struct Reply {
  std::string text;
  std::optional<Event::Reason> stop{};  // If the launch or the focus has moved.
  bool repeats = false;                 // An empty line does it again.
  bool quits = false;
};

class Commands {
 public:
  explicit Commands(Session& session) : session_(session) {}

  // Throws UsageError or Error.
  Reply run(std::string_view line);

 private:
  struct Command;
  // A command's line, cut up.
  struct Words {
    std::string_view format;  // What follows a slash.
    std::string_view rest;
  };

  static std::span<const Command> table();

  Reply stopped(const Event& event);
  Reply move(Move how, Direction direction, Words words);
  Reply set_breakpoint(Words words, bool is_temporary);
  Reply remove(Words words);
  Reply switch_focus(Words words);
  Reply select_frame(std::size_t number);
  Reply list(Words words);
  std::string_view current_file();

  Session& session_;
  std::string last_heading_;
  std::optional<Line> next_listed_;
};

}  // namespace ptxemu::debug
