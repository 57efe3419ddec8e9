// The fat binary: a header of 16 bytes, and entries that each have a header and a payload.
// NVIDIA does not document it; the layout is that of the files that nvcc 11 to 13 writes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "image/container.hpp"

namespace ptxemu::image {

inline constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

// Of the fat binary that starts there, with its header, as that header says.
std::uint64_t fatbin_bytes(const void* start);

// The fat binaries in `bytes`, in whatever they lie among. One that is malformed throws Error, unless the
// role is `data`, where it may be a coincidence.
std::vector<Container> read_fatbins(std::string_view bytes, Container::Role role, const Passed& passed);

}  // namespace ptxemu::image
