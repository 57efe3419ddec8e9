// `ptxemu test`: runs test files in parallel, and reports in their order.

#include <fmt/core.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <sstream>

#include "cli/device_options.hpp"
#include "cli/run/syntax.hpp"
#include "cli/sarif.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/threads.hpp"
#include "report/text.hpp"
#include "suite/interruption.hpp"
#include "suite/running/junit.hpp"
#include "suite/running/runner.hpp"
#include "suite/running/selection.hpp"

namespace ptxemu::cli {
namespace {

constexpr const char* test_examples = R"(A test file:
  module = "saxpy.ptx"

  [[test]]
  name = "scales and adds"
  block = 32
  args = [3, 2.0, "x", "y"]
  buffers.x = { type = "f32", count = 3, fill = "iota" }
  buffers.y = { type = "f32", values = [10, 20, 30] }
  expect.y = { values = [10, 22, 34] }

Here --timeout is 60 by default.

Examples:
  ptxemu test saxpy.test.toml
  ptxemu test ptx-tests/ --filter 'sum*ragged' --verbose
  ptxemu test ptx-tests/ --shard 2/4 --junit results.xml --coverage kernels.info)";

struct TestWords {
  std::vector<std::string> paths, filters;
  std::string shard = "1/1", junit, coverage, sarif;
  bool list = false, update = false, verbose = false;
};

// How each verdict shows, in the order of Outcome::Verdict.
struct VerdictStyle {
  std::string_view label;
  Colour colour;
  std::string_view in_summary;
  Exit exit;
};
constexpr std::array<VerdictStyle, 4> verdict_styles{{
    {"ok", Colour::green, "passed", Exit::success},
    {"NOT IMPLEMENTED", Colour::yellow, "not implemented", Exit::not_implemented},
    {"FAIL", Colour::red, "failed", Exit::failure},
    {"MISTAKE", Colour::red, "with a mistake", Exit::usage},
}};

const VerdictStyle& style_of(Outcome::Verdict verdict) {
  return verdict_styles.at(static_cast<std::size_t>(verdict));
}

DeviceOptions test_device_options() {
  DeviceOptions options = read_device_options();
  if (host::variable("PTXEMU_TIMEOUT").empty()) options.timeout = 60;
  check_device_options(options);
  return options;
}

std::vector<std::filesystem::path> find_files(const TestWords& words) {
  TestFiles found = find_test_files(words.paths.empty() ? std::vector<std::string>{"."} : words.paths);
  if (found.files.empty())
    throw UsageError("no test was found: there is no *.test.toml in the folders named");
  for (const std::string& note : found.notes) print_message("note: " + note + '\n');
  return std::move(found.files);
}

Claims claim_files(const TestWords& words, std::span<const std::filesystem::path> files,
                   const DeviceOptions& options) {
  Claims claims;
  if (words.update || !words.junit.empty() || !words.coverage.empty() || !words.sarif.empty() ||
      !options.report.empty())
    claim_inputs(files, claims);
  claim_device_files(options, claims);
  for (const auto& [option, file] :
       {std::pair("--junit", words.junit), std::pair("--coverage", words.coverage)}) {
    if (file.empty()) continue;
    host::check_replaceable(file);
    claims.writes(file, option, Claims::Contents::text);
  }
  return claims;
}

std::vector<Test> select_tests(const TestWords& words, std::span<const std::filesystem::path> files,
                               const DeviceOptions& options) {
  const Shard shard = for_option("--shard", words.shard, [&] { return parse_shard(words.shard); });
  std::vector<Test> tests;
  std::uint64_t matching = 0;
  for (const std::filesystem::path& file : files) {
    for (Test& test : read_tests(file, options)) {
      // A file that cannot be read may hold tests that match.
      const auto matches = [&](const std::string& filter) { return matches_filter(full_name(test), filter); };
      if (!words.filters.empty() && !test.name.empty() && std::ranges::none_of(words.filters, matches))
        continue;
      if (matching++ % shard.count == shard.index - 1) tests.push_back(std::move(test));
    }
  }
  if (matching == 0) throw UsageError("no test matches --filter; --list shows their names");
  return tests;
}

std::string indented(const std::string& text, std::size_t most_lines = SIZE_MAX) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (most_lines-- == 0) return result + "    ...\n";
    result += "    " + printable(line) + '\n';
  }
  return result;
}

// Prints outcomes as they come, and each note once for a file.
class Printer {
 public:
  explicit Printer(bool verbose) : verbose_(verbose) {}

  std::string text(const Test& test, const Outcome& outcome) {
    std::string text;
    for (const std::string& note : outcome.notes) {
      const std::string line = printable(fmt::format("note: {}: {}\n", test.file.native(), note));
      if (noted_.insert(line).second) text += line;
    }
    const bool passed = outcome.verdict == Outcome::Verdict::passed;
    if (passed && !verbose_) return text;
    const VerdictStyle& style = style_of(outcome.verdict);
    text += fmt::format("{} {}\n{}", coloured(style.label, style.colour), printable(full_name(test)),
                        indented(outcome.report));
    if (!outcome.output.empty()) text += "    it printed:\n" + indented(indented(outcome.output, 20));
    return passed ? text : text + '\n';
  }

 private:
  bool verbose_;
  std::set<std::string> noted_;
};

std::vector<Outcome> run_in_parallel(const std::vector<Test>& tests, Runner& runner, const TestWords& words,
                                     unsigned threads) {
  const Outcome interrupted{Outcome::Verdict::mistake, "the run was interrupted before this test ended\n"};
  std::vector<Outcome> outcomes(tests.size(), interrupted);
  Printer printer(words.verbose);
  ProgressBar bar("test");
  std::size_t next = 0;
  const auto take = [&](tbb::flow_control& flow) {
    if (next == tests.size() || Interruption::requested()) flow.stop();
    return next++;
  };
  const auto run = [&](std::size_t i) {
    // A thread that waits for its launch must not take up another test, whose time would count as this one's.
    tbb::this_task_arena::isolate([&] { outcomes[i] = runner.run(i); });
    // A launch that is cut short looks like a timeout, which a test may expect.
    if (Interruption::requested() && outcomes[i].verdict == Outcome::Verdict::passed)
      outcomes[i] = interrupted;
    return i;
  };
  const auto print = [&](std::size_t i) {
    if (const std::string text = printer.text(tests[i], outcomes[i]); !text.empty()) {
      bar.clear();
      fmt::print("{}", text);
      std::fflush(stdout);
    }
    bar.update(i + 1, tests.size());
  };
  const unsigned cores = tbb::this_task_arena::max_concurrency();
  const unsigned workers = words.update || tests.size() < 2 ? 1
                           : threads == 0                   ? cores
                                                            : std::min(threads, cores);
  tbb::task_arena(static_cast<int>(host::threads_with_room(workers))).execute([&] {
    tbb::parallel_pipeline(words.update ? 1 : tests.size() + 1,
                           tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, take) &
                               tbb::make_filter<std::size_t, std::size_t>(tbb::filter_mode::parallel, run) &
                               tbb::make_filter<std::size_t, void>(tbb::filter_mode::serial_in_order, print));
  });
  return outcomes;
}

Exit print_summary(const std::vector<Outcome>& outcomes, std::chrono::duration<double> time) {
  std::string counts;
  Exit exit = Exit::success;
  for (const VerdictStyle& style : verdict_styles) {
    const auto count = std::ranges::count_if(
        outcomes, [&](const Outcome& outcome) { return &style_of(outcome.verdict) == &style; });
    if (count == 0 && style.exit != Exit::success && style.exit != Exit::failure) continue;
    const std::string text = fmt::format("{} {}", with_commas(count), style.in_summary);
    counts += (count > 0 ? coloured(text, style.colour) : text) + ", ";
    if (count > 0) exit = style.exit;
  }
  fmt::print("{}in {:.2f} s\n", counts, time.count());
  return exit;
}

void write_sarif(SarifFile& sarif, const std::vector<Test>& tests, const std::vector<Outcome>& outcomes) {
  for (std::size_t i = 0; i < tests.size(); ++i) {
    const Test& test = tests[i];
    const Outcome& outcome = outcomes[i];
    for (const Finding& finding : outcome.findings) sarif.add(to_json(finding), test.file, test.origin.line);
    if (outcome.verdict != Outcome::Verdict::passed && outcome.findings.empty())
      sarif.add("failed-test", full_name(test) + '\n' + outcome.report, test.file, test.origin.line);
  }
  sarif.write();
}

Exit list_tests(const std::vector<Test>& tests) {
  Exit exit = Exit::success;
  for (const Test& test : tests) {
    if (!test.name.empty()) fmt::print("{}\n", printable(full_name(test)));
    if (!test.mistake) continue;
    print_message(mistake_text(test, *test.mistake));
    exit = Exit::usage;
  }
  return exit;
}

Exit run_tests(const TestWords& words) {
  const auto start = std::chrono::steady_clock::now();
  if (!words.list) withdraw_results(words.junit);
  SarifFile sarif(words.list ? "" : words.sarif);
  const DeviceOptions options = test_device_options();
  const std::vector<std::filesystem::path> files = find_files(words);
  const std::vector<Test> tests = select_tests(words, files, options);
  if (words.list) return list_tests(tests);
  Claims claims = claim_files(words, files, options);
  sarif.claim(claims);

  const Interruption interruption;
  Runner runner(tests,
                {.coverage = !words.coverage.empty(), .update_all_but = words.update ? &claims : nullptr});
  const std::vector<Outcome> outcomes = run_in_parallel(tests, runner, words, options.threads);
  const bool interrupted = Interruption::requested();
  if (interrupted) print_message("interrupted\n");
  if (!words.junit.empty()) host::replace_file(words.junit, {junit_xml(tests, outcomes)});
  if (interrupted) return Interruption::exit();
  write_sarif(sarif, tests, outcomes);
  if (!words.coverage.empty()) {
    host::replace_file(words.coverage, {runner.coverage().lcov()});
    fmt::print("{}", runner.coverage().summary());
  }
  return print_summary(outcomes, std::chrono::steady_clock::now() - start);
}

}  // namespace

Subcommand test_subcommand() {
  const auto words = std::make_shared<TestWords>();
  return {
      .name = "test",
      .summary = "Run test files: launches with their inputs and expected outcomes",
      .examples = test_examples,
      .options = with_device_options({
          {"PATH", "...", "Test files, and folders to search for *.test.toml; this one by default",
           &words->paths},
          {"--filter", "TEXT", "Only tests whose `FILE: NAME` holds TEXT; * stands for anything",
           &words->filters},
          {"--list", "", "Print the tests, and run none", &words->list},
          {"--shard", "I/N", "Every Nth test, beginning with the Ith", &words->shard},
          {"--junit", "FILE", "Write the results as JUnit XML", &words->junit},
          {"--coverage", "FILE", "Write line and branch coverage in lcov's format", &words->coverage},
          SarifFile::option(words->sarif),
          {"--update", "", "Write the files that `expect` names, from what the kernels compute",
           &words->update},
          {"--verbose", "", "Name the tests that pass too", &words->verbose},
      }),
      .run = [words] { return run_tests(*words); },
      .abandon = [words] { withdraw_results(words->junit); },
  };
}

}  // namespace ptxemu::cli
