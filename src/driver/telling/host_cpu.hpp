// What the host's processor tells of an instruction that has faulted. It knows x86-64 and AArch64.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace ptxemu::driver {

std::uint64_t instruction_address(const mcontext_t& machine);

// For a fault that comes without its address. Zero stands for none. A short displacement of an AVX-512
// instruction is left unscaled.
std::array<std::uint64_t, 2> memory_operands(const mcontext_t& machine);

bool is_write(const mcontext_t& machine);

// Sets whether the thread gets a SIGTRAP after each instruction. False if the processor cannot do that.
bool trap_after_next(mcontext_t& machine, bool wanted);

}  // namespace ptxemu::driver
