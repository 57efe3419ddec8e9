// The functions that a program has registered to hear why its calls fail.
#pragma once

#include <string>

namespace ptxemu::driver {

void log_error(std::string message);

}  // namespace ptxemu::driver
