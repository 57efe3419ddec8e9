#include "cli/debug_target.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>

#include "cli/device_options.hpp"
#include "cli/run/syntax.hpp"
#include "host/programs.hpp"
#include "report/kernel_names.hpp"
#include "report/text.hpp"
#include "suite/running/attempt.hpp"
#include "suite/running/runner.hpp"

namespace ptxemu::cli {
namespace {

// From 0. `usual` if the user has named none.
std::size_t launch_number(const DebugWords& words, std::size_t count, std::size_t usual) {
  if (words.launch.empty()) return usual;
  return for_option("--launch", words.launch, [&] { return parse_count(words.launch, 1, count); }) - 1;
}

debug::Target described_target(const DebugWords& words, const DeviceOptions& options) {
  if (!words.filter.empty() || !words.launch.empty())
    throw UsageError("--filter and --launch are for a test file or a program");
  LaunchConfig config = launch_config(words);
  Workspace workspace = load_workspace(words, options);
  const Kernel kernel = workspace.kernel(words.kernel);
  Claims claims;
  std::vector<Argument> arguments = workspace.bind(kernel.info(), make_arguments(words, workspace, claims));
  return {std::move(workspace), kernel, std::move(config), std::move(arguments)};
}

// The launches before that one run as usual.
debug::Target target_in(const Test& test, const DebugWords& words,
                        std::optional<std::size_t> wanted = {}) try {
  if (test.mistake) throw Mistake(*test.mistake);
  Compiler compiler;
  Workspace workspace = SharedModule(test, compiler).workspace_for(test);
  for (const std::string& note : workspace.notes()) print_message("note: " + note + '\n');
  prepare_memory(test, workspace);
  const std::size_t count = test.launches.size();
  if (count == 0) throw Mistake(test.origin, "the test launches nothing");
  if (!wanted) wanted = launch_number(words, count, count - 1);
  for (std::size_t number = 0;; ++number) {
    const LaunchSpec& launch = test.launches[number];
    const Kernel kernel = blame(launch.kernel_origin, "", [&] { return workspace.kernel(launch.kernel); });
    auto arguments =
        blame(launch.origin, "", [&] { return workspace.bind(kernel.info(), launch.arguments); });
    LaunchConfig config = launch.config;
    if (number == wanted) {
      if (!words.blocks.empty())
        config.blocks =
            for_option("--blocks", words.blocks, [&] { return parse_blocks(words.blocks, config.grid); });
      return {std::move(workspace), kernel, std::move(config), std::move(arguments)};
    }
    const LaunchResult result = kernel.launch_with(config, arguments);
    if (!result.clean())
      print_message(
          fmt::format("in launch {0}, which --launch {0} debugs:\n{1}", number + 1, problems_text(result)));
    if (result.status != Status::success) throw UsageError("the test does not get to launch {}", *wanted + 1);
  }
} catch (const Mistake& mistake) {
  throw Error(Status::invalid_value, {diagnostic_of(test, mistake)}, "");
}

debug::Target test_target(const DebugWords& words, const DeviceOptions& options) {
  if (!words.kernel.empty())
    throw UsageError("a test names its kernel; --filter and --launch choose among them");
  std::vector<Test> tests = read_tests(words.module, options);
  const auto is_named = [&](const Test& test) { return test.name == words.filter; };
  const bool is_whole_name = !words.filter.empty() && std::ranges::any_of(tests, is_named);
  std::erase_if(tests, [&](const Test& test) {
    return is_whole_name ? !is_named(test) : !test.name.empty() && !matches_filter(test.name, words.filter);
  });
  if (tests.size() == 1) return target_in(tests[0], words);
  if (tests.empty()) throw UsageError("{} has no test whose name holds `{}`", words.module, words.filter);
  std::string names;
  for (const Test& test : tests) names += "\n  " + test.name;
  throw UsageError("choose one of these tests with --filter:{}", names);
}

// In the order in which they were saved.
std::vector<Test> tests_saved_in(const std::filesystem::path& folder, const DeviceOptions& options) {
  std::vector<std::tuple<std::filesystem::file_time_type, std::size_t, std::filesystem::path>> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().native().ends_with(".test.toml"))
      files.emplace_back(entry.last_write_time(), entry.path().native().size(), entry.path());
  }
  std::ranges::sort(files);
  std::vector<Test> tests;
  for (const auto& [time, size, file] : files)
    std::ranges::move(read_tests(file, options), std::back_inserter(tests));
  return tests;
}

bool launches_kernel(const Test& test, const std::string& name) {
  return test.mistake || goes_by(test.launches.at(0).kernel, name);
}

debug::Target program_target(const DebugWords& words, const DeviceOptions& options) {
  if (!words.module.empty() || !words.filter.empty())
    throw UsageError("give either a file or a program after --");
  const host::ScratchFolder saved;
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), "exec", "--capture",
                                   saved.path()};
  if (!words.kernel.empty()) command.insert(command.end(), {"--capture-kernel", words.kernel});
  command.emplace_back("--");
  command.insert(command.end(), words.command.begin(), words.command.end());
  std::atomic<unsigned> interrupts = 0;
  host::run_in_foreground(command, interrupts);

  std::vector<Test> tests = tests_saved_in(saved.path(), options);
  if (!words.kernel.empty())
    std::erase_if(tests, [&](const Test& test) { return !launches_kernel(test, words.kernel); });
  if (tests.empty() && words.kernel.empty())
    throw UsageError("no launch with a finding was saved; --kernel NAME debugs one that has none");
  if (tests.empty()) throw UsageError("no launch of `{}` was saved", words.kernel);
  const std::size_t number = launch_number(words, tests.size(), 0);
  if (tests.size() > 1)
    print_message(fmt::format("note: this is launch {} of {}; see --launch\n", number + 1, tests.size()));
  return target_in(tests[number], words, 0);
}

}  // namespace

debug::Target open_target(const DebugWords& words) {
  const DeviceOptions options = read_device_options();
  check_device_options(options);
  if (words.module.empty() && words.command.empty())
    throw UsageError("debug needs a module, a test file, or a program after --");
  if (words.module == "-")
    throw UsageError("the module cannot come from standard input, which is for commands");
  if (words.command.empty() && !words.module.ends_with(".toml")) return described_target(words, options);
  const LaunchWords none;
  const auto launch_of = [](const LaunchWords& of) {
    return std::tie(of.grid, of.block, of.shared, of.cluster, of.arguments, of.buffers, of.cooperative,
                    of.recipe);
  };
  if (launch_of(words) != launch_of(none))
    throw UsageError("a test or a program has its own grid, block, arguments and compiler");
  return words.command.empty() ? test_target(words, options) : program_target(words, options);
}

}  // namespace ptxemu::cli
