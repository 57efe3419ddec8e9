// A defect of a kernel, as data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/dim3.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// A line of the source that the PTX was compiled from.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;  // Demangled; empty if unknown.
};

// An instruction.
struct Place {
  std::string module;
  int ptx_line = 0;
  std::string text;
  std::string function;            // Demangled.
  std::vector<SourceLine> source;  // Its own line, then each line that it was inlined at.
};

struct Finding {
  enum class Kind {
    out_of_bounds,
    misaligned,
    use_after_free,
    uninitialized,
    race,
    barrier,
    deadlock,
    trap,
    assertion,
    stack_overflow,
    timeout,
  };

  // Another instruction that has a part in it: the other access of a race, a waiting group.
  struct Related {
    std::string message;
    Place place;
  };

  // One instruction of the history that explains it.
  struct Step {
    Place place;
    std::string values;  // "2097152 * 1024 + 0 = -2147483648"
    std::string remark;  // "overflows s32"
  };

  Kind kind = Kind::out_of_bounds;
  Status status = Status::success;  // What it ends the launch with; success if the launch goes on.
  std::string message;              // "out-of-bounds read of 4 bytes"
  std::string kernel;
  Place place;
  Dim3 block{0, 0, 0};
  Dim3 thread{0, 0, 0};
  std::vector<std::string> notes;  // Why: "the address is 4 bytes past the end of `x` (12 bytes)".
  std::vector<Related> related;
  std::vector<Place> call_stack;  // The calls that led to `place`, innermost first.
  std::vector<Step> history;
  std::uint64_t count = 1;    // How often it happened at this place.
  std::string launched_from;  // What LaunchConfig::origin said.
  bool has_thread = true;     // False for one between pieces of work, where `block` and `thread` say nothing.
};

// As reports and test files spell it: "out-of-bounds", "assert".
PTXEMU_API std::string_view name(Finding::Kind kind);
PTXEMU_API std::optional<Finding::Kind> finding_kind(std::string_view name);
PTXEMU_API std::vector<Finding::Kind> finding_kinds();

// Indented lines: "--> FILE:LINE   instruction", then its source lines.
PTXEMU_API std::string to_text(const Place& place);
// What happened, where, to which thread, and why. Each line is ended.
PTXEMU_API std::string to_text(const Finding& finding);
// One object, on one line, with no line end.
PTXEMU_API std::string to_json(const Finding& finding);

}  // namespace ptxemu
