// The Debug Adapter Protocol on standard input and output.
#pragma once

#include <istream>
#include <optional>
#include <string>

#include "debug/front/adapter.hpp"
#include "suite/errors.hpp"

namespace ptxemu::debug {

// The next message's text, which is empty if its header is malformed. None at the end of the input.
std::optional<std::string> read_message(std::istream& input);

// Until the editor disconnects, or its input ends.
suite::Exit serve_editor(const OpenTarget& open);

}  // namespace ptxemu::debug
