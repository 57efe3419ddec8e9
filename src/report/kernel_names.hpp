// Kernels, as users name them in options.
#pragma once

#include <string>
#include <string_view>

#include "report/text.hpp"

namespace ptxemu {

// "scale" for "void scale<float>(float*)".
inline std::string plain_name(const std::string& kernel) {
  const std::string name = function_name(kernel);
  return name.substr(0, name.find('<'));
}

inline bool goes_by(const std::string& kernel, std::string_view wanted) {
  const std::string plain = plain_name(kernel);
  return wanted == kernel || wanted == function_name(kernel) || wanted == plain ||
         plain.ends_with("::" + std::string(wanted));
}

}  // namespace ptxemu
