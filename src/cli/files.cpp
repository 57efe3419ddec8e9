#include "cli/files.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "cli/exit.hpp"

namespace ptxemu::cli {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

UsageError file_error(std::string_view verb, const fs::path& path, int cause = errno) {
  return UsageError("cannot {} `{}`: {}", verb, path.string(), std::strerror(cause));
}

// A device or a pipe, such as /dev/stdout: it is written to, never replaced.
bool is_stream(const fs::path& path) {
  std::error_code unknown;
  return fs::is_other(path, unknown);
}

// The file that a link leads to is replaced, and the link stays.
fs::path behind_links(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::current_path() / path, error);
  if (error) throw file_error("write", path, error.value());
  return target;
}

bool write_pieces(const fs::path& path, const char* mode, std::initializer_list<std::string_view> pieces) {
  OpenFile file(std::fopen(path.c_str(), mode));
  if (!file) return false;
  for (const std::string_view piece : pieces) {
    if (!piece.empty() && std::fwrite(piece.data(), piece.size(), 1, file.get()) != 1) return false;
  }
  return std::fclose(file.release()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const OpenFile opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE* const file = path == "-" ? stdin : opened.get();
  if (!file) throw file_error("read", path);
  if (opened && fs::is_character_file(path)) {
    throw UsageError("cannot read `{}`: it is a device, which may never end", path.string());
  }
  std::string bytes;
  if (opened && fs::is_regular_file(path)) bytes.reserve(fs::file_size(path));
  std::array<char, 1 << 16> chunk;
  while (!std::feof(file)) {
    const std::size_t got = std::fread(chunk.data(), 1, chunk.size(), file);
    if (std::ferror(file)) throw file_error("read", path);
    bytes.append(chunk.data(), got);
  }
  return bytes;
}

void check_replaceable(const fs::path& path) {
  if (is_stream(path)) return;
  const fs::path target = behind_links(path);
  if (fs::is_directory(target)) throw file_error("write", path, EISDIR);
  const bool allowed = access((target.parent_path() / ".").c_str(), W_OK) == 0 &&
                       (!fs::exists(target) || access(target.c_str(), W_OK) == 0);
  if (!allowed) throw file_error("write", path);
}

void replace_file(const fs::path& path, std::initializer_list<std::string_view> pieces) {
  if (is_stream(path)) {
    std::fflush(stdout);
    if (!write_pieces(path, "ab", pieces)) throw file_error("write", path);
    return;
  }
  check_replaceable(path);
  const fs::path target = behind_links(path);
  const fs::path draft = target.parent_path() / fmt::format(".ptxemu-{}.tmp", gettid());
  std::error_code error;
  if (!write_pieces(draft, "wbx", pieces)) error.assign(errno, std::generic_category());
  if (!error && fs::exists(target)) fs::permissions(draft, fs::status(target).permissions(), error);
  if (!error) fs::rename(draft, target, error);
  if (error) {
    std::remove(draft.c_str());
    throw file_error("write", path, error.value());
  }
}

}  // namespace ptxemu::cli
