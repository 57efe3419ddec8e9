// A device's memory as the host holds it, for work that stands in for kernels: a matrix product, an operator
// of a framework. The caller sees to it that no launch is using those bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "ptxemu/device.hpp"

namespace ptxemu {

// Slices of rows of bytes.
struct ByteRows {
  Address first{};
  std::size_t row_bytes = 0;
  std::size_t rows = 1, pitch = 0;
  std::size_t slices = 1, slice_pitch = 0;
};

// One that is live. The functions about written bytes need such rows.
PTXEMU_API bool lies_in_allocation(const Device& device, const ByteRows& rows);
// Null for other rows.
PTXEMU_API std::byte* host_view(const Device& device, const ByteRows& rows);

PTXEMU_API std::optional<Address> first_unwritten(const Device& device, const ByteRows& rows);
PTXEMU_API void mark_written(const Device& device, const ByteRows& rows);
// These have a flag for each byte from `first` on, which is set for one that is unwritten.
PTXEMU_API void get_unwritten(const Device& device, Address first, std::span<bool> flags);
PTXEMU_API void add_unwritten(const Device& device, Address first, std::span<const bool> flags);

// For rows that have no view. `operand` is what the work calls them.
PTXEMU_API Finding stray_rows_finding(const Device& device, const ByteRows& rows, bool writes,
                                      std::string_view operand);
PTXEMU_API Finding unwritten_finding(const Device& device, Address at, std::string_view operand);

}  // namespace ptxemu
