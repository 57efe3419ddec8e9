#include "driver/telling/telling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cctype>
#include <cstdio>
#include <tuple>

#include "driver/telling/listener.hpp"
#include "driver/telling/logs.hpp"
#include "driver/telling/tally.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/known_findings.hpp"
#include "host/suppressions.hpp"
#include "report/known_text.hpp"
#include "report/text.hpp"

namespace ptxemu::driver {
namespace {

using Kind = host::Incident::Kind;

// Read apart from the device's options, since a call can go wrong before cuInit, or be cuInit.
struct Files {
  static const Files& get() {
    static const auto& files = *new Files;
    return files;
  }

  Files() {
    if (under_exec()) report = host::variable("PTXEMU_REPORT");
    try {
      suppressions = host::Suppressions(host::variable("PTXEMU_SUPPRESS"));
    } catch (const Error&) {
      suppressions = {};  // cuInit says what is wrong with the file.
    }
  }

  std::filesystem::path report;
  host::Suppressions suppressions;
};

bool is_new_to_this_process(std::uint64_t key) {
  static host::Occurrences met;
  return met.meet(key).first;
}

// Sizes and addresses differ from one repeat to the next.
std::string without_numbers(std::string_view message) {
  std::string words;
  bool in_number = false;
  for (const unsigned char letter : message) {
    const bool in_name = !words.empty() &&
                         (std::isalnum(static_cast<unsigned char>(words.back())) != 0 || words.back() == '_');
    in_number =
        in_number ? std::isalnum(letter) != 0 || letter == ',' : std::isdigit(letter) != 0 && !in_name;
    if (!in_number) words += static_cast<char>(letter);
  }
  return words;
}

// "app.cu:13", or with no line information "<ptx>:37".
std::string place_text(const Place& place) {
  if (place.source.empty()) return fmt::format("{}:{}", place.module, place.ptx_line);
  return fmt::format("{}:{}", place.source.back().file, place.source.back().line);
}

// One that ends its launch, or is no thread's, may have its cause in the host's call.
std::uint64_t key_of(const Finding& finding) {
  const Place& place = finding.place;
  const SourceLine innermost = place.source.empty() ? SourceLine{place.text} : place.source.front();
  return boost::hash_value(std::tuple(
      finding.kind, without_numbers(finding.message), finding.kernel, place_text(place), innermost.file,
      innermost.line, finding.status != Status::success || !finding.has_thread ? finding.launched_from : ""));
}

std::uint64_t key_of(const host::Incident& incident) {
  return boost::hash_value(std::tuple(incident.kind, incident.status, incident.kernel,
                                      without_numbers(main_diagnostic(incident).message),
                                      incident.subject.empty() ? incident.site.text : incident.subject));
}

std::string innermost_call(const std::string& calls) {
  return shortened(calls.substr(0, calls.find(", from ")));
}

std::string headline(const Finding& finding) {
  if (finding.kernel.empty())
    return fmt::format("{}, in {}", finding.message, innermost_call(finding.launched_from));
  if (!finding.has_thread && finding.place.ptx_line == 0)
    return fmt::format("{} in {}, from {}", shortened(finding.message),
                       shortened(function_name(finding.kernel)), innermost_call(finding.launched_from));
  return fmt::format("{} in {}, at {}, launched from {}", shortened(finding.message),
                     shortened(function_name(finding.kernel)), place_text(finding.place),
                     innermost_call(finding.launched_from));
}

std::string headline(const host::Incident& incident) {
  const std::string kernel =
      incident.kernel.empty() ? "" : " for " + shortened(function_name(incident.kernel)) + ",";
  return fmt::format("{},{} in {}", main_diagnostic(incident).message, kernel,
                     innermost_call(incident.site.text));
}

// `felt` says that the program gets an error by it, which a process must not meet with no word of why.
template <class Problem, class Entries>
void count_and_explain(const Problem& problem, Entries& entries, std::string_view prefix, bool felt) {
  if (pass_on(problem)) return;
  const std::uint64_t key = key_of(problem);
  // What needs memory comes first, since what has been met is never counted again.
  const std::string line = headline(problem), suppression = host::suppression_for(problem);
  fail_the_run();
  const bool new_here = is_new_to_this_process(key);
  const auto [place, first] = tally().occurrences.meet(key);
  if (!first) {
    if (new_here && felt) say("as in another process: " + line);
    return;
  }
  entries.add(place, line, suppression);
  append_for_command(tally().requests.problems_file.get(), to_json(problem) + '\n');
  const std::string hint = "  if that is intended, add this line to the file that --suppress names:\n    ";
  std::fputs(fmt::format("{}{}{}{}\n", prefix, to_text(problem), hint, suppression).c_str(), stderr);
}

template <class Describe>
void count_known(const std::string& reason, const Describe& describe) {
  const auto [place, first] = tally().occurrences.meet(std::hash<std::string>()(reason));
  if (!first) return;
  tally().known.add(place, reason, {});
  if (tally().requests.shows_known) std::fputs(describe().c_str(), stderr);
}

}  // namespace

void say(std::string_view text) { std::fprintf(stderr, "ptxemu: %s\n", printable(text).c_str()); }

void tell(const Finding& finding) {
  count_and_explain(finding, tally().findings, "", finding.status != Status::success);
}

void tell_of_known(const Finding& finding) {
  count_known(finding.notes.back(), [&] { return known_text(finding); });
}

void tell(const LaunchResult& result) {
  if (!result.output.empty()) {
    std::fwrite(result.output.data(), 1, result.output.size(), stdout);
    std::fflush(stdout);
  }
  if (!result.warnings.empty()) std::fputs(result.warnings.c_str(), stderr);
  if (!result.error_output.empty()) std::fputs(printable(result.error_output).c_str(), stderr);
  for (const Finding& finding : result.findings) tell(finding);
  if (result.report_failure.empty()) return;
  ++tally().unsaved;
  say(result.report_failure);
}

void tell_own(const Finding& finding) {
  const Files& files = Files::get();
  if (finding.status == Status::success && files.suppressions.covers(finding)) return;
  tell(finding);
  append_for_command(files.report.native(), to_json(finding) + '\n');
}

void tell(const host::Incident& incident) {
  log_error(main_diagnostic(incident).message);
  if (const auto reason = host::why_known(incident))
    return count_known(*reason, [&] { return fmt::format("known: {}\n", printable(headline(incident))); });
  const Files& files = Files::get();
  if (files.suppressions.covers(incident)) return;
  count_and_explain(
      incident,
      incident.kind == Kind::host_access || incident.kind == Kind::leak ? tally().findings : tally().refusals,
      "ptxemu: ", true);
  append_for_command(files.report.native(), to_json(incident) + '\n');
}

void append_for_command(std::string_view file, std::string_view text) {
  try {
    if (!file.empty()) host::append_to_file(file, {text});
  } catch (const host::FileError& error) {
    ++tally().unsaved;
    say(error.what());
  }
}

void tell_of_unexplained_refusal() noexcept {
  constexpr const char* text = "a call is refused, and the host is out of memory to say more";
  fail_the_run();
  const auto [place, first] = tally().occurrences.meet(0);
  if (!first) return;
  tally().refusals.add(place, text, {});
  std::fprintf(stderr, "ptxemu: error: %s\n", text);
}

void warn(host::Incident incident) {
  if (!is_new_to_this_process(~key_of(incident))) return;
  for (Diagnostic& diagnostic : incident.diagnostics) diagnostic.severity = Diagnostic::Severity::warning;
  std::fputs(("ptxemu: " + to_text(incident)).c_str(), stderr);
}

void note_for_summary(std::string_view text) {
  const auto [place, first] = tally().occurrences.meet(std::hash<std::string_view>()(text));
  if (first) tally().notes.add(place, text, {});
}

}  // namespace ptxemu::driver
