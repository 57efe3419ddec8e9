// All that the redirection knows of the host's instructions. It knows those of x86-64; on another host it
// finds nothing and writes nothing, and NVIDIA's runtime is then refused when it starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ptxemu::redirect {

using Code = std::span<const unsigned char>;

inline std::uintptr_t address_of(Code code) { return reinterpret_cast<std::uintptr_t>(code.data()); }

// Nothing is decoded, so bytes that only look like such an instruction give an address too. Each gives 0 if
// there is none at `offset`.
std::uintptr_t callee_at(Code code, std::size_t offset);
std::uintptr_t data_at(Code code, std::size_t offset);

// Where it goes, if the function does nothing but jump; else 0.
std::uintptr_t sole_jump_of(Code function);

// Makes the function begin with a jump. False if it cannot.
bool write_jump(Code function, const void* to);

}  // namespace ptxemu::redirect
