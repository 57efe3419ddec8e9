#include "cli/device_options.hpp"

#include <string>
#include <utility>

#include "host/files.hpp"

namespace ptxemu::cli {

std::vector<Option> with_device_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--gpu", "GPU", "sm_52, or a card such as gtx970; sm_90 by default", Variable{"PTXEMU_GPU"}},
       {"--driver", "RELEASE", "A CUDA release such as 7.5; by default the newest for the GPU",
        Variable{"PTXEMU_DRIVER"}},
       {"--check", "WHAT", "race, uninitialized, all or none; bounds are always checked",
        Variable{"PTXEMU_CHECK"}},
       {"--suppress", "FILE", "Leave out the races and uninitialised reads that FILE names",
        Variable{"PTXEMU_SUPPRESS"}},
       {"--threads", "N", "Host threads; all cores by default", Variable{"PTXEMU_THREADS"}},
       {"--schedule", "SEED", "Run a warp at a time, in an order drawn from SEED",
        Variable{"PTXEMU_SCHEDULE"}},
       {"--report", "FILE", "Append findings to FILE, as lines of JSON", Variable{"PTXEMU_REPORT"}},
       {"--timeout", "SECONDS", "End a launch that lasts longer; 0 for no limit", Variable{"PTXEMU_TIMEOUT"}},
       {"--engine", "NAME", "avx512, avx2, baseline or plain; the host's best by default",
        Variable{"PTXEMU_ENGINE"}}});
  return options;
}

DeviceOptions read_device_options() {
  try {
    return DeviceOptions::from_environment();
  } catch (const Error& error) {
    // The library knows only the variable, and the user may have typed the option.
    std::string message = error.what();
    for (const Option& option : with_device_options({})) {
      const std::size_t at = message.find(std::get<Variable>(option.into).name);
      if (at != std::string::npos) message.insert(at, option.name + " or ");
    }
    throw UsageError("{}", message);
  }
}

void check_device_options(const DeviceOptions& options) {
  // A module or a test may still choose the GPU that goes with the driver.
  DeviceOptions trial = options;
  if (!options.driver.empty()) find_driver(std::exchange(trial.driver, {}));
  const Device refuses_the_rest(trial);
  if (!options.report.empty()) host::check_appendable(options.report);
}

}  // namespace ptxemu::cli
