// `ptxemu exec`, run as a user runs it.

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdio>
#include <filesystem>

#include "driver/in_context.hpp"

namespace {

struct Transcript {
  int status;
  std::string text;  // Standard output and standard error.
};

class Exec : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  // In an empty folder, with `ptxemu` and the test's program on the PATH.
  Transcript shell(const std::string& command) const {
    setenv("build", PTXEMU_BINARY_DIR, 1);
    setenv("programs", PTXEMU_SOURCE_DIR "/tests/runtime/programs", 1);
    setenv("folder", folder_.c_str(), 1);
    std::FILE* pipe =
        popen((R"(exec 2>&1; cd "$folder"; PATH="$build/bin:$build/tests:$PATH"; )" + command).c_str(), "r");
    std::string text;
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) text += static_cast<char>(letter);
    const int ending = pclose(pipe);
    return {WEXITSTATUS(ending), text};
  }

  void expect(const std::string& command, int status, std::initializer_list<const char*> parts) const {
    const Transcript got = shell(command);
    EXPECT_EQ(got.status, status) << command << '\n' << got.text;
    for (const char* part : parts) EXPECT_HOLDS(got.text, part) << command;
  }

 private:
  std::string folder_ = testing::TempDir() + "ptxemu exec XXXXXX";
};

TEST_F(Exec, RedirectsARuntimeThatIsLinkedStatically) {
  expect("static_runtime_program 4", 0, {"status 35"});
  expect("ptxemu exec -- static_runtime_program 4", 0,
         {"status 0: 11 21 31 41", "ptxemu: 1 launch, 0 findings"});
}

TEST_F(Exec, AFindingNamesTheHostsLinesAndFailsTheRun) {
  expect("ptxemu exec -- static_runtime_program 5", 1,
         {"out-of-bounds", "static_runtime.cpp:100", "static_runtime.cpp:200", "status 700",
          "1 launch, 1 finding"});
}

TEST_F(Exec, SumsUpEveryProcessAndPassesOnTheStatus) {
  expect("ptxemu exec -- sh -c 'for n in 1 5 2000; do static_runtime_program $n; done; exit 7'", 7,
         {"ptxemu: 2 launches, 1 finding, 1 refusal"});
  expect("ptxemu exec -- sh -c 'kill -TERM $$'", 143, {"ended by a signal"});
}

TEST_F(Exec, WrongUsageIsRefusedBeforeTheProgramRuns) {
  expect("ptxemu exec", 2, {"needs a command"});
  expect("ptxemu exec -- ./absent", 2, {"cannot run `./absent`"});
  expect("ptxemu exec --gpu gtx97 -- true", 2, {"gtx97"});
  expect("ptxemu exec --capture-kernel k -- true", 2, {"needs --capture"});
  expect("touch file; ptxemu exec --capture file/inside -- true", 2, {"cannot write in file/inside"});
}

TEST_F(Exec, TheReportStaysWhereItWasAskedFor) {
  expect(
      "mkdir inner; ptxemu exec --report found -- sh -c 'cd inner; static_runtime_program 5' 2>/dev/null; "
      "cat found",
      0, {"\"out-of-bounds\"", "\"launched_from\":\"main (", "static_runtime.cpp:200)\""});
}

TEST_F(Exec, TheSuppressionsAreFoundFromAnyFolder) {
  expect(
      "mkdir inner; touch none.supp; ptxemu exec --suppress none.supp -- sh -c 'cd inner; "
      "static_runtime_program 4'",
      0, {"status 0"});
}

TEST_F(Exec, AFileThatCannotBeWrittenIsNamedAndFailsTheRun) {
  expect("ptxemu exec --report /dev/full -- static_runtime_program 5", 1,
         {"out-of-bounds", "cannot write `/dev/full`: No space left", "1 file not written"});
  // ThreadSanitizer writes a temporary file as it starts, unless there is no folder for it.
  expect(
      "ptxemu exec --capture saved --capture-kernel increment -- sh -c \"trap '' XFSZ; ulimit -f 0; "
      "TMPDIR=/none static_runtime_program 4\"",
      2, {"the launch of increment is not saved: cannot write", "File too large", "status 0"});
  expect("rmdir saved", 0, {});
}

TEST_F(Exec, TheLibrariesExportOnlyTheirApi) {
  for (const auto& [library, api] :
       {std::pair("libptxemu.so", "_Z(T[ISV])?NK?6ptxemu"),
        {"ptxemu/libcuda.so.1", "cu[A-Z]|ptx_run$"},
        {"ptxemu/libcudart.so.12", "(__)?cuda[A-Z]|ptxemu_runtime_release|libcudart"},
        {"ptxemu/libcudart.so.13", "(__)?cuda[A-Z]|ptxemu_runtime_release|libcudart"},
        {"ptxemu/libptxemu_redirect.so", "__gmon_start__$|nvrtcCompileProgram$"}}) {
    const Transcript others = shell(fmt::format(
        "nm --dynamic --defined-only --just-symbols \"$build/lib/{}\" > all && grep -Ev '^({})' all", library,
        api));
    EXPECT_EQ(others.text, "") << library;
  }
}

TEST_F(Exec, ACapturedFaultReplaysWithNoProgram) {
  expect("ptxemu exec --capture saved -- static_runtime_program 5", 1, {"1 capture in saved"});
  expect("ptxemu test saved", 1, {"out-of-bounds", "thread (4,0,0)"});
  expect("ptxemu exec --capture stale -- static_runtime_program 4 free", 1, {"1 capture in stale"});
  expect("echo 'finding = \"use-after-free\"' >> stale/increment-1/launch.test.toml; ptxemu test stale", 0,
         {});
}

TEST_F(Exec, ACapturedCleanLaunchExpectsWhatItComputed) {
  expect("ptxemu exec --capture saved -- static_runtime_program 4", 0, {"0 captures"});
  expect("ptxemu exec --capture saved --capture-kernel increment -- static_runtime_program 4", 0,
         {"1 capture"});
  expect("ptxemu test saved", 0, {});
  expect("sed -i s/add.u32/sub.u32/ saved/*/*.ptx; ptxemu test saved", 1, {"buffer1"});
}

TEST_F(Exec, AUsersOwnSitecustomizeStillRuns) {
  if (shell("command -v python3").status != 0) GTEST_SKIP() << "python3 is not installed";
  expect(
      "echo 'own = 42' > sitecustomize.py; PYTHONPATH=. ptxemu exec -- python3 -c "
      "'import sys; print(sys.modules[\"sitecustomize\"].own, sys.meta_path[0])'",
      0, {"42 ", "NumbaWatcher"});
}

TEST_F(Exec, AFindingInPythonNamesPythonsLine) {
  if (shell("command -v python3").status != 0) GTEST_SKIP() << "python3 is not installed";
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "python3 has no sanitizer";
  expect("ptxemu exec -- python3 \"$programs/trap.py\"", 1, {"launched from start (", "trap.py:12)"});
}

TEST_F(Exec, RunsWhatNvccBuildsByDefault) {
  if (shell("command -v nvcc").status != 0) GTEST_SKIP() << "nvcc is not installed";
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "nvcc links no sanitizer";
  expect("nvcc \"$programs/scale.cu\" && ptxemu exec -- ./a.out", 0,
         {"1 3, 1000 scaled, on 132 SMs with 232448 and 1"});
  expect("strip a.out && ptxemu exec -- ./a.out", 0, {"-cudart shared", "cudaErrorNotSupported"});
  expect("nvcc -g -lineinfo -DUNGUARDED \"$programs/scale.cu\" && ptxemu exec --capture saved -- ./a.out", 1,
         {"scale.cu:13", "launched from main (", "scale.cu:24", "cudaErrorIllegalAddress"});
  expect("ptxemu test saved", 1, {"out-of-bounds", "scale.cu:13"});
}

}  // namespace
