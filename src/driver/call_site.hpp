// Where the program is, for messages.
#pragma once

#include <string>
#include <string_view>

namespace ptxemu::driver {

// The program's innermost calls on this thread: "upload (app.cu:12), from main (app.cu:40)". The stub that
// nvcc names after `kernel` is left out. It lets go of the driver's lock meanwhile.
std::string call_site(std::string_view kernel = {});

// "test_sum (test_app.py:7)", the innermost frame outside installed packages. Empty if this thread is
// running no Python.
std::string python_call_site();

}  // namespace ptxemu::driver
