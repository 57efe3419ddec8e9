// The options that `run`, `test` and `exec` share. Each sets its PTXEMU_ variable.
#pragma once

#include <vector>

#include "cli/command_line.hpp"
#include "ptxemu/device.hpp"

namespace ptxemu::cli {

// `options`, followed by --gpu, --driver, --check, --threads, --schedule, --report, --timeout and --engine.
std::vector<Option> with_device_options(std::vector<Option> options);

// What those options and the environment say. Throws UsageError if a value is malformed.
DeviceOptions read_device_options();

}  // namespace ptxemu::cli
