// The contents of a text's .debug_str sections.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace ptxemu::syntax {

struct DebugStrings {
  // The one at `label + offset`; empty if there is none.
  std::string at(std::string_view label, std::uint32_t offset) const {
    const auto found = labels.find(label);
    if (found == labels.end() || found->second + offset >= bytes.size()) return {};
    return bytes.c_str() + found->second + offset;
  }

  std::string bytes;
  std::unordered_map<std::string_view, std::size_t> labels;
};

}  // namespace ptxemu::syntax
