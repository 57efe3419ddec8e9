// This process's part in a run of `ptxemu exec`.
#pragma once

#include <string_view>

#include <functional>
#include "host/tally.hpp"

namespace ptxemu::driver {

// Whether that command is among the process's ancestors.
bool under_exec();

// The command's, or else one that nobody reads. The first call gives the process the command's options, in
// each PTXEMU_ variable that it lacks.
host::Tally& tally();

// Says that the run must fail. If the command cannot be reached, the process itself then cannot end with 0.
void fail_the_run();

// For LaunchConfig::progress. A program such as Python cannot act on Ctrl-C within a call, so this ends a
// launch that is still running a second after the command has got that signal.
std::function<bool(std::uint64_t, std::uint64_t)> until_interrupted();

// While it lives, the command knows of the launch: so one whose process is killed is not lost.
class RunningLaunch {
 public:
  explicit RunningLaunch(std::string_view kernel);
  ~RunningLaunch();
  RunningLaunch(const RunningLaunch&) = delete;
  RunningLaunch& operator=(const RunningLaunch&) = delete;

 private:
  host::Tally::Running* place_ = nullptr;  // Null if all are taken.
};

}  // namespace ptxemu::driver
