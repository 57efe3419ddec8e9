// Runs the commands in Markdown pages, and compares what they print with what the page shows.
//
// A page starts in an empty folder with a copy of ptx-tests/ and a link to tests/. A fenced block marked
// `title="NAME"` is written to that file. In a `console` block, "$ " begins a command for bash, which goes on
// after a backslash. The lines below are its two outputs, and then `[exit N]` unless N is 0. In them, `...`
// stands for any text. A page is skipped from a block marked `needs="PROGRAM"` on, if that program is not
// installed. A build with a sanitizer leaves out a block marked `size="large"`.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <sstream>
#include <string>
#include <vector>

#include "host/files.hpp"
#include "host/programs.hpp"

namespace ptxemu::cli {
namespace {

const std::filesystem::path source_folder = PTXEMU_SOURCE_DIR;

// `...` on a line of its own also stands for no line.
bool fits_pattern(std::string_view text, std::string pattern) {
  boost::replace_all(pattern, "\n...\n", "\n...");
  if (pattern.starts_with("...\n")) pattern.erase(3, 1);
  std::size_t dots = pattern.find("...");
  if (dots == std::string::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, dots))) return false;
  text.remove_prefix(dots);
  while (true) {
    pattern.erase(0, dots + 3);
    dots = pattern.find("...");
    if (dots == std::string::npos) return text.ends_with(pattern);
    const std::size_t found = text.find(pattern.substr(0, dots));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + dots);
  }
}

std::string fence_attribute(const std::string& fence, const std::string& name) {
  const std::size_t found = fence.find(name + "=\"");
  const std::size_t begin = found + name.size() + 2;
  return found == std::string::npos ? "" : fence.substr(begin, fence.find('"', begin) - begin);
}

struct ShownCommand {
  std::string text;
  std::string output;
};

std::vector<ShownCommand> commands_in(const std::string& block) {
  std::vector<ShownCommand> commands;
  std::istringstream lines(block);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("$ ") || commands.empty()) {
      commands.push_back({line.substr(2)});
    } else if (commands.back().text.ends_with('\\')) {
      commands.back().text += '\n' + line;
    } else {
      commands.back().output += line + '\n';
    }
  }
  return commands;
}

class Page : public testing::TestWithParam<std::string> {
 protected:
  Page() {
    create_directories(folder_);
    copy(source_folder / "ptx-tests", folder_ / "ptx-tests", std::filesystem::copy_options::recursive);
    create_directory_symlink(source_folder / "tests", folder_ / "tests");
  }

  void write(const std::string& name, const std::string& contents) const {
    create_directories((folder_ / name).parent_path());
    host::replace_file(folder_ / name, {contents});
  }

  std::string output_of(const std::string& command) const {
    const std::filesystem::path log = scratch_.path() / "log";
    host::run_program({host::find_program("bash").value(), "-c",
                       R"sh(unset "${!PTXEMU_@}"; export LC_ALL=C PATH="${1%/*}:$PATH" PTXEMU_CACHE="$2"
                    (eval "$3") || echo "[exit $?]")sh",
                       "bash", PTXEMU_COMMAND, scratch_.path() / "cache", command},
                      folder_, log);
    return host::read_file(log);
  }

 private:
  host::ScratchFolder scratch_;
  std::filesystem::path folder_ = scratch_.path() / "work";
};

TEST_P(Page, ShowsWhatItsCommandsPrint) {
  std::istringstream page(host::read_file(source_folder / GetParam()));
  int commands_run = 0;
  for (std::string fence; std::getline(page, fence);) {
    if (!fence.starts_with("```")) continue;
    std::string block;
    for (std::string line; std::getline(page, line) && line != "```";) block += line + '\n';
    const std::string needed = fence_attribute(fence, "needs");
    if (!needed.empty() && !host::find_program(needed))
      GTEST_SKIP() << "the rest of " << GetParam() << " needs " << needed;
    if (PTXEMU_SANITIZED && needed == "nvcc") GTEST_SKIP() << "nvcc links no sanitizer";
    if (const std::string name = fence_attribute(fence, "title"); !name.empty()) write(name, block);
    if (!fence.starts_with("```console")) continue;
    if (PTXEMU_SANITIZED && fence_attribute(fence, "size") == "large") continue;
    for (const ShownCommand& command : commands_in(block)) {
      const std::string output = output_of(command.text);
      const bool same_ending = (output.find("[exit ") == std::string::npos) ==
                               (command.output.find("[exit ") == std::string::npos);
      EXPECT_TRUE(same_ending && fits_pattern(output, command.output))
          << fmt::format("$ {}\n--- shown\n{}--- printed\n{}", command.text, command.output, output);
      ++commands_run;
    }
  }
  EXPECT_GT(commands_run, 0);
}

std::vector<std::string> transcript_pages() {
  std::vector<std::string> pages{
      "docs/tutorial.md",      "docs/run.md",    "docs/test-files.md", "docs/ci.md",
      "docs/field-reports.md", "docs/check.md",  "docs/checkers.md",   "README.md",
      "docs/suppressions.md",  "docs/python.md", "docs/debug.md"};
  for (const auto& entry : std::filesystem::directory_iterator(source_folder / "tests/cli/transcripts")) {
    pages.push_back(entry.path().lexically_relative(source_folder));
  }
  std::ranges::sort(pages);
  return pages;
}

INSTANTIATE_TEST_SUITE_P(Transcripts, Page, testing::ValuesIn(transcript_pages()), [](const auto& page) {
  std::string name = std::filesystem::path(page.param).replace_extension();
  std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return name;
});

}  // namespace
}  // namespace ptxemu::cli
