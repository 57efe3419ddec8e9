// Running a tool, such as a compiler, to its end.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ptxemu::host {

// As a shell would find it: on the PATH, unless the name has a slash. The result is absolute.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Runs `words` in `folder`, with no shell and no input, and both its outputs going to `log`. Says whether
// it ended with status 0, which a process that reaps all its children cannot know. Throws FileError if it
// cannot start.
bool run_program(const std::vector<std::string>& words, const std::filesystem::path& folder,
                 const std::filesystem::path& log);

// Runs `words` with our input and outputs, and gives the status of `wait`. Signals that are sent to us go to
// the program; the terminal's reach it anyway. Throws FileError if it cannot start.
// It counts the SIGINTs in `interrupts`.
int run_in_foreground(const std::vector<std::string>& words, std::atomic<unsigned>& interrupts);

// A new folder, removed with all that it holds. Throws FileError if it cannot be made.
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

}  // namespace ptxemu::host
