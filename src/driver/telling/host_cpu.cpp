#include "driver/telling/host_cpu.hpp"

#include <csignal>
#include <cstring>
#include <string_view>

namespace ptxemu::driver {

#ifdef __aarch64__

std::uint64_t instruction_address(const mcontext_t& machine) { return machine.pc; }

std::array<std::uint64_t, 2> memory_operands(const mcontext_t& /*machine*/) { return {}; }

// One of the records that follow the registers holds the fault's syndrome.
bool is_write(const mcontext_t& machine) {
  constexpr std::uint64_t write_not_read = 1 << 6;
  esr_context record{};
  for (const unsigned char* at = machine.__reserved;; at += record.head.size) {
    std::memcpy(&record, at, sizeof record);
    if (record.head.magic == ESR_MAGIC) return (record.esr & write_not_read) != 0;
    if (record.head.size == 0) return false;
  }
}

bool trap_after_next(mcontext_t& /*machine*/, bool /*wanted*/) { return false; }

#else

namespace {

// In the order of their numbers in an instruction.
constexpr std::array general_registers{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                       REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                       REG_R12, REG_R13, REG_R14, REG_R15};

bool is_legacy_prefix(std::uint8_t byte) {
  return std::string_view("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3").find(static_cast<char>(byte)) !=
         std::string_view::npos;
}

template <class Signed>
std::int64_t displacement_at(const std::uint8_t* code) {
  Signed value = 0;
  std::memcpy(&value, code, sizeof value);
  return value;
}

// `code` is at the ModR/M byte. Bits 0 and 1 of `extension` are the high bits of the base and the index.
std::uint64_t effective_address(const std::uint8_t* code, unsigned extension, const mcontext_t& machine) {
  const auto value_of = [&](unsigned number) -> std::uint64_t {
    return machine.gregs[general_registers[number]];
  };
  constexpr unsigned stack_pointer = 4, frame_pointer = 5;
  const unsigned mode = *code >> 6;
  unsigned base = *code++ & 7;
  if (mode == 3) return 0;
  std::uint64_t address = 0;
  if (base == stack_pointer) {  // It stands for one more byte, with a scale, an index and the base.
    const unsigned index = (*code >> 3 & 7) | (extension & 2) << 2;
    if (index != stack_pointer) address = value_of(index) << (*code >> 6);
    base = *code++ & 7;
  }
  if (mode == 0 && base == frame_pointer) return address;  // It stands for no base.
  address += value_of(base | (extension & 1) << 3);
  return address + (mode == 1   ? displacement_at<std::int8_t>(code)
                    : mode == 2 ? displacement_at<std::int32_t>(code)
                                : 0);
}

}  // namespace

std::uint64_t instruction_address(const mcontext_t& machine) { return machine.gregs[REG_RIP]; }

std::array<std::uint64_t, 2> memory_operands(const mcontext_t& machine) {
  const auto* code = reinterpret_cast<const std::uint8_t*>(instruction_address(machine));
  if (instruction_address(machine) >> 47 != 0) return {};
  while (is_legacy_prefix(*code)) ++code;
  unsigned extension = *code >> 4 == 4 ? *code++ : 0;  // REX
  const std::uint64_t source = machine.gregs[REG_RSI], destination = machine.gregs[REG_RDI];
  switch (*code) {
      // clang-format off
    case 0xa4: case 0xa5: case 0xa6: case 0xa7: return {source, destination};  // movs, cmps
    case 0xac: case 0xad:                       return {source};               // lods
    case 0xaa: case 0xab: case 0xae: case 0xaf: return {destination};          // stos, scas
    case 0xc3: case 0xf4:                       return {};                     // ret, hlt
    case 0x0f: code += code[1] == 0x38 || code[1] == 0x3a ? 3 : 2;  break;
    case 0xc5: code += 3;                                           break;     // VEX
    case 0xc4: extension = ~code[1] >> 5; code += 4;                break;
    case 0x62: extension = ~code[1] >> 5; code += 5;                break;     // EVEX
    default:   code += 1;
      // clang-format on
  }
  return {effective_address(code, extension, machine)};
}

bool is_write(const mcontext_t& machine) { return (machine.gregs[REG_ERR] & 2) != 0; }

bool trap_after_next(mcontext_t& machine, bool wanted) {
  constexpr greg_t trap_flag = 0x100;
  machine.gregs[REG_EFL] = (machine.gregs[REG_EFL] & ~trap_flag) | (wanted ? trap_flag : 0);
  return true;
}

#endif

}  // namespace ptxemu::driver
