#include "suite/running/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "report/text.hpp"
#include "suite/running/attempt.hpp"

namespace ptxemu::suite {
namespace {

// What is amiss with the status and the findings, followed by their own text.
std::string judge_ending(const Test& test, const Attempt& attempt, std::vector<Finding>& unasked) {
  const auto asked = [&](Finding::Kind kind) { return std::ranges::count(test.findings, kind) > 0; };
  std::vector<Finding::Kind> missing = test.findings;
  bool status_asked = attempt.status == test.error.value_or(Status::success);
  for (const LaunchResult& launch : attempt.launches) {
    for (const Finding& finding : launch.findings) {
      const bool ended_it = finding.status != Status::success;
      std::erase(missing, finding.kind);
      status_asked |= ended_it && asked(finding.kind) && !test.error;
      if (!asked(finding.kind) && !(ended_it && finding.status == test.error)) unasked.push_back(finding);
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
  return text.empty() && status_asked && unasked.empty() ? "" : text + attempt.problems;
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

}  // namespace

Diagnostic diagnostic_of(const Test& test, const Mistake& mistake) {
  Diagnostic diagnostic{.message = mistake.what(),
                        .file = test.file,
                        .line = mistake.origin.line,
                        .column = mistake.origin.column};
  while (diagnostic.message.ends_with('\n')) diagnostic.message.pop_back();
  return diagnostic;
}

std::string mistake_text(const Test& test, const Mistake& mistake) {
  return to_text({diagnostic_of(test, mistake)});
}

void Runner::judge(const Test& test, SharedModule& module, Outcome& outcome) {
  const Attempt attempt = attempt_test(test, module, {.coverage = settings_.coverage});
  outcome.output = attempt.output;
  outcome.report = judge_ending(test, attempt, outcome.findings);
  if (attempt.status == Status::not_supported && !outcome.report.empty())
    outcome.verdict = Outcome::Verdict::not_implemented;
  if (attempt.status == Status::success || outcome.report.empty())
    outcome.report += judge_output(test, attempt.output);
  if (attempt.workspace) outcome.notes = attempt.workspace->notes();
  for (const LaunchResult& launch : attempt.launches) {
    if (!launch.warnings.empty())
      outcome.notes.push_back(launch.warnings.substr(0, launch.warnings.size() - 1));
  }
  expectations_.judge(test, module, attempt, outcome);
}

Outcome Runner::run(std::size_t index) {
  const Test& test = tests_[index];
  const auto start = std::chrono::steady_clock::now();
  Outcome outcome;
  std::optional<Mistake> mistake = test.mistake;
  try {
    if (!mistake) judge(test, modules_.of(index), outcome);
  } catch (const Mistake& found) {
    mistake = found;
  } catch (const std::bad_alloc&) {
    mistake.emplace(test.origin, "the host is out of memory");
  } catch (const std::exception& error) {
    mistake.emplace(test.origin, error.what());
  }
  if (!test.mistake) modules_.release(index);
  if (mistake) {
    outcome.verdict = Outcome::Verdict::mistake;
    outcome.report += mistake_text(test, *mistake);
  } else if (outcome.verdict == Outcome::Verdict::passed && !outcome.report.empty()) {
    outcome.verdict = Outcome::Verdict::failed;
  }
  outcome.time = std::chrono::steady_clock::now() - start;
  return outcome;
}

}  // namespace ptxemu::suite
