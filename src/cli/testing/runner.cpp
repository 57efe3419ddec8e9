#include "cli/testing/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "cli/data/contents.hpp"
#include "cli/testing/comparison.hpp"
#include "host/files.hpp"
#include "report/text.hpp"

namespace ptxemu::cli {
namespace {

std::string mistake_text(const Test& test, const Mistake& mistake) {
  Diagnostic diagnostic{.message = mistake.what(),
                        .file = test.file,
                        .line = mistake.origin.line,
                        .column = mistake.origin.column};
  while (diagnostic.message.ends_with('\n')) diagnostic.message.pop_back();
  return to_text({diagnostic});
}

// What is amiss with the status and the findings, followed by their own text.
std::string judge_ending(const Test& test, const Attempt& attempt) {
  const auto asked = [&](Finding::Kind kind) { return std::ranges::count(test.findings, kind) > 0; };
  std::vector<Finding::Kind> missing = test.findings;
  bool status_asked = attempt.status == test.error.value_or(Status::success);
  bool unasked_finding = false;
  for (const LaunchResult& launch : attempt.launches) {
    for (const Finding& finding : launch.findings) {
      const bool ended_it = finding.status != Status::success;
      std::erase(missing, finding.kind);
      status_asked |= ended_it && asked(finding.kind) && !test.error;
      unasked_finding |= !asked(finding.kind) && !(ended_it && finding.status == test.error);
    }
  }
  std::string text;
  if (test.error && !status_asked)
    text += fmt::format("expected {}, and got {}\n", name(*test.error), name(attempt.status));
  for (const Finding::Kind kind : missing)
    text += fmt::format("expected the finding `{}`, and there is none\n", name(kind));
  for (const std::string& message : test.messages) {
    if (attempt.problems.find(message) == std::string::npos)
      text += fmt::format("the report does not say `{}`\n", message);
  }
  return text.empty() && status_asked && !unasked_finding ? "" : text + attempt.problems;
}

std::string judge_output(const Test& test, const std::string& output) {
  if (!test.output || *test.output == output) return {};
  const std::size_t same = std::ranges::mismatch(*test.output, output).in2 - output.begin();
  const std::string_view before = std::string_view(output).substr(0, same);
  const std::size_t begin = before.rfind('\n') + 1;
  const auto line_of = [&](const std::string& text) -> std::string {
    if (begin == text.size()) return "nothing more";
    const std::size_t end = text.find('\n', begin);
    return fmt::format("\"{}{}\"", text.substr(begin, end - begin), end == std::string::npos ? "" : "\\n");
  };
  return fmt::format("the output differs in line {}\n  expected  {}\n  got       {}\n",
                     std::ranges::count(before, '\n') + 1, line_of(*test.output), line_of(output));
}

// Runs the test again, watching the element.
std::string last_store_text(Test test, std::span<const std::string> images, const std::string& name,
                            std::uint64_t index, const ElementType& type) {
  test.device.report.clear();
  const Pointer byte{name, static_cast<std::int64_t>(index * type.bytes), true};
  const Attempt again = attempt_test(test, images, {.watch = byte});
  for (std::size_t i = again.launches.size(); i-- > 0;) {
    const auto& writer = again.launches[i].last_writer;
    if (!writer) continue;
    return fmt::format("  {}[{}] was last written by block {}, thread {}{}\n{}", name, index,
                       to_text(writer->block), to_text(writer->thread),
                       test.launches.size() > 1 ? fmt::format(" of launch {}", i + 1) : "",
                       to_text(writer->place));
  }
  return fmt::format("  nothing wrote {}[{}]\n", name, index);
}

struct Compared {
  Array got;
  std::optional<Difference> difference;
};

// The part of memory that `spec` is about, where it does not tell the type or the count itself.
Array read_expected_part(const DataSpec& spec, const Workspace& workspace) {
  const NamedMemory memory = workspace.find(spec.name);
  const ElementType* type = spec.type ? spec.type : memory.type;
  if (!type) throw UsageError("it needs a `type`");
  return memory.read(*type, spec.offset, spec.count);
}

Compared compare_entry(const DataEntry& entry, const Workspace& workspace) {
  DataSpec spec = entry.spec;
  const NamedMemory memory = workspace.find(spec.name);
  if (!spec.type) spec.type = memory.type;
  if (!spec.lists_every_element()) spec.count = read_expected_part(spec, workspace).count();
  const Contents contents(spec);
  Array got = memory.read(contents.type(), spec.offset, contents.count());
  if (!contents.shape().empty()) got.shape = contents.shape();
  const Array expected{got.type, contents.elements(0, contents.count())};
  auto difference = compare(got, expected, entry.tolerance, spec.offset.value_or(0));
  return {std::move(got), std::move(difference)};
}

// What to write into the file that `entry` names, if that is missing, unreadable or different.
std::optional<Array> update_for(const DataEntry& entry, const Workspace& workspace) {
  try {
    Compared compared = compare_entry(entry, workspace);
    return compared.difference ? std::optional(std::move(compared.got)) : std::nullopt;
  } catch (const std::runtime_error&) {
    return read_expected_part(entry.spec, workspace);
  }
}

std::string subject_of(const DataEntry& entry) { return fmt::format("expect.{}: ", entry.spec.name); }

std::string judge_expectation(const Test& test, std::span<const std::string> images, const DataEntry& entry,
                              const Workspace& workspace) {
  const auto [got, difference] =
      blame(entry.origin, subject_of(entry), [&] { return compare_entry(entry, workspace); });
  if (!difference) return {};
  return fmt::format("{}:{}: `{}` {}\n{}{}", test.file.native(), entry.origin.line, entry.spec.name,
                     difference->summary, difference->table,
                     last_store_text(test, images, entry.spec.name, difference->first, *got.type));
}

std::filesystem::path identity_of(const std::filesystem::path& file) {
  return weakly_canonical(absolute(file));
}

}  // namespace

std::vector<std::string> Runner::images_of(const Test& test) {
  if (test.module.ptx) return {*test.module.ptx};
  std::vector<std::string> images;
  images.reserve(test.module.files.size());
  for (const std::filesystem::path& file : test.module.files) {
    images.push_back(file.extension() == ".cu"
                         ? compiler_.ptx_of(file, test.module, test.file.parent_path(), test.device.gpu)
                         : host::read_file(file));
  }
  return images;
}

void Runner::add_coverage(const Test& test, std::span<const std::string> images, const Attempt& attempt) {
  const std::filesystem::path& file = test.module.ptx ? test.file : test.module.files.front();
  const bool has_the_ptx_lines =
      images.size() == 1 && file.extension() != ".cu" && images[0].find('\0') >= images[0].size() - 1;
  const std::scoped_lock lock(coverage_mutex_);
  for (const LaunchResult& launch : attempt.launches)
    coverage_.add(launch.coverage, file.parent_path(), has_the_ptx_lines ? file : "");
}

bool Runner::may_update(const Test& test, const DataSpec& expected) {
  if (!settings_.update || expected.source != DataSpec::Source::file) return false;
  const std::filesystem::path file = identity_of(expected.file);
  const auto reads_it = [&](const DataEntry& input) {
    return input.spec.source == DataSpec::Source::file && identity_of(input.spec.file) == file;
  };
  return std::ranges::none_of(test.buffers, reads_it) && std::ranges::none_of(test.variables, reads_it) &&
         !settled_.contains(file);
}

void Runner::judge_memory(const Test& test, std::span<const std::string> images, const Attempt& attempt,
                          Outcome& outcome) {
  const Workspace& workspace = *attempt.workspace;
  // After an error the buffers are half done: only a test that asked for the error can speak of them.
  const bool ended_early = attempt.status != Status::success;
  if (ended_early && !outcome.report.empty()) return;
  std::vector<const DataEntry*> updatable;
  for (const DataEntry& entry : test.expectations) {
    if (ended_early && entry.inherited) continue;
    if (may_update(test, entry.spec)) {
      updatable.push_back(&entry);
    } else {
      outcome.report += judge_expectation(test, images, entry, workspace);
    }
  }
  for (const DataEntry* entry : updatable) {
    if (!outcome.report.empty()) return;
    if (!settled_.insert(identity_of(entry->spec.file)).second) {
      outcome.report += judge_expectation(test, images, *entry, workspace);
    } else if (const auto array =
                   blame(entry->origin, subject_of(*entry), [&] { return update_for(*entry, workspace); })) {
      blame(entry->origin, subject_of(*entry), [&] { write_array(entry->spec.file, *array); });
      outcome.notes.push_back(fmt::format("wrote {}", entry->spec.file.native()));
    }
  }
}

void Runner::judge(const Test& test, Outcome& outcome) {
  const std::vector<std::string> images = blame(test.module.origin, "", [&] { return images_of(test); });
  const Attempt attempt = attempt_test(test, images, {.coverage = settings_.coverage});
  outcome.output = attempt.output;
  outcome.report = judge_ending(test, attempt);
  if (attempt.status == Status::not_supported && !outcome.report.empty())
    outcome.verdict = Outcome::Verdict::not_implemented;
  if (attempt.status == Status::success || outcome.report.empty())
    outcome.report += judge_output(test, attempt.output);
  if (!attempt.workspace) return;
  outcome.notes = attempt.workspace->notes();
  if (settings_.coverage) add_coverage(test, images, attempt);
  judge_memory(test, images, attempt, outcome);
}

Outcome Runner::run(const Test& test) {
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome;
  std::optional<Mistake> mistake = test.mistake;
  try {
    if (!mistake) judge(test, outcome);
  } catch (const Mistake& found) {
    mistake = found;
  } catch (const std::bad_alloc&) {
    mistake.emplace(test.origin, "the host is out of memory");
  } catch (const std::exception& error) {
    mistake.emplace(test.origin, error.what());
  }
  if (mistake) {
    outcome.verdict = Outcome::Verdict::mistake;
    outcome.report += mistake_text(test, *mistake);
  } else if (outcome.verdict == Outcome::Verdict::passed && !outcome.report.empty()) {
    outcome.verdict = Outcome::Verdict::failed;
  }
  outcome.time = std::chrono::steady_clock::now() - start;
  return outcome;
}

}  // namespace ptxemu::cli
