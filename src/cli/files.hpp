// Reading files, and replacing them whole. Each function throws UsageError with the path and the cause.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ptxemu::cli {

// "-" is standard input.
std::string read_file(const std::filesystem::path& path);

// Fails now if replace_file would, before a long run is spent on it. It touches nothing.
void check_replaceable(const std::filesystem::path& path);

// Afterwards the file holds all the pieces, or what it held before.
void replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

}  // namespace ptxemu::cli
