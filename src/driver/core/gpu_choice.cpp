#include "driver/core/gpu_choice.hpp"

#include <fmt/core.h>

#include "driver/core/registered.hpp"
#include "driver/core/state.hpp"
#include "driver/telling/tally.hpp"
#include "host/environment.hpp"
#include "ptxemu/inspect.hpp"

namespace ptxemu::driver {
namespace {

bool may_choose() { return under_exec() && host::variable("PTXEMU_GPU").empty(); }

void settle_on(const Gpu& chosen) {
  state().options.gpu = chosen.name;
  const Gpu& usual = find_gpu("");
  if (&chosen == &usual) return;
  note_for_summary(fmt::format(
      "using the {} (sm_{}) for {}, since {} the default, the {} (sm_{})", chosen.name, chosen.sm,
      program_invocation_short_name,
      &chosen == &fitting_gpu({}, state().options) ? "the driver does not support" : "its PTX cannot run on",
      usual.name, usual.sm));
}

}  // namespace

Device trial_device(DeviceOptions options) {
  if (options.gpu.empty() && may_choose()) options.gpu = fitting_gpu({}, options).name;
  return Device(options);
}

Device likely_device(DeviceOptions options) {
  if (options.gpu.empty() && may_choose()) options.gpu = fitting_gpu(programs_own_code(), options).name;
  return Device(options);
}

void choose_gpu() {
  if (state().options.gpu.empty() && may_choose())
    settle_on(fitting_gpu(programs_own_code(), state().options));
}

const Gpu* other_gpu_for(std::string_view image) {
  if (!may_choose()) return nullptr;
  const DeviceOptions given{.driver = state().options.driver};
  const DeviceOptions fitted = fit_options(image, given).options;
  const bool helps = !fitted.gpu.empty() && fitted.driver == given.driver && fitted.gpu != gpu().name;
  return helps ? &find_gpu(fitted.gpu) : nullptr;
}

void switch_to(const Gpu& other) {
  settle_on(other);
  for (DeviceSlot& slot : state().devices) slot.device.reset();
}

}  // namespace ptxemu::driver
