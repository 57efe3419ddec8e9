// The whole of `ptxemu test` as a CI job pays for it: from starting the process to its end.

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

constexpr const char* doubling_module = R"(ptx = '''
.version 7.0
.target sm_70
.address_size 64
.entry twice(.param .u64 data)
{
    .reg .u32 %i;
    .reg .u64 %at;
    .reg .f32 %x;
    mov.u32 %i, %tid.x;
    ld.param.u64 %at, [data];
    mad.wide.u32 %at, %i, 4, %at;
    ld.global.f32 %x, [%at];
    add.f32 %x, %x, %x;
    st.global.f32 [%at], %x;
    ret;
}
'''
)";

constexpr const char* doubling_test = R"([[test]]
block = 32
args = ["x"]
buffers.x = { type = "f32", count = 32, fill = [1, 2] }
expect.x = { fill = [2, 4] }
)";

bool tests_pass(std::string folder) {
  std::string command = PTXEMU_COMMAND, subcommand = "test";
  const std::array<char*, 4> words{command.data(), subcommand.data(), folder.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ) == 0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0;
}

void test_command(benchmark::State& state) {
  const auto folder =
      std::filesystem::temp_directory_path() / ("ptxemu-benchmark-" + std::to_string(getpid()));
  create_directory(folder);
  for (int file = 0; file < state.range(0); ++file) {
    std::ofstream out(folder / (std::to_string(file) + ".test.toml"));
    out << doubling_module;
    for (int test = 0; test < state.range(1); ++test) out << doubling_test;
  }
  while (state.KeepRunning()) {
    if (!tests_pass(folder)) state.SkipWithError("a test failed");
  }
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1));
  remove_all(folder);
}
BENCHMARK(test_command)
    ->ArgNames({"files", "tests"})
    ->Args({1, 1})
    ->Args({1, 1000})
    ->Args({1000, 1})
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
