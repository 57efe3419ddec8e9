// Names of kernels, variables and options, as people read and mistype them. The public header holds
// demangle and nearest_name.
#pragma once

#include <string>
#include <string_view>

#include "ptxemu/text.hpp"

namespace ptxemu::report {

// A name as one calls it: "ns::fill<int>" for "_ZN2ns4fillIiEEvPT_".
std::string demangle_without_parameters(std::string_view name);

}  // namespace ptxemu::report
