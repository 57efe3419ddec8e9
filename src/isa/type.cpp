#include "isa/type.hpp"

#include <algorithm>
#include <array>

namespace ptxemu::isa {

std::optional<Type> find_type(std::string_view name) {
  const auto* row = std::ranges::find(type_rows.begin() + 1, type_rows.end(), name, &TypeRow::name);
  if (row == type_rows.end()) return std::nullopt;
  return static_cast<Type>(row - type_rows.begin());
}

std::string_view name(Space space) {
  constexpr std::array names{"generic", "global", "shared", "local", "const", "param", "tex", "tensor"};
  return names[static_cast<std::size_t>(space)];
}

}  // namespace ptxemu::isa
