// Reading and writing files, whole or not at all. Each function throws FileError.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "ptxemu/status.hpp"

namespace ptxemu::host {

// "cannot read `x.ptx`: No such file or directory"
class FileError : public Error {
 public:
  FileError(std::string_view verb, const std::filesystem::path& path, std::string_view cause);
};

// A device may never end, so it is read only up to a limit.
std::string read_file(const std::filesystem::path& path, std::optional<std::size_t> most_bytes = {});
std::string read_standard_input();

// These two fail now if writing would, before a long run is spent on it. They touch nothing.
void check_replaceable(const std::filesystem::path& path);
void check_appendable(const std::filesystem::path& path);

// Afterwards the file holds all the pieces, or what it held before.
void replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);
// Afterwards it ends with all the pieces, or as it did before. Processes can share it.
void append_to_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

}  // namespace ptxemu::host
