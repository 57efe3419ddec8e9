// Where an x86-64 instruction that has faulted was reading or writing.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace ptxemu::driver {

// Zero stands for none. A short displacement of an AVX-512 instruction is left unscaled.
std::array<std::uint64_t, 2> memory_operands(const mcontext_t& machine);

inline bool is_write(const mcontext_t& machine) { return (machine.gregs[REG_ERR] & 2) != 0; }

// Whether the thread gets a SIGTRAP after each instruction.
inline void trap_after_next(mcontext_t& machine, bool wanted) {
  constexpr greg_t trap_flag = 0x100;
  machine.gregs[REG_EFL] = (machine.gregs[REG_EFL] & ~trap_flag) | (wanted ? trap_flag : 0);
}

}  // namespace ptxemu::driver
