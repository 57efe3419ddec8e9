// Telling the user what has gone wrong: on standard error, and to `ptxemu exec`. What repeats is explained
// once. None of these needs the driver's lock.
#pragma once

#include <string_view>

#include "host/incident.hpp"
#include "ptxemu/launch.hpp"

namespace ptxemu::driver {

// Writes "ptxemu: TEXT" on standard error.
void say(std::string_view text);

// The library has left out those that are suppressed, and has put the others in the report.
void tell(const Finding& finding);
// What a kernel has printed, and its findings.
void tell(const LaunchResult& result);
// One of LaunchResult::known_findings.
void tell_of_known(const Finding& finding);
// One that the library has not seen, and so has neither suppressed nor put in the report.
void tell_own(const Finding& finding);
// Unless it is suppressed or known. Under `exec` it is a line of the report too.
void tell(const host::Incident& incident);
// For one that there is no memory to describe.
void tell_of_unexplained_refusal() noexcept;

// Nothing, if `file` is empty. A failure is told, and counted.
void append_for_command(std::string_view file, std::string_view text);

// What does not fail the run.
void warn(host::Incident incident);
void note_for_summary(std::string_view text);

}  // namespace ptxemu::driver
