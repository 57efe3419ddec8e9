#include "runtime/redirect/machine_code.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace ptxemu::redirect {

#ifdef __x86_64__

namespace {

// For an operand that is the byte at `offset`, and then a distance from the end of its instruction.
std::uintptr_t relative_at(Code code, std::size_t offset, unsigned mask, unsigned wanted) {
  std::int32_t distance = 0;
  const std::size_t end = offset + 1 + sizeof distance;
  if (end > code.size() || (code[offset] & mask) != wanted) return 0;
  std::memcpy(&distance, &code[offset + 1], sizeof distance);
  return address_of(code) + end + distance;
}

template <std::size_t size>
Code after(const std::array<unsigned char, size>& instructions, Code code) {
  return code.size() >= size && std::ranges::equal(code.first(size), instructions) ? code.subspan(size)
                                                                                   : code;
}

}  // namespace

std::uintptr_t callee_at(Code code, std::size_t offset) { return relative_at(code, offset, 0xff, 0xe8); }

std::uintptr_t data_at(Code code, std::size_t offset) { return relative_at(code, offset, 0xc7, 0x05); }

std::uintptr_t sole_jump_of(Code function) {
  constexpr std::array<unsigned char, 4> landing_pad{0xf3, 0x0f, 0x1e, 0xfa};
  constexpr std::array<unsigned char, 5> empty_frame{0x55, 0x48, 0x89, 0xe5, 0x5d};
  return relative_at(after(empty_frame, after(landing_pad, function)), 0, 0xff, 0xe9);
}

// A shorter function than the jump still has room for it, up to the next multiple of 16.
bool write_jump(Code function, const void* to) {
  std::array<unsigned char, 12> jump{0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};  // mov rax, to; jmp rax
  std::memcpy(&jump[2], static_cast<const void*>(&to), sizeof to);
  const std::uintptr_t from = address_of(function);
  if (function.size() < jump.size() && from % 16 != 0) return false;
  const std::size_t lead = from % static_cast<std::size_t>(getpagesize());
  void* page = reinterpret_cast<void*>(from - lead);
  if (mprotect(page, lead + jump.size(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  std::memcpy(reinterpret_cast<void*>(from), jump.data(), jump.size());
  return mprotect(page, lead + jump.size(), PROT_READ | PROT_EXEC) == 0;
}

#else

std::uintptr_t callee_at(Code, std::size_t) { return 0; }
std::uintptr_t data_at(Code, std::size_t) { return 0; }
std::uintptr_t sole_jump_of(Code) { return 0; }
bool write_jump(Code, const void*) { return false; }

#endif

}  // namespace ptxemu::redirect
