#include "cli/testing/selection.hpp"

#include <algorithm>
#include <set>

#include "cli/run_syntax.hpp"

namespace ptxemu::cli {
namespace {

std::vector<std::filesystem::path> test_files_under(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    // Editors and macOS leave hidden files of the same ending beside the real ones.
    const std::string name = entry.path().filename();
    if (name.ends_with(".test.toml") && !name.starts_with('.') && !entry.is_directory()) {
      files.push_back(folder == "." ? entry.path().lexically_normal() : entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<std::filesystem::path> find_test_files(std::span<const std::string> paths) {
  std::vector<std::filesystem::path> files;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path named : paths) {
    for (const std::filesystem::path& file :
         is_directory(named) ? test_files_under(named) : std::vector{named}) {
      if (seen.insert((std::filesystem::current_path() / file).lexically_normal()).second)
        files.push_back(file);
    }
  }
  return files;
}

std::string full_name(const Test& test) {
  return test.name.empty() ? test.file.native() : test.file.native() + ": " + test.name;
}

bool matches_filter(std::string_view text, std::string_view pattern) {
  while (true) {
    const std::string_view piece = pattern.substr(0, pattern.find('*'));
    const std::size_t found = text.find(piece);
    if (found == std::string_view::npos || piece.size() == pattern.size())
      return found != std::string_view::npos;
    text.remove_prefix(found + piece.size());
    pattern.remove_prefix(piece.size() + 1);
  }
}

Shard parse_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) throw UsageError("it takes I/N, such as 1/4");
  const std::uint64_t count = parse_count(text.substr(slash + 1), 1);
  return {parse_count(text.substr(0, slash), 1, count), count};
}

}  // namespace ptxemu::cli
