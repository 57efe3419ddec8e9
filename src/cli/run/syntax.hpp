// The values of the options of `ptxemu run`. These functions throw UsageError, and read no file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "cli/vocabulary.hpp"
#include "ptxemu/launch.hpp"
#include "suite/data/spec.hpp"
#include "suite/running/selection.hpp"

namespace ptxemu::cli {

std::uint64_t parse_count(std::string_view text, std::uint64_t least = 0, std::uint64_t most = UINT64_MAX);
// X[,Y[,Z]]
Dim3 parse_extent(const std::string& text);
// The same for a place inside `extent`.
Dim3 parse_position(const std::string& text, Dim3 extent);
// FIRST[:LAST]
BlockRange parse_blocks(const std::string& text);
BlockRange parse_blocks(const std::string& text, Dim3 grid);
// I/N
Shard parse_shard(const std::string& text);

struct RunArgument {
  ArgumentSpec argument;
  std::optional<DataSpec> buffer;  // The one that it makes. If it has no name, its position is its name.
};

RunArgument parse_argument(const std::string& text, std::size_t position);

// What --print or --save asks for.
struct Output {
  std::string name;
  const ElementType* type = nullptr;
  std::optional<std::filesystem::path> file;
};

// NAME[:TYPE]
Output parse_print(const std::string& text);
// NAME[:TYPE]=FILE
Output parse_save(const std::string& text);

}  // namespace ptxemu::cli
