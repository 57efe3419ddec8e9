// Arrays, and NumPy's .npy format: a magic string, a version, the length of a header, the header as a
// Python dictionary with the keys descr, fortran_order and shape, and then the elements.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/data/element.hpp"

namespace ptxemu::cli {

struct Array {
  const ElementType* type = nullptr;
  std::string bytes;                 // Little-endian, row after row.
  std::vector<std::uint64_t> shape;  // Empty: one row.

  std::uint64_t count() const { return bytes.size() / type->bytes; }
};

// Takes either byte order, and turns Fortran order into rows. Throws UsageError with the cause.
Array parse_npy(std::string file);

// All that comes before the elements. A type that NumPy lacks is written as unsigned integers of its bits.
std::string npy_header(const Array& array);

// Reads an .npy file, which must hold `type` if that is given, or else raw elements of `type` or u8.
Array read_array(const std::filesystem::path& path, const ElementType* type);
// As .npy if the path ends so, and else raw. The file is replaced whole or not at all.
void write_array(const std::filesystem::path& path, const Array& array);

}  // namespace ptxemu::cli
