// The log of why calls have failed, and the functions that a program has registered to hear of that.
#pragma once

#include <string>

namespace ptxemu::driver {

void log_error(std::string message);

}  // namespace ptxemu::driver
