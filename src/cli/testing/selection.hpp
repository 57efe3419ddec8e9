// Which tests run: finding their files, --filter and --shard. These functions throw UsageError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/test.hpp"

namespace ptxemu::cli {

// The files named, and each *.test.toml under the folders named, in an order that is the same on every
// machine. No file comes twice.
std::vector<std::filesystem::path> find_test_files(std::span<const std::string> paths);

// "FILE: NAME"
std::string full_name(const Test& test);
// Whether `text` holds `pattern`, in which * stands for anything.
bool matches_filter(std::string_view text, std::string_view pattern);

struct Shard {
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

// I/N
Shard parse_shard(const std::string& text);

}  // namespace ptxemu::cli
