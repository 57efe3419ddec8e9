// Seeded programs with no race, which mix shapes, divergence, memory and calls.
#pragma once

#include <cstdint>
#include <string>

namespace ptxemu::test {

inline constexpr std::uint32_t generated_input_words = 4096;
inline constexpr std::uint32_t generated_words_per_thread = 16;

// The kernel is k(in, out). It writes each thread's words of `out`, in grid order, and nothing else.
std::string generate_program(std::uint32_t seed);

}  // namespace ptxemu::test
