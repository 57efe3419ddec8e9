// Running another program to its end.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/exit.hpp"

namespace ptxemu::cli {

// As a shell would find it: on the PATH, unless the name has a slash. The result is absolute.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Runs `words` in `folder`, with no shell and no input, and both its outputs going to `log`. Says whether
// it ended with status 0. Throws UsageError if it cannot start.
bool run_program(std::vector<std::string> words, const std::filesystem::path& folder,
                 const std::filesystem::path& log);

// Runs `words` with our input and outputs, and gives the status as a shell would. Signals that are sent to us
// go to the program; the terminal's reach it anyway. Throws UsageError if it cannot start.
Exit run_in_foreground(std::vector<std::string> words);

// A new folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ptxemu::cli
