// `ptxemu exec`, run as a user runs it.

#include <fmt/core.h>

#include "runtime/in_shell.hpp"

namespace ptxemu {
namespace {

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
       {std::pair("libptxemu.so", "_Z(T[ISV])?NK?6ptxemu|ptxemu_"),
        {"ptxemu/libcuda.so.1", "cu[A-Z]|ptx_run$|ptxemu_|InitializeInjectionNvtxExtension$"},
        {"ptxemu/libptxemu_libraries.so", "cu(blas|rand)[A-Z]"},
        {"ptxemu/libcudart.so.12", "(__)?cuda[A-Z]|ptxemu_runtime_release|libcudart"},
        {"ptxemu/libcudart.so.13", "(__)?cuda[A-Z]|ptxemu_runtime_release|libcudart"},
        {"ptxemu/libnvidia-ml.so.1", "nvml[A-Z]"},
        {"ptxemu/libptxemu_redirect.so",
         "__gmon_start__$|nvrtcCompileProgram$|f?exec[lv]|posix_spawn|ptxemu_|(__)?[fp]?(read|write)|recv|"
         "send"}}) {
    const Transcript others = shell(fmt::format(
        "nm --dynamic --defined-only --just-symbols \"$build/lib/{}\" > all && grep -Ev '^({})' all", library,
        api));
    EXPECT_EQ(others.text, "") << library;
  }
}

TEST_F(Exec, TheManualListsTheCallsThatAreMissing) {
  expect(
      R"("$programs/../../../scripts/list-calls" "$build/lib/ptxemu" > calls && diff calls "$programs/../../../docs/calls.md")",
      0, {});
}

TEST_F(Exec, SomeTestNamesEachCallThatIsImplemented) {
  EXPECT_EQ(shell(R"("$programs/../../../scripts/untested-calls" "$build/lib/ptxemu")").text, "");
}

TEST_F(Exec, TheHostRacesWithACopyUntilItHasWaited) {
  expect("ptxemu exec -- mistakes_program read-early", 1,
         {"race with the host: its read after the device's write"});
  expect("ptxemu exec -- mistakes_program save-early", 1,
         {"race with the host: its read after the device's write"});
  expect("ptxemu exec -- mistakes_program read-beside", 0, {"0 findings"});
}

TEST_F(Exec, SeveralDevicesNeedPeerAccess) {
  expect("ptxemu exec --devices 2 -- mistakes_program use-other", 1, {"device 0 has no peer access"});
  expect("ptxemu exec --devices 2 -- mistakes_program peers use-other", 0, {"1 launch, 0 findings"});
  expect("CUDA_VISIBLE_DEVICES=2,0,7,1 ptxemu exec --devices 3 -- mistakes_program count", 0, {"2 devices"});
  expect("ptxemu exec --devices 17 -- true", 2, {"from 1 to 16"});
}

TEST_F(Exec, LeaksAreReportedOnRequest) {
  expect("ptxemu exec --leaks -- mistakes_program leak", 1,
         {"64 bytes of device memory never freed", "mistakes.cpp"});
  expect("ptxemu exec -- mistakes_program leak", 0, {"0 findings"});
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

TEST_F(Exec, ASavedLaunchEndsAsItDidInTheProgram) {
  if (lacks("nvcc")) GTEST_SKIP() << "nvcc is not installed";
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "nvcc links no sanitizer";
  expect("nvcc \"$programs/replays.cu\"", 0, {});
  for (const auto& [name, says] : {std::pair("partly", "thread (1,0,0)"),
                                   {"overwritten", "32 bytes past"},
                                   {"managed", "thread (2,0,0)"},
                                   {"heap", "use after free"},
                                   {"full", "null"},
                                   {"texture", "32 bytes past"},
                                   {"pitch", "byte 40 of row 0"},
                                   {"shifted", "thread (32,0,0)"},
                                   {"function", "268 bytes past"}}) {
    expect(fmt::format("ptxemu exec --capture {0} -- ./a.out {0}", name), 1, {says, "1 capture"});
    expect(fmt::format("ptxemu test {}", name), 1, {says});
  }
  expect("ptxemu exec --capture clean --capture-kernel put -- ./a.out clean && ptxemu test clean", 0,
         {"1 passed"});
}

TEST_F(Exec, AUsersOwnSitecustomizeStillRuns) {
  if (lacks("python3")) GTEST_SKIP() << "python3 is not installed";
  expect(
      "echo 'own = 42' > sitecustomize.py; PYTHONPATH=. ptxemu exec -- python3 -c "
      "'import sys; print(sys.modules[\"sitecustomize\"].own, sys.meta_path[0])'",
      0, {"42 ", "ClientWatcher"});
}

TEST_F(Exec, JaxIsToldThatThereIsAGpu) {
  if (lacks("python3")) GTEST_SKIP() << "python3 is not installed";
  expect(
      "mkdir -p jax/_src; touch jax/__init__.py; echo 'has_visible_nvidia_gpu = bool' > "
      "jax/_src/hardware_utils.py; "
      "ptxemu exec -- python3 -c 'import jax._src.hardware_utils as h; print(h.has_visible_nvidia_gpu())'",
      0, {"True"});
}

TEST_F(Exec, AFindingInPythonNamesPythonsLine) {
  if (lacks("python3")) GTEST_SKIP() << "python3 is not installed";
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "python3 has no sanitizer";
  expect("ptxemu exec -- python3 \"$programs/trap.py\"", 1, {"launched from start (", "trap.py:12)"});
}

TEST_F(Exec, ARunThatLaunchedNothingSaysSo) {
  expect("ptxemu exec -- true", 0, {"ptxemu: no kernel was launched"});
  expect("ptxemu exec --require-launches -- true", 1, {"ptxemu: no kernel was launched"});
  expect("ptxemu exec --require-launches -- static_runtime_program 4", 0, {"1 launch"});
}

TEST_F(Exec, TimesAndSamplesANamedKernel) {
  expect("ptxemu exec --time -- static_runtime_program 4", 0, {"in 1 launch of increment", "1 CTA, "});
  expect("ptxemu exec --blocks 0 -- true", 2, {"--blocks needs --kernel"});
  expect("ptxemu exec --kernel other --time -- static_runtime_program 4", 2, {"no launch was of `other`"});
  if (lacks("nvcc") || PTXEMU_SANITIZED) GTEST_SKIP() << "it needs nvcc, which links no sanitizer";
  expect(
      "nvcc -DUNGUARDED \"$programs/scale.cu\" && ptxemu exec --kernel scale --blocks 0:2 --time -- ./a.out",
      0, {"3 CTAs, ", "--blocks ran 3 of the 4 blocks of scale"});
  expect("ptxemu exec --kernel scale --blocks 3 -- ./a.out", 1, {"out-of-bounds"});
}

TEST_F(Exec, ProbesFindTheModelledCards) {
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "python3 has no sanitizer";
  expect("ptxemu exec -- nvidia-smi", 0, {"H100", "(emulated)", "CUDA Version: 13."});
  expect(
      "PTXEMU_DEVICES=2 ptxemu exec --gpu sm_86 -- nvidia-smi --query-gpu=index,compute_cap,power.draw "
      "--format=csv",
      0, {"index, compute_cap, power.draw [W]\n0, 8.6, [N/A]\n1, 8.6, [N/A]\n"});
  expect("PTXEMU_DEVICES=3 ptxemu exec -- nvidia-smi -L | grep -o 'GPU-.*' | sort -u | wc -l | grep -x 3", 0,
         {});
  expect("ptxemu exec -- nvidia-smi -i 1", 6, {"there is no GPU `1`"});
  expect("ptxemu exec -- nvidia-smi --query-gpu=colour --format=csv", 2, {"`colour` is no field"});
  if (lacks("python3")) GTEST_SKIP() << "python3 is not installed";
  expect("PTXEMU_DEVICES=2 ptxemu exec --gpu sm_86 -- python3 \"$programs/probe.py\"", 0,
         {"8.6 8.6 ", "no kernel"});
}

TEST_F(Exec, WritesSarifAndCoverageOfAllItsProcesses) {
  expect(
      "ptxemu exec --sarif s -- sh -c 'for n in 5 5 2000; do static_runtime_program $n; done' 2> log; "
      "grep ruleId s | tr -d ' \\n'; grep -e '\"uri\"' -e startLine s",
      0, {R"("ruleId":"out-of-bounds","ruleId":"refused-launch", )", "static_runtime"});
  expect("echo precious > kept; ptxemu exec --sarif kept -- true", 2, {"no SARIF file"});
  expect("ptxemu exec --coverage kept -- true; cat kept", 0, {"not in lcov's format", "precious"});
  expect("ptxemu exec --coverage c -- static_runtime_program 4", 0, {"there is no coverage"});
  if (lacks("nvcc") || PTXEMU_SANITIZED) GTEST_SKIP() << "it needs nvcc, which links no sanitizer";
  // 1,000 of 1,024 threads pass the guard, in each of two processes.
  expect(
      "nvcc -lineinfo \"$programs/scale.cu\" && ptxemu exec --coverage c -- sh -c './a.out; ./a.out' && cat "
      "c",
      0, {"coverage:", "scale.cu\n", "DA:13,2000\n", ",0,0,48\n", ",0,1,2000\n"});
}

TEST_F(Exec, RunsWhatNvccBuildsByDefault) {
  if (lacks("nvcc")) GTEST_SKIP() << "nvcc is not installed";
  if (PTXEMU_SANITIZED) GTEST_SKIP() << "nvcc links no sanitizer";
  expect("nvcc \"$programs/scale.cu\" && ptxemu exec -- ./a.out", 0,
         {"1 3, 1000 scaled, on 132 SMs with 232448 and 1"});
  expect("strip a.out && ptxemu exec -- ./a.out", 0, {"1 3, 1000 scaled"});
  expect("objcopy --remove-section .eh_frame_hdr a.out && ptxemu exec -- ./a.out", 1,
         {"-cudart shared", "cudaErrorNotSupported", "not-emulated a.out"});
  expect("nvcc -g -lineinfo -DUNGUARDED \"$programs/scale.cu\" && ptxemu exec --capture saved -- ./a.out", 1,
         {"scale.cu:13", "launched from main (", "scale.cu:24", "cudaErrorIllegalAddress"});
  expect("ptxemu test saved", 1, {"out-of-bounds", "scale.cu:13"});
}

}  // namespace
}  // namespace ptxemu
