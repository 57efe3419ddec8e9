// An error of a program that is no finding of one of its kernels. Under `exec` it fails the run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/finding.hpp"

namespace ptxemu::host {

// Where a program's host code is.
struct CallSite {
  std::string text;                // "upload (app.cu:12), from main (app.cu:40)"
  std::vector<SourceLine> frames;  // The same. One with no line has its executable or library for a file.
};

// Reads it back from such a text.
SourceLine innermost_call(const std::string& calls);

struct Incident {
  enum class Kind : std::uint8_t {
    refused_module,
    refused_launch,
    refused_copy,
    refused_free,
    refused_call,
    not_implemented,
    not_emulated,
    host_access,
    unfinished,
    leak,
  };

  Kind kind = Kind::refused_call;
  std::string status;                   // The name of what the call returns; empty if there is no call.
  std::vector<Diagnostic> diagnostics;  // At least one.
  std::string kernel;                   // As the PTX has it; empty if none has a part in it.
  std::string subject;                  // The function or the library that cannot be used, if that is all.
  CallSite site;
};

// As reports and suppressions spell it: "refused-launch".
std::string_view name(Incident::Kind kind);
std::vector<Incident::Kind> incident_kinds();

// The first error, of its diagnostics.
const Diagnostic& main_diagnostic(const Incident& incident);

// Each line is ended.
std::string to_text(const Incident& incident);
// One object, on one line, with no line end. docs/exec.md lists the fields.
std::string to_json(const Incident& incident);

}  // namespace ptxemu::host
