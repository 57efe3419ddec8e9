// The debugger at a terminal, or with its commands piped in.
#pragma once

#include "debug/target.hpp"
#include "suite/errors.hpp"

namespace ptxemu::debug {

// Until `quit`, or the end of standard input. It fails if it has shown a finding.
suite::Exit run_prompt(Target target);

}  // namespace ptxemu::debug
