#include "cli/exec/results.hpp"

#include <fmt/core.h>

#include <utility>

#include "host/coverage.hpp"
#include "host/files.hpp"

namespace ptxemu::cli {
namespace {

host::FileContents appended_to(std::string_view file) {
  return std::filesystem::exists(file) ? host::FileContents(file) : host::FileContents::of({});
}

}  // namespace

ResultFiles::ResultFiles(const std::string& sarif, std::string coverage, Claims& claims)
    : sarif_(sarif), wants_problems_(!sarif.empty()), coverage_(std::move(coverage)) {
  sarif_.claim(claims);
  if (!coverage_.empty()) {
    host::check_replaceable(coverage_);
    // We cannot know which files the program reads.
    if (!host::is_stream(coverage_) && std::filesystem::is_regular_file(coverage_) &&
        !std::filesystem::is_empty(coverage_) && !host::FileContents(coverage_).bytes().starts_with("TN:"))
      claims.reads(coverage_, "not in lcov's format");
    claims.writes(coverage_, "--coverage", Claims::Contents::text);
  }
  if (wants_problems_ || !coverage_.empty()) scratch_.emplace();
}

void ResultFiles::ask_for(host::Tally::Requests& requests) const {
  if (!scratch_) return;
  const std::filesystem::path folder = absolute(scratch_->path());
  if (wants_problems_) requests.problems_file.set((folder / "problems").native());
  if (!coverage_.empty()) requests.coverage_file.set((folder / "coverage").native());
}

void ResultFiles::write(host::Tally& tally, const std::string& program) {
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const host::FileError& error) {
      ++tally.unsaved;
      print_message(fmt::format("ptxemu: {}\n", error.what()));
    }
  };
  if (wants_problems_) {
    attempt([&] {
      sarif_.add(appended_to(tally.requests.problems_file.get()).bytes(), program);
      sarif_.write();
    });
  }
  if (coverage_.empty()) return;
  attempt([&] {
    host::Coverage coverage;
    coverage.add_lcov(appended_to(tally.requests.coverage_file.get()).bytes());
    const std::string records = coverage.lcov();
    host::replace_file(coverage_, {records});
    print_message(!records.empty() ? coverage.summary()
                                   : "ptxemu: there is no coverage, since no kernel that ran names a source "
                                     "file that is here; build with -lineinfo\n");
  });
}

}  // namespace ptxemu::cli
