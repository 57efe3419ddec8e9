// The text that a kernel's call of vprintf prints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ptxemu::semantics {

// The size of a GPU's buffer for printf, unless a program changes it.
inline constexpr std::size_t max_printf_bytes = std::size_t{1} << 20;
// CUDA prints the conversions that come after so many arguments as they are written.
inline constexpr int max_printf_arguments = 32;

// Gives the next argument, of 4 or 8 bytes. Each lies at the next multiple of its size.
using NextArgument = std::function<std::uint64_t(unsigned bytes)>;
// Gives the characters at a generic address, up to a NUL or the limit.
using ReadString = std::function<std::string(std::uint64_t address, std::size_t limit)>;

// Memory is read only through the callbacks, which may throw. A conversion that CUDA does not know, such as
// %n, stays as it is written. The text is cut at max_printf_bytes. `pointer_bytes` is the size of a long too.
std::string format_printf(std::string_view format, const NextArgument& next_argument,
                          const ReadString& read_string, unsigned pointer_bytes = 8);

}  // namespace ptxemu::semantics
