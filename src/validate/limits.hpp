// What ptxemu itself refuses to check. docs/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxemu::validate {

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 30;
inline constexpr std::size_t max_problems = 200;
inline constexpr std::size_t max_spelling_bytes = 512;
// Declared by one function, or at module scope.
inline constexpr std::uint32_t max_registers = 1U << 24;
inline constexpr std::uint32_t max_variables = 1U << 20;
inline constexpr std::uint64_t max_variable_bytes = std::uint64_t{1} << 40;
// Of all initialisers together, each up to its last value.
inline constexpr std::uint64_t max_initial_bytes = std::uint64_t{1} << 30;

}  // namespace ptxemu::validate
