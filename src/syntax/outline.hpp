// The parts of a text that a parser can pass over, found by a scan that is many times quicker than it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace ptxemu::syntax {

// What stands between the braces of a kernel, or of a section.
struct Inside {
  std::string_view kernel;  // Empty for a section.
  std::string_view text;
};

// In the order of the text, which must be valid. It leaves out the body of a kernel that declares a function,
// or a variable that lasts beyond a launch. Nothing if there is an indirect call, since what that can reach
// depends on every body.
std::optional<std::vector<Inside>> find_insides(std::string_view text);

}  // namespace ptxemu::syntax
