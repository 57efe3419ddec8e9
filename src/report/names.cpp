// Names of kernels, variables and options, as people read and mistype them.

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cctype>
#include <charconv>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "report/text.hpp"

namespace ptxemu {
namespace {

// Names are compared by their beginnings, so that a huge one costs no more than a long one.
constexpr std::size_t compared_characters = 256;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Insertions, deletions, replacements, and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, above);
    std::swap(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

// With -rdc=true, nvcc puts `__nv_static_N_`, N characters and `_` before a name that is static.
std::string_view without_static_prefix(std::string_view name) {
  constexpr std::string_view prefix = "__nv_static_";
  if (!name.starts_with(prefix)) return name;
  std::uint16_t length = 0;
  const char* const end = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), length).ptr;
  const std::size_t start = end - name.data() + length + 2;
  return length > 0 && start < name.size() ? name.substr(start) : name;
}

// The C++ runtime gives up on names of over 1,024 characters, as CUTLASS's are. This reads a template's own
// name from the start of one. Empty for anything else.
std::string template_name(std::string_view mangled) {
  mangled.remove_prefix(mangled.starts_with("_ZN") ? 3 : 2);
  std::string name;
  for (std::size_t length = 0;; length = 0) {
    mangled.remove_prefix(std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr -
                          mangled.data());
    if (length == 0 || length > mangled.size()) break;
    name.append(name.empty() ? "" : "::").append(mangled.substr(0, length));
    mangled.remove_prefix(length);
  }
  return mangled.starts_with('I') && !name.empty() ? name + "<...>" : "";
}

}  // namespace

std::string demangle(std::string_view name) {
  name = without_static_prefix(name);
  // Without the prefix, a kernel named `f` would be read as the type float.
  return name.starts_with("_Z") ? boost::core::demangle(std::string(name).c_str()) : std::string(name);
}

std::string nearest_name(std::string_view name, std::span<const std::string> candidates) {
  std::string nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string_view candidate : candidates) {
    const auto distance =
        edit_distance(name.substr(0, compared_characters), candidate.substr(0, compared_characters));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string function_name(std::string_view name) {
  std::string full = demangle(name);
  if (full.starts_with("_Z")) {
    if (std::string known = template_name(full); !known.empty()) return known;
  }
  std::size_t start = 0;  // After the type that a template returns.
  int depth = 0;
  for (std::size_t i = 0; i < full.size(); ++i) {
    // Any other bracket opens "(anonymous namespace)".
    const bool opens_parameters = full[i] == '(' && i > start && full[i - 1] != ':';
    if (depth == 0 && opens_parameters) return full.substr(start, i - start);
    depth += (full[i] == '<' || full[i] == '(') - (full[i] == '>' || full[i] == ')');
    if (depth == 0 && full[i] == ' ') start = i + 1;
  }
  return full;
}

std::string shortened(const std::string& text) {
  constexpr std::size_t half = 75;
  return text.size() <= 2 * half ? text : text.substr(0, half) + "..." + text.substr(text.size() - half);
}

}  // namespace ptxemu
