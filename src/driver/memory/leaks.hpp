// `exec --leaks`: memory that the program has never freed.
#pragma once

#include "driver/core/state.hpp"

namespace ptxemu::driver {

// For a context that ends. Those that are left when the process ends are looked at then.
void tell_of_leaks(const Context& context);

}  // namespace ptxemu::driver
