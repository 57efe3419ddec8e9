// What the commands that only look print. These functions throw UsageError.
#pragma once

#include <string>
#include <string_view>

#include "debug/session.hpp"

namespace ptxemu::debug {

// "[block (0,0,0), thread (1,0,0)] in scale at scale.ptx"
std::string heading_text(Session& session);
// The line in focus, and its instruction if that is another.
std::string position_text(Session& session);
std::string backtrace_text(Session& session);
std::string instructions_text(Session& session);

// `format` is what follows the slash.
std::string print_text(Session& session, std::string_view format, std::string_view expression);
std::string lanes_text(Session& session, std::string_view format, std::string_view expression);
std::string memory_text(Session& session, std::string_view format, std::string_view expression);

std::string registers_text(Session& session);
std::string variables_text(Session& session, SourceVariables::Kind kind);
std::string warps_text(Session& session);
std::string breakpoints_text(const Session& session);

// "scale.cu:7"
std::string line_text(Line line);
// The function of one of Listing::lines_of: "scale" for "void scale(float*)".
std::string function_at(const Place& place, std::size_t line);

}  // namespace ptxemu::debug
