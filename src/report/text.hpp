// Names and numbers as ptxemu's messages write them. The library exports these for its own front ends only.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ptxemu/site.hpp"
#include "ptxemu/status.hpp"

namespace ptxemu {

// Valid UTF-8 that is safe on a terminal and in XML: each byte of a control character, other than a tab
// or a line feed, and each byte that is not UTF-8 becomes \xNN.
PTXEMU_API std::string printable(std::string_view text);

// "scale(float*, int)" for "_Z5scalePfi". A name that is not mangled stays as it is.
PTXEMU_API std::string demangle(std::string_view name);
// The name as one calls it: "ns::fill<int>" for "_ZN2ns4fillIiEEvPT_".
PTXEMU_API std::string function_name(std::string_view name);
// The name of a template can run to pages, so its middle goes.
PTXEMU_API std::string shortened(const std::string& text);

// The candidate that the fewest edits lead to, whatever the case; empty if there is no candidate.
PTXEMU_API std::string nearest_name(std::string_view name, std::span<const std::string> candidates);

// "13,691,407"
PTXEMU_API std::string with_commas(std::uint64_t number);
// "1 byte", "4,096 bytes"
PTXEMU_API std::string counted(std::uint64_t number, std::string_view noun);

// Adds to a finding's notes where the memory that they speak of was allocated, if that is known.
inline void note_allocation(std::vector<std::string>& notes, const HostSite& site) {
  if (site.is_known()) notes.push_back("that was allocated at " + site.text());
}

}  // namespace ptxemu
