// Telling a test runner what happens in the test that it is running, and in that test's children.
//
// The runner names a file in PTXEMU_LISTENER. Each record appended to it is three fields, each ended by a
// NUL: "launch", the kernel and nothing; or "problem", a line of the report and its text. In PTXEMU_EXPECTED
// it names the kinds of problem that the test asks for, with commas between. python/ptxemu/pytest_plugin.py
// is such a runner.
#pragma once

#include <string_view>

#include "host/incident.hpp"

namespace ptxemu::driver {

void pass_on_launch(std::string_view kernel);
// True if the test expects it, so that it is no error of the run.
bool pass_on(const Finding& finding);
bool pass_on(const host::Incident& incident);

}  // namespace ptxemu::driver
